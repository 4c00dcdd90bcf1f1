// The panels that open programs: examples and the reference.
import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect } from "preact/hooks";
import examples from "virtual:examples";
import address from "../../.engine/reference.json?url";
import { openAsLink } from "../documents/current.ts";
import type { Project } from "../documents/project.ts";
import type { Page } from "./reference.ts";
import { type Tab, showResults, tab } from "./tab.ts";

const pages = signal<Page[]>([]);
const place = signal<{ page: string; slug?: string; sample?: number }>({ page: "language" });

const missing = signal(false);

async function tryOut(project: Project, wanted: Tab = "Results") {
  await openAsLink(project);
  showResults();
  if (wanted !== "Results") requestAnimationFrame(() => (tab.value = wanted)); // after the opening of a link has turned to the results
}

async function fetchPages() {
  missing.value = false;
  try {
    if (!pages.value.length) pages.value = (await (await fetch(address)).json()) as Page[];
  } catch {
    missing.value = true;
  }
}

export function Examples() {
  return (
    <>
      <h2 class="unseen">Examples</h2>
      <ul class="gallery">
        {examples.map(({ title, about, project }) => (
          <li>
            <button class="card" onClick={() => void tryOut(project)}>
              <strong>{title}</strong>
              <span>{about}</span>
              {project.files.length > 0 && <span class="kind">A project of {project.files.length + 1} files</span>}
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
  const { page, slug = "", project, tab } = button?.dataset ?? {};
  if (page) place.value = { page, slug };
  if (!button || !project) return;
  place.value = { page: place.value.page, sample: sampleButtons().indexOf(button) }; // to come back to
  void tryOut(JSON.parse(project) as Project, tab as Tab);
}

export function Reference() {
  const at = place.value;
  const page = pages.value.find(({ name }) => name === at.page);
  useEffect(() => void fetchPages(), []);
  useLayoutEffect(() => {
    const tried = sampleButtons()[at.sample ?? -1];
    if (tried) return tried.scrollIntoView({ block: "center" });
    const heading = document.getElementById(`${at.page}-${at.slug ?? ""}`);
    (heading ?? document.getElementById("panel"))?.scrollIntoView({ block: heading ? "start" : "nearest" });
    heading?.focus();
  }, [at]);
  if (missing.value) {
    return (
      <p class="empty">
        The reference couldn't be loaded. <button onClick={() => void fetchPages()}>Try again</button>
      </p>
    );
  }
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
