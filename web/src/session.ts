// Keeps the engine's answers in step with the project.
import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { notice, openings, project } from "./documents/current.ts";
import { download } from "./documents/files.ts";
import { type Project, sameProgram } from "./documents/project.ts";
import { engine } from "./engine/client.ts";
import { endSimulation, simulate } from "./engine/helpers.ts";
import type { Answer, Fault, Job, Limits } from "./engine/protocol.ts";
import { recall, remember } from "./engine/recall.ts";

export const USUAL_LIMITS: Limits = { seconds: 60, memory_mb: 1024 };
export const RAISED_LIMITS: Limits = { seconds: 1800, memory_mb: 3072 };
const TYPING_MS = 250;
const SLIDING_PATIENCE_MS = 1000; // a run that a slider overtakes may still finish, so that the chart moves with it

/** Only a button raises them, never a link or a draft. */
export const limits = signal(USUAL_LIMITS);
/** The latest answer, which stays on show while the text has a fault. */
export const shown = signal<{ project: Project; answer: Answer } | null>(null);
/** The latest fault, which stays on show until the next run ends. */
export const failure = signal<{ project: Project; fault: Fault } | null>(null);
export const stopped = signal(false);

/** Whether something was made from the program as it is now. */
export const isCurrent = (made?: { project: Project } | null) => !!made && sameProgram(made.project, project.value);
const sameView = (a: Project, b: Project) => a.view === b.view && a.fractions === b.fractions;

export const fault = computed(() => (isCurrent(failure.value) ? failure.value?.fault : undefined));
export const upToDate = computed(
  () => !!shown.value && isCurrent(shown.value) && sameView(shown.value.project, project.value),
);
/** The simulation that is still being played. */
export const simulating = computed(
  () => (isCurrent(shown.value) && !stopped.value && !fault.value && shown.value?.answer.simulation) || null,
);

export const jobOf = ({ text, dialect, files }: Project): Job => ({ text, dialect, files, limits: limits.value });

let timer = 0;
let sliding = false;
let runs = 1;

/** Ask for the present run's answer. After Stop it only draws again what the engine already has. */
async function refresh() {
  clearTimeout(timer);
  const [asked, opening, run] = [project.value, openings.value, runs];
  const { value: answer, fault } = await engine.ask("answer", {
    ...jobOf(asked),
    view: asked.view,
    fractions: asked.fractions,
    hurry: !isCurrent(shown.value),
    run: stopped.value || isCurrent(failure.value) ? null : run,
  });
  if (opening !== openings.value) return;
  batch(() => {
    if (answer) shown.value = { project: asked, answer };
    if (run !== runs) return;
    if (fault) failed(asked, fault);
    else if (answer && !isCurrent(failure.value)) failure.value = null;
  });
  if (!answer || run !== runs) return;
  if (simulating.value) {
    const { token } = simulating.value;
    void simulate({
      token,
      limits: limits.value,
      entered: () => void refresh(),
      failed: (fault) => failed(asked, fault),
    });
  } else endSimulation();
  if (answer.hurried) timer = window.setTimeout(() => void refresh(), TYPING_MS);
  else if (!answer.simulation) void remember(asked, answer);
}

function failed(asked: Project, fault: Fault) {
  failure.value = { project: asked, fault };
  endSimulation();
}

export function run() {
  runs++;
  endSimulation();
  batch(() => {
    stopped.value = false;
    if (fault.value) failure.value = null;
  });
  void refresh();
}

export function stop() {
  stopped.value ||= !!simulating.value || !(upToDate.value || fault.value);
  clearTimeout(timer);
  endSimulation();
  engine.stop();
}

export function raiseLimits() {
  limits.value = RAISED_LIMITS;
  run();
}

/** Make an edit whose answer is wanted at once. */
export function slide(edit: () => void) {
  sliding = true;
  edit();
  sliding = false;
}

export async function downloadResults(from: Project, format: "csv" | "json") {
  const outcome = await engine.ask("export", { ...jobOf(from), format, view: from.view });
  if (outcome.fault) notice.value = `The download failed: ${outcome.fault.message}.`;
  else if (outcome.value === undefined) notice.value = `The ${format.toUpperCase()} download was stopped.`;
  else download(from, format, new Blob([outcome.value], { type: format === "csv" ? "text/csv" : "application/json" }));
}

async function recallOrRun(opened: Project) {
  const [run, answer] = [runs, await recall(opened)];
  if (run !== runs) return;
  if (answer) shown.value = { project: opened, answer };
  else void refresh();
}

export function followProject() {
  let last: { project: Project; opening: number } | undefined;
  effect(() => {
    const [now, before] = [{ project: project.value, opening: openings.value }, last];
    last = now;
    untracked(() => {
      const opened = now.opening !== before?.opening;
      if (!opened && sameProgram(now.project, before.project)) {
        // A new view of the same program waits for the run, and uses its results.
        if (!sameView(now.project, before.project)) void refresh();
        return;
      }
      runs++;
      endSimulation();
      engine.stopStale(sliding ? SLIDING_PATIENCE_MS : 0);
      clearTimeout(timer);
      stopped.value = false;
      if (opened) {
        [shown.value, failure.value, limits.value] = [null, null, USUAL_LIMITS];
        void recallOrRun(now.project);
      } else timer = window.setTimeout(run, sliding ? 0 : TYPING_MS);
    });
  });
}
