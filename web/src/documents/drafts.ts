// Drafts in localStorage. A tab writes over a program only if it wrote it and no other tab has shown it since.
// The store records that, because a tab that is asleep or closed can't speak for itself.
import { signal } from "@preact/signals";
import * as v from "valibot";
import { Project, asStored, sameProgram } from "./project.ts";
import { WRITER, randomName } from "./writer.ts";

const PREFIX = "diceql.draft.";
const TRASH = "diceql.trash."; // as long as PREFIX, so that deleting works in full storage
const Stored = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ version: v.picklist([1, 2]), saved: v.number(), sheet: Project, writer: v.optional(v.string()) }),
  v.transform(({ saved, sheet, writer }) => ({ saved, project: sheet, writer })),
);

export interface Draft {
  key: string;
  saved: number;
  project: Project;
  writer?: string;
  deleted: boolean;
}

export const newKey = () => PREFIX + randomName();
const placeOf = (key: string, deleted: boolean) => (deleted ? key.replace(PREFIX, TRASH) : key);
const isBlank = ({ project }: Draft) => !project.text.trim() && !project.files.length;

const writes = signal(0);
addEventListener("storage", () => writes.value++);

/** Those whose key is `wanted`, newest first. One that this version can't read is left as it is. */
function stored(wanted: (key: string) => boolean = () => true): Draft[] {
  try {
    return Object.keys(localStorage)
      .flatMap((place) => {
        const deleted = place.startsWith(TRASH);
        const key = deleted ? place.replace(TRASH, PREFIX) : place;
        const read = key.startsWith(PREFIX) && wanted(key) ? v.safeParse(Stored, localStorage.getItem(place)) : null;
        return read?.success ? [{ ...read.output, key, deleted }] : [];
      })
      .sort((a, b) => b.saved - a.saved);
  } catch {
    return []; // the browser forbids storage
  }
}

export const draftAt = (key: unknown) => stored((each) => each === key)[0];

/** Newest first, with the deleted ones. A blank one is kept only for the history entry that names it. */
export function allDrafts(): Draft[] {
  // eslint-disable-next-line @typescript-eslint/no-unused-expressions -- a component that lists drafts follows them
  writes.value;
  return stored().filter((draft) => !isBlank(draft));
}

export const latestDraft = () => allDrafts().find(({ deleted }) => !deleted);

function put({ key, deleted, saved, project, writer }: Draft): boolean {
  const { version, stored: sheet } = asStored(project);
  try {
    localStorage.setItem(placeOf(key, deleted), JSON.stringify({ version, saved, sheet, writer }));
    writes.value++;
    return true;
  } catch {
    return false;
  }
}

const remove = ({ key, deleted }: Draft) => localStorage.removeItem(placeOf(key, deleted));

/** Blank drafts and then deleted ones give way, oldest first, but only if that makes enough room. */
function putInPlaceOfSpares(draft: Draft): boolean {
  const others = stored((key) => key !== draft.key).reverse();
  const spares = new Set([...others.filter(isBlank), ...others.filter(({ deleted }) => deleted)]);
  for (const spare of spares) {
    remove(spare);
    if (put(draft)) return true;
  }
  spares.forEach(put);
  return false;
}

/** Whether `project` can be saved under `key` at no cost to a program that is wanted elsewhere. */
export function maySave(key: string, project: Project): boolean {
  const there = draftAt(key);
  if (!there) return true;
  return !there.deleted && (there.writer === WRITER || sameProgram(there.project, project));
}

/** False if the browser's storage is full or forbidden. */
export function saveDraft(key: string, project: Project): boolean {
  const { writer } = draftAt(key) ?? { writer: WRITER };
  const draft = { key, project, writer, saved: Date.now(), deleted: false };
  return put(draft) || putInPlaceOfSpares(draft);
}

/** This tab shows the draft, so another that wrote it may no longer write over it. */
export function holdDraft(key: string) {
  const draft = draftAt(key);
  if (draft?.writer && draft.writer !== WRITER) put({ ...draft, writer: undefined });
}

export function setDeleted(key: string, deleted: boolean) {
  const draft = draftAt(key);
  if (!draft) return;
  remove(draft);
  if (!put({ ...draft, deleted })) put(draft);
}
