import { expect, fragment, test } from "./workbench.ts";

test("rolls are overlaid in each view, with values under the pointer @firefox", async ({ bench }) => {
  await bench.open('2d6 vs d12 + 1 as "flat"');
  await expect(bench.page.getByRole("list", { name: "Legend" }).getByRole("listitem")).toHaveText(["2d6", "flat"]);
  await expect(bench.row("2d6").first()).toHaveText("7");
  for (const [view, ...chances] of [
    ["At least", "58.33%", "58.33%"],
    ["At most", "58.33%", "50.00%"],
    ["Exactly", "16.67%", "8.33%"],
  ]) {
    await bench.page.getByRole("radio", { name: view }).check();
    await expect(bench.row("7")).toHaveText(chances);
    const tick = await bench.chart.getByText("7", { exact: true }).boundingBox();
    await bench.page.mouse.move((tick?.x ?? 0) + 3, (tick?.y ?? 0) - 60, { steps: 3 });
    await expect(bench.page.locator(".readout b")).toHaveText(chances);
  }
  await bench.page.getByLabel("Exact fractions").check();
  await expect(bench.row("7")).toHaveText(["1/6", "1/12"]);
});

test("a sweep is lines, and a heat map on request @firefox", async ({ bench }) => {
  await bench.open("for dc in 5..12, bonus in 0..2: P(d20 + bonus >= dc)");
  await expect(bench.chart.locator("[aria-label=line] path")).toHaveCount(3);
  await bench.page.getByRole("radio", { name: "Heat map" }).check();
  await expect(bench.chart.locator("rect")).toHaveCount(24);
  await bench.chart.press("Home");
  await expect(bench.page.locator(".readout")).toHaveText(/dc 5, bonus 0.*80.00%/);
});

test("a record of two places is a heat map under its names", async ({ bench }) => {
  await bench.open("(hp: d4, mp: d2)");
  await expect(bench.chart.locator("rect")).toHaveCount(8);
  await bench.chart.press("End");
  await expect(bench.page.locator(".readout")).toHaveText(/hp 4, mp 2.*12.50%/);
});

test("a sweep of choices is a strategy map", async ({ bench }) => {
  await bench.open('for r in 1..6, size in {4, 8}: choice(choose_max("keep": r, "again": d(size)))');
  await expect(bench.chart.locator("rect")).toHaveCount(12);
  const fills = await bench.chart
    .locator("rect")
    .evaluateAll((cells) => cells.map((cell) => cell.getAttribute("fill")));
  expect(new Set(fills).size).toBe(2);
  await expect(bench.row("3")).toHaveText(["keep", "again"]);
});

test("100d100 scrolls through every row, with few of them in the page", async ({ bench }) => {
  await bench.open("100d100");
  const table = bench.page.getByRole("group", { name: "Table" });
  await expect(table.getByRole("table")).toHaveAttribute("aria-rowcount", "9902");
  await expect(bench.page.getByRole("rowheader", { name: "5050", exact: true })).toBeInViewport();
  await table.press("End");
  await expect(bench.page.getByRole("rowheader", { name: "10000" })).toBeInViewport();
  expect(await table.getByRole("row").count()).toBeLessThan(100);
});

test("an estimate looks like one, and an exact result doesn't", async ({ bench }) => {
  await bench.open("stddev(d6)\nd6! vs 2d6");
  await expect(bench.results.getByText("≈ 1.7078")).toBeVisible();
  await expect(bench.page.locator(".badge")).toHaveCount(2);
  await expect(bench.chart.locator("[aria-label=line][stroke-dasharray]")).toHaveCount(1);
  await bench.open("d6 vs 2d6");
  await expect(bench.page.locator(".badge, [stroke-dasharray]")).toHaveCount(0);
});

test("results download as CSV, JSON, SVG and PNG @firefox", async ({ bench }) => {
  await bench.open('# Two coins\nd2 as "one" vs 2d2 as "two"');
  const csv = await bench.download("Download CSV");
  expect(csv.name).toBe("two-coins.csv");
  expect(csv.text).toContain("two,3,3,2,0.5,0.75,0.75,true");
  expect(JSON.parse((await bench.download("Download JSON")).text)).toMatchObject({
    results: [{ mean: 1.5 }, { mean: 3 }],
  });
  expect((await bench.download("Download this chart as SVG")).text).toMatch(/^<svg xmlns.*<path.* one<.* two</s);
  const { bytes } = await bench.download("Download this chart as PNG");
  expect([bytes.toString("latin1", 1, 4), bytes.readUInt32BE(16)]).toEqual(["PNG", 1680]);
});

