// Drafts in localStorage. A tab writes over a program only if it wrote it and no other tab has shown it since.
// The store records that, because a tab that is asleep or closed can't speak for itself.
import { computed, signal } from "@preact/signals";
import * as v from "valibot";
import { Project, asStored, sameProgram } from "./project.ts";
import { WRITER, randomName } from "./writer.ts";

const PREFIX = "diceql.draft.";
const TRASH = "diceql.trash."; // as long as PREFIX, so that deleting works in full storage
const LEAST_WIPED = 40; // characters; fewer are sooner typed again than found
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

/** Drafts that the storage had no room for. They last as long as this tab. */
const unstored = signal<Draft[]>([]);
const downloaded = signal<Project[]>([]);

/** Whether closing this tab would lose a program. */
export const atRisk = computed(() =>
  unstored.value.some(
    (draft) => !draft.deleted && !isBlank(draft) && !downloaded.value.some((each) => sameProgram(each, draft.project)),
  ),
);
addEventListener("beforeunload", (event) => atRisk.value && event.preventDefault());

export function noteDownload(project: Project) {
  if (atRisk.value) downloaded.value = [...downloaded.value, project];
}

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

const storedAt = (key: unknown) => stored((each) => each === key)[0];
const unstoredAt = (key: unknown) => unstored.value.find((draft) => draft.key === key);
export const draftAt = (key: unknown) => unstoredAt(key) ?? storedAt(key);

/** Newest first, with the deleted ones. A blank one is kept only for the history entry that names it. */
export function allDrafts(): Draft[] {
  // eslint-disable-next-line @typescript-eslint/no-unused-expressions -- a component that lists drafts follows them
  writes.value;
  return [...unstored.value, ...stored((key) => !unstoredAt(key))]
    .filter((draft) => !isBlank(draft))
    .sort((a, b) => b.saved - a.saved);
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
  return [unstoredAt(key), storedAt(key)].every(
    (there) => !there || (!there.deleted && (there.writer === WRITER || sameProgram(there.project, project))),
  );
}

function store(draft: Draft) {
  const fits = put(draft) || putInPlaceOfSpares(draft);
  unstored.value = [...(fits ? [] : [draft]), ...unstored.value.filter(({ key }) => key !== draft.key)];
}

/** Whether one edit takes most of a text away, as after Select All. */
function wipes(before: Project, after: Project) {
  return [before, ...before.files].some(({ text: old }, place) => {
    const { text } = [after, ...after.files][place] ?? { text: "" };
    const shorter = text === old ? 0 : Math.min(old.length, text.length);
    let [head, tail] = [0, 0];
    while (head < shorter && old[head] === text[head]) head++;
    while (head + tail < shorter && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    return text !== old && old.length - head - tail > Math.max(LEAST_WIPED, old.length / 2);
  });
}

/** A program that this wipes out becomes a deleted draft. */
export function saveDraft(key: string, project: Project) {
  const there = draftAt(key);
  store({ key, project, writer: there ? there.writer : WRITER, saved: Date.now(), deleted: false });
  if (there && wipes(there.project, project)) put({ ...there, key: newKey(), deleted: true });
}

/** This tab shows the draft, so another that wrote it may no longer write over it. */
export function holdDraft(key: string) {
  const draft = storedAt(key);
  if (draft?.writer && draft.writer !== WRITER) put({ ...draft, writer: undefined });
}

export function setDeleted(key: string, deleted: boolean) {
  unstored.value = unstored.value.map((draft) => (draft.key === key ? { ...draft, deleted } : draft));
  const draft = storedAt(key);
  if (draft) {
    remove(draft);
    if (!put({ ...draft, deleted })) put(draft);
  }
  // There may be room now.
  unstored.value.filter((each) => !each.deleted && maySave(each.key, each.project)).forEach(store);
}
