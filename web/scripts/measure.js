// Prints the tables of bytes and seconds in docs/web.md. With --picture, it also takes docs/workbench.png.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { deflateSync, gzipSync } from "node:zlib";
import { chromium as launcher } from "@playwright/test";
import { asProject } from "./examples.js";
import { chromium, serve } from "./site.js";

const RUNS = 5;
process.chdir(fileURLToPath(new URL("../dist", import.meta.url)));

const PYTHON = process.env.DICEQL_PYTHON ?? "../../.venv/bin/python";
const NATIVELY = `import sys, time, diceql, flint, numpy
start = time.perf_counter()
diceql.run(sys.argv[1], precision="auto", limits=diceql.Limits(60, 1024))
print(time.perf_counter() - start)`;
const example = (name) => readFileSync(`../../examples/${name}.dice`, "utf8");
const GAMES = {
  "Two-player Pig to 100": example("pig"),
  "Yahtzee, the whole game": example("yahtzee-whole-game"),
  "A duel of 500 against 500": `def duel(a, b) = if a <= 0 or b <= 0 then b <= 0
    else duel(a - (if d20 >= 11 then d8 else 0), b - (if d20 >= 9 then d6 else 0))\nP(duel(500, 500))`,
  "Throws of a d8 to reach 300,000": "def f(s) = if s >= 300000 then 0 else 1 + f(s + d8)\nmean(f(0))",
  "A melee of nine, simulated": `def fight(hp, turn) = if turn == 60 then count(hp, >0)
    else let t = d9 in fight(put(hp, t, at(hp, t) - d20 * d10), turn + 1)\nfight(sorted(repeat(9, 400 + d200)), 0)`,
};
const fragmentOf = (text) => `#v1.${deflateSync(JSON.stringify(asProject(text))).toString("base64url")}`;

function megabytes(paths) {
  const files = paths.map((path) => readFileSync(path || "index.html"));
  const total = (each) => (each.reduce((sum, { length }) => sum + length, 0) / 1e6).toFixed(2);
  return `${total(files)} | ${total(files.map((file) => gzipSync(file)))}`;
}

const MARKS = ["editor", "first answer"];

/** One start of the browser, with what `profile` has stored. */
async function visit(site, profile, program) {
  const browser = await launcher.launchPersistentContext(profile, {
    ...chromium,
    viewport: { width: 1360, height: 800 },
  });
  const page = await browser.newPage();
  site.requests.length = 0;
  await page.goto(site.url + (program ? fragmentOf(program) : ""));
  await page.locator(".plot svg").first().waitFor({ timeout: 120_000 });
  const [editor, answer] = await page.evaluate(
    (marks) => marks.map((mark) => performance.getEntriesByName(mark)[0].startTime / 1000),
    MARKS,
  );
  await page.getByText("Ready for offline use").waitFor({ timeout: 120_000 });
  const paths = site.requests.map((path) => path.slice(new URL(site.url).pathname.length));
  if (process.argv.includes("--picture") && !program) {
    await page.getByRole("button", { name: "Roll", exact: true }).click();
    await page.getByRole("list", { name: "Rolls" }).waitFor();
    await page.mouse.move(575, 400);
    await page.screenshot({ path: "../../docs/workbench.png", animations: "disabled" });
  }
  await browser.close();
  // The service worker is asked for once the engine is here.
  return { editor, answer, paths: paths.slice(0, Math.max(0, paths.indexOf("sw.js"))) };
}

/** From following a link to its results, in a page that has loaded its wheels; and the same in the library. */
async function race(page, text) {
  await page.evaluate((hash) => (globalThis.location.hash = hash), fragmentOf(`# Not an example\n${text}`));
  const start = performance.now();
  await page.locator(".results[data-current=false]").waitFor();
  await page.locator(".results[data-current=true]").waitFor({ timeout: 120_000 });
  const [here, native] = [(performance.now() - start) / 1000, Number(execFileSync(PYTHON, ["-c", NATIVELY, text]))];
  return `${here.toFixed(1)} s | ${native.toFixed(1)} s | ${(here / native).toFixed(1)}`;
}

const site = await serve();
const [cold, warm, kept] = [[], [], []];
const visits = {
  "Cold visit, to a link": cold,
  "Warm visit, to a new program": warm,
  "Warm visit, to an example or a draft": kept,
};
for (let run = 0; run < RUNS; run++) {
  const profile = mkdtempSync(join(tmpdir(), "workbench-"));
  cold.push(await visit(site, profile, "4d6kh3 vs 3d6"));
  warm.push(await visit(site, profile, "5d6kh3 vs d20"));
  kept.push(await visit(site, profile));
  rmSync(profile, { recursive: true });
}

console.log("| Download | MB | MB with gzip | Editor | First answer |\n|---|---|---|---|---|");
for (const [name, runs] of Object.entries(visits)) {
  const sorted = (key) => runs.map((each) => each[key]).sort((a, b) => a - b);
  const median = (key) => sorted(key)[RUNS >> 1].toFixed(1);
  console.log(`| ${name} | ${megabytes(runs[0].paths)} | ${median("editor")} s | ${median("answer")} s |`);
}
const files = readdirSync(".", { recursive: true }).filter((path) => /\.[a-z][a-z2]+$/.test(path));
for (const part of ["flint", "numpy", ""])
  console.log(`| ${part || "Everything"} | ${megabytes(files.filter((path) => path.includes(part)))} | | |`);

console.log("\n| Game | In the page | Natively | Times as long |\n|---|---|---|---|");
const browser = await launcher.launch(chromium);
const page = await browser.newPage();
await page.goto(site.url + fragmentOf("7^100000 % 10\nP(1000000d6 > 3500000)"));
await page.locator(".results[data-current=true]").waitFor();
await page.getByText("Ready for offline use").waitFor();
for (const [name, text] of Object.entries(GAMES)) console.log(`| ${name} | ${await race(page, text)} |`);
await browser.close();
site.close();
