// The page's worker, on 32-bit WebAssembly, gives the answers that the same code gives natively.
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Page } from "@playwright/test";
import { examples } from "../scripts/examples.js";
import type { Dialect, Job, Message } from "../src/engine/protocol.ts";
import { difference, jobOf, natively, path } from "./native.ts";
import { expect, test } from "./workbench.ts";

interface Case {
  id: string;
  source?: string;
  build?: [text: string, times: number][];
  program?: string;
  dialect?: string;
  files?: Record<string, string>;
  seconds?: number;
}

const OF_LIMITS = /^(limits|overruns)\./; // these are meant to pass small limits, where either side may be the first

function casesIn(folder: string, file: string): [string, Job][] {
  const bytes = readFileSync(join(folder, file));
  const lines = (file.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString().trim().split("\n");
  return lines
    .map((line) => JSON.parse(line) as Case)
    .filter(({ dialect }) => dialect !== "d20") // which the page doesn't have
    .map(({ id, source, build = [], program, dialect, files = {}, seconds = 1 }) => [
      id,
      jobOf(source ?? program ?? build.map(([text, times]) => text.repeat(times)).join(""), {
        dialect: program === undefined ? (dialect as Dialect) : "anydice",
        files: Object.entries(files).map(([name, text]) => ({ name, text })),
        limits: OF_LIMITS.test(file) ? { seconds, memory_mb: 128 } : undefined,
      }),
    ]);
}

const GROUPS = new Map<string, [string, Job][]>([
  ["examples", examples().map(({ file, project }) => [file, jobOf(project.text, project)])],
  ...[path("."), process.env.DICEQL_CASES ?? []].flat().flatMap((folder) =>
    readdirSync(folder)
      .filter((file) => /\.jsonl(\.gz)?$/.test(file))
      .map((file): [string, [string, Job][]] => [file, casesIn(folder, file)]),
  ),
]);

/** A way to ask the built worker directly, since thousands of downloads would take far longer. */
const workerOf = (page: Page, script: string) =>
  page.evaluateHandle((address) => {
    const ticket = URL.createObjectURL(new Blob());
    let worker: Worker | undefined;
    return (job: Job) =>
      new Promise<Message>((settle) => {
        const ask = () =>
          worker?.postMessage({ method: "export", given: { ...job, format: "json", view: "exactly" }, ticket });
        if (worker) ask();
        worker ??= new Worker(address, { type: "module" });
        worker.onmessage = ({ data }: MessageEvent<Message>) => {
          if (data.kind === "ready" || data.kind === "downloaded") ask();
          if (data.kind === "died") {
            worker?.terminate();
            worker = undefined;
          }
          if (["value", "fault", "died"].includes(data.kind)) settle(data);
        };
      });
  }, script);

test.describe.configure({ mode: "parallel" });

for (const [group, cases] of GROUPS) {
  test(`${group} give the same answers as natively${group === "cases.jsonl" ? " @firefox" : ""}`, async ({ visit }) => {
    test.setTimeout(1_800_000);
    const { page } = await visit();
    const script = readdirSync(path("../dist/assets")).find((name) => name.startsWith("worker"));
    const worker = await workerOf(page, `assets/${script ?? ""}`);
    const waiting = [...cases];
    for await (const { json, error, limit } of natively(cases.map(([, job]) => job))) {
      const [id = "", job = jobOf("")] = waiting.shift() ?? [];
      const reply = await worker.evaluate((ask, job) => ask(job), job);
      const fault = reply.kind === "fault" ? reply.fault : undefined;
      expect.soft(reply.kind === "died" ? reply.reason.slice(-500) : "", id).toBe("");
      if (OF_LIMITS.test(group) && (limit || fault?.limit)) continue;
      expect.soft(fault?.message, id).toBe(error);
      if (json && reply.kind === "value")
        expect.soft(difference(JSON.parse(reply.value as string), JSON.parse(json)), id).toBeUndefined();
    }
    expect(waiting).toEqual([]);
    expect(cases.length).toBeGreaterThan(1);
  });
}
