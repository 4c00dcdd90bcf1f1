// Keeps the engine's answers in step with the sheet.
import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { notice, openings, sheet } from "./documents/current.ts";
import { download } from "./documents/files.ts";
import type { Sheet } from "./documents/sheet.ts";
import { engine } from "./engine/client.ts";
import type { Answer, Fault, Job, Limits } from "./engine/protocol.ts";

export const USUAL_LIMITS: Limits = { seconds: 60, memory_mb: 1024 };
export const RAISED_LIMITS: Limits = { seconds: 1800, memory_mb: 3072 };
const TYPING_MS = 250;
const SLIDING_PATIENCE_MS = 1000; // a run that a slider overtakes may still finish, so that the chart moves with it

/** Only a button raises them, never a link or a draft. */
export const limits = signal(USUAL_LIMITS);
/** The latest answer, which stays on show while the text has a fault. */
export const shown = signal<{ sheet: Sheet; answer: Answer } | null>(null);
export const fault = signal<Fault | null>(null);
export const stopped = signal(false);
export const upToDate = computed(() => shown.value?.sheet === sheet.value);

export const jobOf = ({ text, dialect }: Sheet): Job => ({ text, dialect, limits: limits.value });

let timer = 0;
let sliding = false;
let runs = 0;

export async function run() {
  clearTimeout(timer);
  const [asked, opening, number] = [sheet.value, openings.value, ++runs];
  stopped.value = false;
  const hurry = shown.value?.sheet.text !== asked.text;
  const outcome = await engine.ask("answer", { ...jobOf(asked), view: asked.view, fractions: asked.fractions, hurry });
  if (opening !== openings.value) return;
  batch(() => {
    if (outcome.value) shown.value = { sheet: asked, answer: outcome.value };
    if (asked === sheet.value && number === runs) fault.value = outcome.fault ?? null;
  });
  if (outcome.value?.hurried && asked === sheet.value) timer = window.setTimeout(() => void run(), TYPING_MS);
}

export function stop() {
  stopped.value = !upToDate.value;
  engine.stop();
}

export function raiseLimits() {
  limits.value = RAISED_LIMITS;
  fault.value = null;
  void run();
}

/** Make an edit whose answer is wanted at once. */
export function slide(edit: () => void) {
  sliding = true;
  edit();
  sliding = false;
}

export async function downloadResults(from: Sheet, format: "csv" | "json") {
  const outcome = await engine.ask("export", { ...jobOf(from), format, view: from.view });
  if (outcome.fault) notice.value = `The download failed: ${outcome.fault.message}.`;
  else if (outcome.value === undefined) notice.value = `The ${format.toUpperCase()} download was stopped.`;
  else download(from, format, new Blob([outcome.value], { type: format === "csv" ? "text/csv" : "application/json" }));
}

export function followSheet() {
  let last: { sheet: Sheet; opening: number } | undefined;
  effect(() => {
    const [now, before] = [{ sheet: sheet.value, opening: openings.value }, last];
    last = now;
    untracked(() => {
      const opened = now.opening !== before?.opening;
      const edited = now.sheet.text !== before?.sheet.text;
      if (opened) [shown.value, fault.value, limits.value] = [null, null, USUAL_LIMITS];
      // A new view of the same program waits for the run, and uses its results.
      if (opened || edited || now.sheet.dialect !== before.sheet.dialect)
        engine.stopStale(sliding ? SLIDING_PATIENCE_MS : 0);
      clearTimeout(timer);
      timer = window.setTimeout(() => void run(), edited && !opened && !sliding ? TYPING_MS : 0);
    });
  });
}
