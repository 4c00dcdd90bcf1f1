// The sheet on show. Each history entry names one: a link by its fragment, or a draft by its key.
// A link or an example becomes a new draft at its first edit, so it never takes the place of one.
import { batch, signal } from "@preact/signals";
import welcome from "../welcome.dice?raw";
import { draftAt, holdDraft, latestDraft, maySave, newKey, saveDraft } from "./drafts.ts";
import { fragmentOf, sheetIn } from "./link.ts";
import { Refusal, type Sheet, sheetOf } from "./sheet.ts";

export const sheet = signal(sheetOf(""));
/** Counts the sheets opened, for the parts that start afresh with each. */
export const openings = signal(0);
export const draftKey = signal<string | null>(null);
export const fromLink = signal(false);
export const notice = signal("");

const UNSAVED =
  "This browser isn't keeping drafts: its storage is full or switched off. Use Save to keep your program.";
const bareAddress = () => location.pathname + location.search;

function show(opened: Sheet, key: string | null, linked = false) {
  if (key) holdDraft(key);
  batch(() => {
    sheet.value = { ...opened, text: opened.text.replace(/\r\n?/g, "\n") };
    draftKey.value = key;
    fromLink.value = linked;
    openings.value++;
  });
}

/** Run `action`, and tell the user if it is refused. */
export async function attempt(action: () => Promise<void>) {
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    notice.value = error.message;
  }
}

export function change(changes: Partial<Sheet>) {
  const changed = (sheet.value = { ...sheet.value, ...changes });
  if (draftKey.value || "text" in changes || !fromLink.value) return keep();
  void attempt(async () => {
    const fragment = await fragmentOf(changed);
    if (sheet.value === changed) history.replaceState(null, "", fragment);
  });
}

function keep() {
  if (!draftKey.value || !maySave(draftKey.value, sheet.value)) {
    draftKey.value = newKey();
    fromLink.value = false;
    history.replaceState(draftKey.value, "", bareAddress());
  }
  if (!saveDraft(draftKey.value, sheet.value)) notice.value = UNSAVED;
}

export function openDraft(opened: Sheet, key = newKey()) {
  notice.value = "";
  history.pushState(key, "", bareAddress());
  show(opened, key);
  keep();
}

export async function openAsLink(opened: Sheet) {
  notice.value = "";
  history.pushState(null, "", await fragmentOf(opened));
  show(opened, null, true);
}

async function followAddress() {
  notice.value = "";
  const fragment = location.hash;
  if (fragment) {
    await attempt(async () => {
      const linked = await sheetIn(fragment);
      if (location.hash === fragment) show(linked, null, true);
    });
    if (!notice.value) return;
  }
  const named = draftAt(history.state);
  const draft = named && !named.deleted ? named : latestDraft();
  history.replaceState(draft?.key ?? null, "");
  show(draft?.sheet ?? sheetOf(welcome), draft?.key ?? null);
}

export async function openFirstSheet() {
  addEventListener("popstate", () => void followAddress());
  await followAddress();
}
