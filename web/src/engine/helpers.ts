// Plays a simulation's shares on the engine and on further workers.
import { signal } from "@preact/signals";
import { Engine, engine } from "./client.ts";
import type { Fault, Limits } from "./protocol.ts";

const MOST_HELPERS = 3; // each takes some 150 MB
const KEPT_MS = 60_000; // for the next edit's simulation

interface Simulation {
  token: string;
  limits: Limits;
  /** Called when a share has been entered. */
  entered(): void;
  failed(fault: Fault): void;
}

/** The workers that have played a share of the simulation under way. */
export const players = signal(new Set<Engine>());

let helpers: Engine[] = [];
let current: Simulation | undefined;
let closing = 0;

export async function simulate(simulation: Simulation) {
  const { token, limits } = simulation;
  if (current?.token === token) return;
  endSimulation();
  clearTimeout(closing);
  current = simulation;
  const { subjects = "", waiting = [] } = (await engine.ask("shares", { token })).value ?? {};
  if (current !== simulation) return;
  const busy = new Set<Engine>();

  async function work(worker: Engine) {
    if (busy.has(worker)) return;
    busy.add(worker);
    for (let share; current === simulation && (share = waiting.shift());) {
      players.value = new Set(players.value).add(worker);
      const { value: played, fault } = await worker.ask("play", { subjects, share, limits });
      if (current !== simulation) return;
      if (played === undefined) {
        if (worker === engine) return fault && simulation.failed(fault);
        waiting.unshift(share); // no trial is lost with a helper
        return void work(engine);
      }
      void engine.ask("enter", { token, share, played });
      simulation.entered();
    }
    busy.delete(worker);
  }

  void work(engine);
  const wanted = Math.min(MOST_HELPERS, Math.max(1, navigator.hardwareConcurrency - 1));
  while (helpers.length < wanted) helpers.push(new Engine());
  for (const helper of helpers)
    void helper.ask("prepare", { limits }).then(({ value: ready }) => (ready ? work(helper) : undefined));
}

export function endSimulation() {
  if (!current) return;
  [current, players.value] = [undefined, new Set()];
  for (const helper of helpers) helper.stop();
  closing = window.setTimeout(() => {
    for (const helper of helpers) helper.close();
    helpers = [];
  }, KEPT_MS);
}
