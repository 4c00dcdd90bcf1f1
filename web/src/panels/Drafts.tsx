// The list of drafts. No row or button moves while it is on show, so a second tap can't land on something else.
import { useState } from "preact/hooks";
import { draftKey, openDraft } from "../documents/current.ts";
import { type Draft, allDrafts, setDeleted } from "../documents/drafts.ts";
import { titleOf } from "../documents/project.ts";
import { showResults } from "./tab.ts";

function stateOf({ key, saved, deleted }: Draft) {
  if (deleted) return "Deleted";
  if (key === draftKey.value) return "Open now";
  return new Date(saved).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

const linesOf = ({ project }: Draft) => [project, ...project.files].flatMap(({ text }) => text.split("\n", 2000));

/** For a draft whose title others have too: the line that fewest of them have. */
function distinction(draft: Draft, all: Draft[]): string {
  const namesakes = all.filter(({ key, project }) => key !== draft.key && titleOf(project) === titleOf(draft.project));
  if (!namesakes.length) return "";
  const [others, own] = [namesakes.map((each) => new Set(linesOf(each))), linesOf(draft).filter((line) => line.trim())];
  const shared = own.map((line) => others.filter((lines) => lines.has(line)).length);
  const rarest = shared.reduce((best, count, place) => (count < (shared[best] ?? 0) ? place : best), 0);
  return shared[rarest] === others.length ? `${own.length} line${own.length === 1 ? "" : "s"}` : (own[rarest] ?? "");
}

function Row({ draft, all }: { draft: Draft; all: Draft[] }) {
  const line = distinction(draft, all);
  const { key, project, deleted } = draft;
  const title = titleOf(project);
  const open = () => {
    openDraft(project, key);
    showResults();
  };
  return (
    <li class={deleted ? "card row deleted" : "card row"}>
      <button class="quiet grow" disabled={deleted} onClick={open}>
        <strong>{title}</strong>
        {line && <code>{line}</code>}
        <span aria-live="polite">{stateOf(draft)}</span>
      </button>
      <button class="small restore" aria-label={`Restore ${title}`} onClick={() => setDeleted(key, false)}>
        Restore
      </button>
      {/* A button that is truly disabled would lose the keyboard's place. */}
      <button
        class="quiet"
        aria-label={`Delete ${title}`}
        aria-disabled={deleted}
        onClick={() => setDeleted(key, true)}
      >
        Delete
      </button>
    </li>
  );
}

function List({ drafts, all }: { drafts: Draft[]; all: Draft[] }) {
  return (
    <ul class="drafts">
      {drafts.map((draft) => (
        <Row key={draft.key} draft={draft} all={all} />
      ))}
    </ul>
  );
}

export function Drafts() {
  const drafts = allDrafts();
  const [deletedEarlier] = useState(() => new Set(drafts.filter(({ deleted }) => deleted).map(({ key }) => key)));
  const below = drafts.filter(({ key }) => deletedEarlier.has(key));
  return (
    <>
      <h2 class="unseen">Drafts</h2>
      <p class="lead">
        What you type is kept in this browser. A deleted draft can be restored until its room is needed. To keep a
        program for good, use Save or Share.
      </p>
      {!drafts.length && <p class="empty">There are no drafts yet.</p>}
      <List all={drafts} drafts={drafts.filter(({ key }) => !deletedEarlier.has(key))} />
      {below.length > 0 && (
        <section class="trash">
          <h3>Deleted</h3>
          <List all={drafts} drafts={below} />
        </section>
      )}
    </>
  );
}
