import { ENDLESS, expect, fragment, test } from "./workbench.ts";

const NEEDS_FLINT = '7^100000 % 10 as "last digit"';

test("a first visit shows a chart, loads wheels only when needed, and asks no other host", async ({ visit, site }) => {
  const bench = await visit();
  const wheels = () => site.requests.flatMap((path) => /(flint|numpy).*whl/.exec(path)?.[1] ?? []);
  await expect(bench.chart.locator("[aria-label=line] path")).toHaveCount(3);
  await bench.open("3d6 vs d20");
  expect(wheels()).toEqual([]);
  await bench.open(NEEDS_FLINT);
  expect(wheels()).toEqual(["flint"]);

  const [worker] = bench.page.workers();
  const asked = () => performance.getEntriesByType("resource").map(({ name }) => name);
  const addresses = [...(await bench.page.evaluate(asked)), ...((await worker?.evaluate(asked)) ?? [])];
  expect(addresses.join()).toContain(".wasm");
  expect(new Set(addresses.map((address) => new URL(address).origin))).toEqual(new Set([new URL(site.url).origin]));
});

test("the editor works while the engine loads, and failed downloads can be tried again", async ({ visit, site }) => {
  site.refused = /\.wasm$/;
  const bench = await visit();
  await expect(bench.button("Try again")).toBeVisible();
  site.refused = /flint/;
  await bench.button("Try again").click();
  await expect(bench.page.getByRole("progressbar", { name: "Loading the engine" })).toBeVisible();
  await bench.retype(NEEDS_FLINT);
  await expect(bench.problem).toContainText("flint, which couldn't be downloaded");
  site.refused = null;
  await bench.button("Run again").click();
  await expect(bench.row("last digit")).toHaveText(["1"]);
});

test("long work shows its progress, and gives way to Stop and to typing", async ({ bench }) => {
  await bench.open("d6");
  const [worker] = bench.page.workers();
  await bench.follow(ENDLESS);
  await expect(bench.page.getByText(/Working, ([4-9]|\d\d) s/)).toBeVisible();
  await bench.button("Stop").click();
  await expect(bench.page.locator(".status")).toHaveAttribute("data-state", "idle");
  await bench.button("Run again").click();
  await expect(bench.button("Stop")).toBeVisible();
  await bench.retype("d4");
  await expect(bench.row("4")).toHaveText(["25.00%"]);
  expect(bench.page.workers()[0] === worker, "the worker stopped by itself").toBe(true);
});

test("a worker that dies or hangs is replaced, and no text is lost", async ({ bench }) => {
  await bench.open("d6");
  await bench.retype("d5");
  await expect(bench.row("5")).toHaveText(["20.00%"]);
  await bench.page.workers()[0]?.evaluate(() => void setTimeout(() => self.close()));
  await expect(bench.page.getByRole("progressbar", { name: "Loading the engine" })).toBeVisible();
  await bench.page.getByRole("radio", { name: "At least" }).check();
  await expect(bench.row("2")).toHaveText(["80.00%"]);

  await bench.page
    .workers()
    .at(-1)
    ?.evaluate(() => (self.onmessage = null));
  await bench.page.getByRole("radio", { name: "At most" }).check();
  await bench.button("Stop").click();
  await bench.button("Run again").click();
  await expect(bench.row("5")).toHaveText(["100.00%"]);
  await expect(bench.editor).toHaveText("d5");
});

test("a link runs under the usual limits, whatever came before it", async ({ bench }) => {
  await bench.open("output d10000000 * d1000000000", { dialect: "anydice" });
  await expect(bench.problem).toContainText("1,024 MB");
  await bench.button(/^Allow 30 minutes/).click();
  await expect(bench.problem).toContainText("3,072 MB");
  await bench.open("output d10000000 * d1000000001", { dialect: "anydice" });
  await expect(bench.problem).toContainText("1,024 MB");
});

