import { useEffect, useLayoutEffect } from "preact/hooks";
import { attempt, fromLink, notice, openings, project } from "../documents/current.ts";
import { atRisk } from "../documents/drafts.ts";
import { saveProject } from "../documents/files.ts";
import { Drafts } from "./Drafts.tsx";
import { takeFiles } from "../documents/members.ts";
import { Explain } from "./Explain.tsx";
import { Header } from "./Header.tsx";
import { Sensitivity } from "./Sensitivity.tsx";
import { Examples, Reference } from "./Library.tsx";
import { FindDice } from "./FindDice.tsx";
import { Program } from "./Program.tsx";
import { Results } from "./Results.tsx";
import { Status } from "./Status.tsx";
import { TABS, tab } from "./tab.ts";

const PANELS = { Results, Sensitivity, Explain, "Find dice": FindDice, Examples, Reference, Drafts };

function moveBetweenTabs({ key }: KeyboardEvent) {
  const at = TABS.indexOf(tab.value);
  const to = { ArrowLeft: at + TABS.length - 1, ArrowRight: at + 1, Home: 0, End: TABS.length - 1 }[key];
  if (to === undefined) return;
  const button = document.getElementById(`tab-${to % TABS.length}`);
  button?.click();
  button?.focus();
}

function takeSaveKeyAndDroppedFiles() {
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    saveProject(project.value);
  });
  addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  const drop = (event: DragEvent) => {
    const files = [...(event.dataTransfer?.files ?? [])];
    if (!files.length) return;
    event.preventDefault();
    event.stopPropagation();
    void attempt(() => takeFiles(files));
    tab.value = "Results";
  };
  addEventListener("drop", drop, { capture: true });
}

export function App() {
  useEffect(takeSaveKeyAndDroppedFiles, []);
  useLayoutEffect(() => {
    if (fromLink.value) tab.value = "Results";
  }, [openings.value]);
  const Panel = PANELS[tab.value];
  return (
    <>
      <Header />
      <main>
        <div class="notices" role="alert">
          {atRisk.value && (
            <p class="message warning">
              This browser isn't keeping drafts: its storage is full or switched off. Those that didn't fit stay in
              Drafts until you leave this page. Save each, or delete others to make room.
            </p>
          )}
          {notice.value && (
            <p class="message warning">
              <span>{notice.value}</span>
              <button onClick={() => (notice.value = "")}>Dismiss</button>
            </p>
          )}
        </div>
        <Program />
        <div class="output">
          <div class="output-bar">
            <div role="tablist" aria-label="Panels" onKeyDown={moveBetweenTabs}>
              {TABS.map((name, index) => (
                <button
                  role="tab"
                  id={`tab-${index}`}
                  aria-controls="panel"
                  aria-selected={tab.value === name}
                  tabIndex={tab.value === name ? 0 : -1}
                  onClick={() => (tab.value = name)}
                >
                  {name}
                </button>
              ))}
            </div>
            <Status />
          </div>
          <div id="panel" key={tab.value} role="tabpanel" aria-labelledby={`tab-${TABS.indexOf(tab.value)}`}>
            <Panel />
          </div>
        </div>
      </main>
    </>
  );
}