test("labels and errors stay text in the page, charts and downloads", async ({ bench }) => {
  const markup = "<img src=x class=planted></text>&amp;";
  await bench.open(`d{"${markup}", "b"} as "${markup}" vs d{"b"} as "=1+1"`);
  await expect(bench.page.getByRole("list", { name: "Legend" })).toContainText(markup);
  await bench.chart.press("Home");
  await bench.button("Roll").click();
  await expect(bench.page.getByRole("list", { name: "Rolls" })).toContainText(markup);
  await expect(bench.page.locator(".planted")).toHaveCount(0);
  const svg = (await bench.download("Download this chart as SVG")).text;
  expect(svg).toContain("&lt;img src=x class=planted&gt;&lt;/text&gt;&amp;amp;");
  expect(svg).not.toContain("<img");
  expect((await bench.download("Download CSV")).text).toContain("\n'=1+1,");
  await bench.open('"<img src=x class=planted>" + 1');
  await expect(bench.problem).toContainText("<img");
  await expect(bench.page.locator(".planted")).toHaveCount(0);
});

test("equal chances have equal bars, under labels of any length", async ({ bench }) => {
  await bench.open('d4 as "greatsword against armour" vs d4 as "axe"');
  const [long = 0, short = 1] = await bench.row("4").evaluateAll((cells) => cells.map((cell) => cell.clientWidth));
  expect(long / short).toBeCloseTo(1, 1);
});

test("100d100 shows the count at 5050 and its total, to copy, and jumps to any outcome", async ({ visit }) => {
  const bench = await visit(fragment("100d100", { fractions: true }), {
    permissions: ["clipboard-read", "clipboard-write"],
  });
  const choose = (n: bigint, k: bigint): bigint => (k ? (choose(n - 1n, k - 1n) * n) / k : 1n);
  let ways = 0n; // by inclusion and exclusion
  for (let k = 0n; k < 50n; k++) ways += (-1n) ** k * choose(100n, k) * choose(5049n - 100n * k, 99n);
  const counts = bench.page.getByRole("group", { name: "Counts" }).getByRole("definition");
  await expect(counts).toHaveText([String(ways), String(100n ** 100n)]);
  await expect(counts.last()).toBeInViewport({ ratio: 1 });
  await expect(bench.row("5050").last()).toBeInViewport({ ratio: 1 });
  await bench.button("Copy count at 5050").click();
  expect(await bench.page.evaluate(() => navigator.clipboard.readText())).toBe(String(ways));
  await bench.page.getByLabel("Go to").fill("9,999");
  await expect(bench.row("9999").last()).toBeInViewport();
  await expect(counts.first()).toHaveText("100");
});

test("At least opens where the chances change", async ({ bench }) => {
  await bench.open("100d100", { view: "at-least" });
  await expect(bench.page.getByRole("rowheader", { name: "5050", exact: true })).toBeInViewport();
});

test("a cumulative chart has each roll at every outcome", async ({ bench }) => {
  await bench.open("d6 vs d6 + 10", { view: "at-least" });
  await bench.chart.press("Home");
  await expect(bench.page.locator(".readout b")).toHaveText(["100.00%", "100.00%"]);
  await bench.chart.press("End");
  await expect(bench.page.locator(".readout b")).toHaveText(["0.00%", "16.67%"]);
});

test("no two texts of a picture overlap, in capitals or in Japanese", async ({ bench }) => {
  const names = [
    "WWW MAMMOTH WARHAMMER MOW",
    "両手持ちの大剣による渾身の一撃",
    "MEGA WOMBAT",
    "短剣の素早い連続攻撃",
    "w".repeat(150),
  ];
  await bench.open(names.map((name, place) => `d6 + ${place} as "${name}"`).join(" vs "));
  const { text } = await bench.download("Download this chart as SVG");
  const page = await bench.page.context().newPage();
  await page.setContent(`<body style="margin: 0">${text}`);
  const boxes = await page
    .locator("body > svg > text")
    .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON() as DOMRect));
  await page.close();
  expect(boxes).toHaveLength(names.length);
  expect(
    boxes.filter((a) => a.right > 840 || boxes.some((b) => a !== b && a.y === b.y && a.x <= b.x && b.x < a.right)),
  ).toEqual([]);
});
