// Answers that need no engine: those that came with the page, and the latest that this browser worked out.
import manifest from "../../.engine/manifest.json";
import type { Project } from "../documents/project.ts";
import { fingerprint } from "./fingerprint.js";
import type { Answer } from "./protocol.ts";

const STORE = "diceql-answers";
const MOST_KEPT = 50;
const MOST_CHARACTERS = 2e6;

const pathOf = async (project: Project) => `answers/${await fingerprint(manifest.build, project)}.json`;

export async function recall(project: Project): Promise<Answer | undefined> {
  try {
    const path = await pathOf(project);
    const shipped = manifest.answers.includes(path);
    const found = await (shipped ? fetch(path) : caches.match(path, { cacheName: STORE }));
    return found?.ok ? ((await found.json()) as Answer) : undefined;
  } catch {
    return undefined; // the engine works it out instead
  }
}

export async function remember(project: Project, answer: Answer) {
  const json = JSON.stringify(answer);
  if (json.length > MOST_CHARACTERS) return;
  try {
    const store = await caches.open(STORE);
    await store.put(await pathOf(project), new Response(json));
    for (const oldest of (await store.keys()).slice(0, -MOST_KEPT)) await store.delete(oldest);
  } catch {
    // Storage is full or forbidden, which costs only time.
  }
}
