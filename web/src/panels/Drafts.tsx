// The list of drafts. No row or button moves while it is on show, so a second tap can't land on something else.
import { useState } from "preact/hooks";
import { draftKey, openDraft } from "../documents/current.ts";
import { type Draft, allDrafts, setDeleted } from "../documents/drafts.ts";
import { titleOf } from "../documents/sheet.ts";
import { showResults } from "./tab.ts";

function stateOf({ key, saved, deleted }: Draft) {
  if (deleted) return "Deleted";
  if (key === draftKey.value) return "Open now";
  return new Date(saved).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

function Row({ draft }: { draft: Draft }) {
  const { key, sheet, deleted } = draft;
  const title = titleOf(sheet);
  const open = () => {
    openDraft(sheet, key);
    showResults();
  };
  return (
    <li class={deleted ? "card row deleted" : "card row"}>
      <button class="quiet grow" disabled={deleted} onClick={open}>
        <strong>{title}</strong>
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

function List({ drafts }: { drafts: Draft[] }) {
  return (
    <ul class="drafts">
      {drafts.map((draft) => (
        <Row key={draft.key} draft={draft} />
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
      <List drafts={drafts.filter(({ key }) => !deletedEarlier.has(key))} />
      {below.length > 0 && (
        <section class="trash">
          <h3>Deleted</h3>
          <List drafts={below} />
        </section>
      )}
    </>
  );
}
