// The project on show. Each history entry names one: a link by its fragment, or a draft by its key.
// A link or an example becomes a new draft at its first edit, so it never takes the place of one.
import { batch, signal } from "@preact/signals";
import welcome from "../welcome.dice?raw";
import { draftAt, holdDraft, latestDraft, maySave, newKey, saveDraft } from "./drafts.ts";
import { fragmentOf, projectIn } from "./link.ts";
import { MAIN, Refusal, type Project, projectOf } from "./project.ts";

export const project = signal(projectOf(""));
/** Counts the projects opened, for the parts that start afresh with each. */
export const openings = signal(0);
/** The file in the editor. */
export const openFile = signal(MAIN);
export const draftKey = signal<string | null>(null);
export const fromLink = signal(false);
export const notice = signal("");

const bareAddress = () => location.pathname + location.search;

const withOneLineEnd = <T extends { text: string }>(file: T) => ({ ...file, text: file.text.replace(/\r\n?/g, "\n") });

function show(opened: Project, key: string | null, linked = false) {
  if (key) holdDraft(key);
  batch(() => {
    project.value = { ...withOneLineEnd(opened), files: opened.files.map(withOneLineEnd) };
    openFile.value = MAIN;
    draftKey.value = key;
    fromLink.value = linked;
    openings.value++;
  });
}

/** Run `action`, and tell the user if it is refused. */
export async function attempt(action: () => Promise<void> | void) {
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    notice.value = error.message;
  }
}

export function change(changes: Partial<Project>) {
  const changed = (project.value = { ...project.value, ...changes });
  if (draftKey.value || "text" in changes || "files" in changes || !fromLink.value) return keep();
  void attempt(async () => {
    const fragment = await fragmentOf(changed);
    if (project.value === changed) history.replaceState(null, "", fragment);
  });
}

function keep() {
  if (!draftKey.value || !maySave(draftKey.value, project.value)) {
    draftKey.value = newKey();
    fromLink.value = false;
    history.replaceState(draftKey.value, "", bareAddress());
  }
  saveDraft(draftKey.value, project.value);
}

export function openDraft(opened: Project, key = newKey()) {
  notice.value = "";
  history.pushState(key, "", bareAddress());
  show(opened, key);
  keep();
}

export async function openAsLink(opened: Project) {
  notice.value = "";
  history.pushState(null, "", await fragmentOf(opened));
  show(opened, null, true);
}

async function followAddress() {
  notice.value = "";
  const fragment = location.hash;
  if (fragment) {
    await attempt(async () => {
      const linked = await projectIn(fragment);
      if (location.hash === fragment) show(linked, null, true);
    });
    if (!notice.value) return;
  }
  const named = draftAt(history.state);
  const draft = named && !named.deleted ? named : latestDraft();
  history.replaceState(draft?.key ?? null, "", bareAddress());
  show(draft?.project ?? projectOf(welcome), draft?.key ?? null);
}

export async function openFirstProject() {
  addEventListener("popstate", () => void followAddress());
  await followAddress();
}
