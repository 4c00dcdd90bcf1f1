import { difference, jobOf, natively } from "./native.ts";
import { type Workbench, expect, test } from "./workbench.ts";

/** Too many states to solve, and long enough to watch. */
const MELEE = `def fight(hp, turn) = if turn == 60 then count(hp, >0) else
  let t = d9 in fight(put(hp, t, at(hp, t) - d20 * d10), turn + 1)
fight(sorted(repeat(9, 400 + d200)), 0) as "standing"
expect(P(d6 > 1) > 0.8) as "mostly"`;

const status = ({ page }: Workbench) => page.locator(".status");

test("a simulation narrows on the chart, on several workers, and ends as the command's does @firefox", async ({
  visit,
}) => {
  const bench = await visit();
  const seen = await bench.page.evaluateHandle(() => {
    const [whiskers, words] = [new Set<number>(), new Set<string>()];
    new MutationObserver(() => {
      const lines = [...document.querySelectorAll<SVGLineElement>(".plot [aria-label=rule] line")];
      const lengths = lines.map(({ y1, y2 }) => Math.abs(y1.baseVal.value - y2.baseVal.value));
      if (document.querySelector(".badge")) whiskers.add(Math.max(...lengths));
      words.add(document.querySelector(".status")?.textContent ?? "");
    }).observe(document.body, { subtree: true, childList: true, characterData: true });
    return () => ({ whiskers: [...whiskers].filter((length) => length > 0), words: [...words].join() });
  });
  await bench.open(MELEE);
  const { whiskers, words } = await seen.evaluate((read) => read());
  expect(whiskers.length).toBeGreaterThan(3);
  expect(whiskers.at(-1)).toBeLessThan((whiskers[0] ?? 0) / 4);
  expect(words).toMatch(/of 100,000 trials, on \d workers/);
  await expect(bench.page.locator(".badge")).toHaveText(["≈ simulated"]);
  await expect(bench.results).toContainText("a simulation of 100,000 trials");
  const { text } = await bench.download("Download JSON");
  for await (const { json = "" } of natively([jobOf(MELEE)]))
    expect(difference(JSON.parse(text), JSON.parse(json))).toBeUndefined();
});

test("a stopped simulation keeps the trials that it has, and a worker's death loses none", async ({ visit }) => {
  const bench = await visit();
  await bench.follow(MELEE);
  await expect(status(bench)).toContainText("Simulating, ");
  await bench.button("Stop").click();
  await expect(status(bench)).toHaveAttribute("data-state", "idle");
  await bench.page.getByRole("radio", { name: "At least" }).check();
  await expect(bench.results).toHaveAttribute("data-current", "true");
  const [, played = ""] = /simulation of ([\d,]+) trials/.exec(await bench.results.innerText()) ?? [];
  expect(played).toMatch(/^\d\d?,000$/);
  await expect(bench.results).toContainText("1 of 1 as expected");
  expect((await bench.download("Download JSON")).text).toContain(`"trials": ${played.replace(",", "")},`);

  await bench.button("Run again").click();
  await expect(status(bench)).toContainText("workers");
  await bench.page
    .workers()
    .at(-1)
    ?.evaluate(() => void setTimeout(() => self.close()));
  await expect(bench.results).toContainText("a simulation of 100,000 trials");
});

test("expectations show as passed or failed", async ({ bench }) => {
  await bench.open(
    'for ac in {14, 18}: expect(P(d20 + 5 >= ac) >= 0.5) as "fair"\n(expect(mean(d6) > 4), 1) as "inside"\nP(d2 == 1) > 0',
  );
  const checks = bench.page.getByRole("list", { name: "Expectations" }).getByRole("listitem");
  await expect(checks).toHaveText([/^failed.*ac=18.*is 40%/, /^failedinside.*is 3.5/, /^passed.*ac=14/]);
  await expect(bench.results).toContainText("1 of 3 as expected");
  await expect(bench.page.locator(".note")).toHaveCount(0);
});

test("sensitivity is a tornado chart, with the largest effect first", async ({ bench }) => {
  await bench.open("foe = (ac: 15)\nlevel = 2\nP(d20 + 2 * level >= foe.ac)");
  await bench.tab("Sensitivity");
  await expect(bench.row("level = 2")).toHaveText(["40.00%", "50.00%", "60.00%"]);
  const widths = await bench.chart
    .locator("rect")
    .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().width));
  expect(widths.map((width) => Math.round((2 * width) / (widths[0] ?? 1)))).toEqual([2, 1, 2, 1]);
  await bench.chart.press("End");
  await expect(bench.page.locator(".readout")).toHaveText(/foe.ac = 15.*55.00%.*45.00%/);
  await bench.retype("d6");
  await expect(bench.problem).toContainText("no top-level name is set to a number");
});

test("Explain tells of a game's states, even once it is solved", async ({ bench }) => {
  await bench.open("def f(s) = if s >= 20 then 0 else 1 + f(s + d6)\nmean(f(0))");
  await bench.tab("Explain");
  await expect(bench.page.locator(".explanation")).toContainText("26 states");
  await bench.page.getByLabel("Show the lowered program").check();
  await expect(bench.page.locator(".explanation")).toContainText("b0(");
});
