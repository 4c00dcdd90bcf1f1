// The answers that the same code gives outside the browser.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Job } from "../src/engine/protocol.ts";

export interface Native {
  json?: string;
  error?: string;
  limit?: boolean;
}

export const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

export const jobOf = (text: string, rest: Partial<Job> = {}): Job => ({
  text,
  dialect: rest.dialect ?? "diceql",
  files: rest.files ?? [],
  limits: rest.limits ?? { seconds: 600, memory_mb: 1024 }, // the page's memory, on a machine of any speed
});

export async function* natively(jobs: Job[]) {
  const python = process.env.DICEQL_PYTHON ?? path("../../.venv/bin/python");
  const native = spawn(python, [path("native.py")], { stdio: ["pipe", "pipe", "inherit"] });
  native.stdin.end(JSON.stringify(jobs));
  for await (const line of createInterface(native.stdout)) yield JSON.parse(line) as Native;
}

interface Table {
  outcomes: { value: number; probability: number }[];
  error_bound: number;
}

/** Rounding decides where the tails of a very wide table are trimmed. All that differs must fit in the two bounds. */
function inTrimmedTables(got: Table, wanted: Table, at: string) {
  const gaps = new Map(got.outcomes.map(({ value, probability }) => [value, probability]));
  for (const { value, probability } of wanted.outcomes) gaps.set(value, (gaps.get(value) ?? 0) - probability);
  const gap = [...gaps.values()].reduce((sum, each) => sum + Math.abs(each), 0) / 2;
  if (gap > got.error_bound + wanted.error_bound) return `${at}: the chances are ${gap} apart`;
  return difference({ ...got, outcomes: [] }, { ...wanted, outcomes: [] }, false, at);
}

/** Exact results must be equal. Floats may round differently, so the rest must agree to nine digits. */
export function difference(got: unknown, wanted: unknown, exact = true, at = ""): string | undefined {
  if (got === wanted) return undefined;
  if (got && wanted && typeof got === "object" && typeof wanted === "object") {
    const [left, right] = [got, wanted] as [Record<string, unknown>, Record<string, unknown>];
    const strict = exact && right.exact !== false;
    if (
      !strict &&
      Array.isArray(left.outcomes) &&
      Array.isArray(right.outcomes) &&
      left.outcomes.length !== right.outcomes.length
    )
      return inTrimmedTables(left as unknown as Table, right as unknown as Table, at);
    const keys = Object.keys({ ...left, ...right }).filter((key) => strict || !["caveat", "text"].includes(key));
    return keys.map((key) => difference(left[key], right[key], strict, `${at}.${key}`)).find(Boolean);
  }
  if (!exact && Math.abs(Number(got) - Number(wanted)) <= 1e-9 * Math.max(1e-2, Math.abs(Number(wanted))))
    return undefined;
  return `${at}: ${JSON.stringify(got)} in the page, ${JSON.stringify(wanted)} natively`;
}