test("after one visit it works offline, flint, numpy and the reference included @firefox", async ({ visit, site }) => {
  const bench = await visit("", { serviceWorkers: "allow" });
  await expect(bench.page.getByText("Ready for offline use")).toBeVisible();
  site.close();
  await bench.page.context().setOffline(true);
  await bench.page.goto(`${site.url}?from=forum${fragment(`${NEEDS_FLINT}\n3d6`)}`);
  await expect(bench.row("last digit")).toHaveText(["1"]);
  await bench.tab("Find dice");
  await expect(bench.row("3d6").first()).toHaveText("0");
  await bench.tab("Reference");
  await expect(bench.page.getByRole("heading", { name: "The language" })).toBeVisible();
});

test("a wheel that is first needed late in a run doesn't start it again", async ({ visit }) => {
  const bench = await visit(fragment("d6"));
  await expect(bench.row("6")).toHaveText(["16.67%"]);
  // The worker's next reading of the clock is the start of a call, which so seems long ago.
  await bench.page.workers()[0]?.evaluate(() => {
    const answer = self.onmessage?.bind(self);
    self.onmessage = (event) => {
      performance.now = () => (Reflect.deleteProperty(performance, "now"), -Infinity);
      answer?.(event);
    };
  });
  const states = await bench.page.locator(".status").evaluateHandle((element) => {
    const seen: unknown[] = [];
    new MutationObserver(() => seen.push(element.dataset.state)).observe(element, { attributes: true });
    return seen;
  });
  await bench.open(NEEDS_FLINT);
  await expect(bench.row("last digit")).toHaveText(["1"]);
  expect(await states.jsonValue()).not.toContain("loading");
});

test("typing while flint starts doesn't cost the worker", async ({ visit }) => {
  const bench = await visit(fragment("d6"));
  await expect(bench.row("6")).toHaveText(["16.67%"]);
  const [worker] = bench.page.workers();
  // As on a slow phone, the import outlasts the grace of a stopped run.
  await worker?.evaluate(() => {
    const post = self.postMessage.bind(self);
    self.postMessage = (message: { kind: string }) => {
      post(message);
      for (const end = Date.now() + 4000; message.kind === "importing" && Date.now() < end;);
    };
  });
  await bench.retype(NEEDS_FLINT);
  await bench.page.getByText(/Starting flint, \d+ s/).waitFor();
  await bench.retype("d4");
  await expect(bench.row("4")).toHaveText(["25.00%"]);
  expect(bench.page.workers()[0] === worker, "the worker is the same").toBe(true);
});

test("after Stop, a view starts nothing, and Roll shows its work", async ({ bench }) => {
  await bench.follow(ENDLESS);
  await bench.button("Stop").click();
  await bench.page.getByRole("radio", { name: "At most" }).check();
  await bench.page.waitForTimeout(1000);
  await expect(bench.page.locator(".status")).toHaveAttribute("data-state", "idle");
  await bench.follow(
    `sum(map(1..300, a -> sum(map(1..300, b -> mean(let x = d(a + 200), y = d(b + 200) in x * y % 7)))))`,
  );
  await bench.button("Stop").click();
  await bench.button("Roll").click();
  await expect(bench.page.getByText(/Working, \d+ s/)).toBeVisible();
  await bench.button("Stop").click();
  await expect(bench.button("Run again")).toBeVisible();
});

test("higher limits are offered only where they could help", async ({ bench }) => {
  for (const text of ["999999999d6 * 999999999d6", `${"(".repeat(200)}d6${")".repeat(200)}`]) {
    await bench.open(text);
    await expect(bench.problem).toBeVisible();
    await expect(bench.button(/^Allow/)).toHaveCount(0);
  }
});

test("no part of the page stays missing after one failed request", async ({ visit, site }) => {
  site.refused = /assets\/(?!index|worker)|answers\//;
  const bench = await visit();
  await expect(bench.chart.locator("svg")).toBeVisible();
  await bench.tab("Reference");
  await expect(bench.button("Try again")).toBeVisible();
  site.refused = null;
  await bench.button("Try again").click();
  await expect(bench.page.getByRole("heading", { name: "The language" })).toBeVisible();
});
