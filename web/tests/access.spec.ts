import type { Locator, Page } from "@playwright/test";
import axe from "axe-core";
import { type Workbench, expect, fragment, test } from "./workbench.ts";

const BUSY =
  'ac = 15\n3d6 vs d6! # rolls\n5d10>7\nP(d20 >= ac) as "hit"\nexpect(ac > 20)\nexpect(ac > 2)\n(d4, d4)\n20d20 + ac';
const WHOLE = { fractions: true, files: [{ name: "a-sheet-with-quite-a-long-name.csv", text: "a,b\n1,2" }] };

async function inEachPanel(bench: Workbench, check: (name: string) => Promise<void>) {
  for (const name of ["Sensitivity", "Explain", "Find dice", "Examples", "Reference", "Drafts", "Results"]) {
    await bench.tab(name);
    await expect(
      bench.page.locator("#panel :is(.plot svg, .explanation, .gallery, .prose h2, .drafts)").first(),
    ).toBeAttached();
    await check(name);
  }
}

async function violations(page: Page) {
  await page.evaluate(axe.source);
  const found = await page.evaluate(() => (window as unknown as { axe: typeof axe }).axe.run());
  return found.violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 200)}`));
}

for (const colorScheme of ["dark", "light"] as const) {
  test(`every panel passes axe's checks for screen readers and contrast, in ${colorScheme}`, async ({ bench }) => {
    await bench.page.emulateMedia({ colorScheme });
    await expect(bench.page.locator("html")).toHaveAttribute("data-theme", colorScheme);
    await bench.open(BUSY, WHOLE);
    await bench.button("Roll").click();
    await inEachPanel(bench, async (name) => expect.soft(await violations(bench.page), name).toEqual([]));
    await bench.open("2d6r1");
    expect(await violations(bench.page)).toEqual([]);
  });
}

test("the keyboard alone reaches everything", async ({ bench }) => {
  const { page } = bench;
  const tabTo = async (target: Locator, key = "Tab") => {
    for (
      let presses = 0;
      presses < 40 && !(await target.evaluate((each) => each === document.activeElement));
      presses++
    ) {
      await page.keyboard.press(key);
    }
    await expect(target).toBeFocused();
  };
  await bench.open("");
  await tabTo(bench.editor, "Shift+Tab");
  await page.keyboard.type("n = 1\nn d6");
  await tabTo(page.getByRole("slider"));
  await page.keyboard.press("ArrowRight");
  await tabTo(page.getByRole("radio", { name: "Exactly" }));
  await page.keyboard.press("ArrowRight");
  await expect(bench.row("3")).toHaveText(["97.22%"]);
  await tabTo(bench.chart);
  await page.keyboard.press("End");
  await page.keyboard.press("ArrowLeft");
  await expect(bench.chart.locator("[aria-live]")).toHaveText(/11.*8.33%/);
  await tabTo(page.getByRole("tab", { name: "Results" }), "Shift+Tab");
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press("ArrowLeft");
  await tabTo(bench.button(/^Apocalypse World/));
  await page.keyboard.press("Enter");
  await expect(bench.editor).toContainText("Apocalypse World");
});

test("on a phone nothing overflows, a tap reads the chart, and the chosen theme is kept", async ({ visit }) => {
  const bench = await visit(fragment(BUSY, WHOLE), {
    viewport: { width: 320, height: 740 },
    isMobile: true,
    hasTouch: true,
  });
  await bench.chart.locator("svg").tap();
  await expect(bench.page.locator(".readout")).toBeInViewport({ ratio: 1 });
  await inEachPanel(bench, async (name) => {
    expect(await bench.page.evaluate(() => document.documentElement.scrollWidth), name).toBe(320);
  });
  await bench.button("Dark theme").tap();
  await bench.page.reload();
  await expect(bench.page.locator("html")).toHaveAttribute("data-theme", "dark");
});

test("at 320 px a long count is whole, and a table that scrolls sideways fades at its edge", async ({ visit }) => {
  const bench = await visit("", { viewport: { width: 320, height: 700 } });
  const rows = bench.page.locator(".tables .rows");
  await bench.open("100d100", { fractions: true });
  await expect(rows).toContainText("10^197");
  await expect(rows).toHaveCSS("mask-image", "none");
  await bench.open("100d100 vs 90d110", { fractions: true });
  await expect(rows).toHaveCSS("mask-image", /gradient/);
});
