// The panels that open programs: examples and the reference.
import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect } from "preact/hooks";
import examples from "virtual:examples";
import type { Page } from "virtual:reference";
import { openAsLink } from "../documents/current.ts";
import { type Sheet, sheetOf } from "../documents/sheet.ts";
import { showResults } from "./tab.ts";

const pages = signal<Page[]>([]);
const place = signal<{ page: string; slug?: string; sample?: number }>({ page: "language" });

const tryOut = (program: Sheet) => void openAsLink(program).then(showResults);

export function Examples() {
  return (
    <>
      <h2 class="unseen">Examples</h2>
      <ul class="gallery">
        {examples.map(({ title, about, text }) => (
          <li>
            <button class="card" onClick={() => tryOut(sheetOf(text))}>
              <strong>{title}</strong>
              <span>{about}</span>
            </button>
          </li>
        ))}
      </ul>
    </>
  );
}

const sampleButtons = () => [...document.querySelectorAll<HTMLElement>(".sample button")];

function follow({ target }: MouseEvent) {
  const button = (target as Element).closest("button");
  const { page, slug = "", sheet } = button?.dataset ?? {};
  if (page) place.value = { page, slug };
  if (!button || !sheet) return;
  place.value = { page: place.value.page, sample: sampleButtons().indexOf(button) }; // to come back to
  tryOut(JSON.parse(sheet) as Sheet);
}

export function Reference() {
  const at = place.value;
  const page = pages.value.find(({ name }) => name === at.page);
  useEffect(() => void import("virtual:reference").then((loaded) => (pages.value = loaded.default)), []);
  useLayoutEffect(() => {
    const tried = sampleButtons()[at.sample ?? -1];
    if (tried) return tried.scrollIntoView({ block: "center" });
    const heading = document.getElementById(`${at.page}-${at.slug ?? ""}`);
    (heading ?? document.getElementById("panel"))?.scrollIntoView({ block: heading ? "start" : "nearest" });
    heading?.focus();
  }, [at]);
  return (
    <div class="reference" onClick={follow}>
      <nav aria-label="Reference">
        {pages.value.map(({ name, title, headings }) => (
          <>
            <button data-page={name} aria-current={name === at.page ? "page" : undefined}>
              {title}
            </button>
            {name === at.page &&
              headings.map(({ slug, text }) => (
                <button class="sub" data-page={name} data-slug={slug}>
                  {text}
                </button>
              ))}
          </>
        ))}
      </nav>
      {/* The project's own docs, rendered when the page was built. No program's text gets here. */}
      <article key={at.page} class="card prose" dangerouslySetInnerHTML={{ __html: page?.html ?? "" }} />
    </div>
  );
}
