import { ENDLESS, expect, fragment, test } from "./workbench.ts";

test("results and colours follow the typing @firefox", async ({ bench }) => {
  await bench.open("");
  await bench.editor.pressSequentially("2d6 + 1 # total");
  await expect(bench.row("8")).toHaveText(["16.67%"]);
  await expect(bench.editor.locator(".token-dice")).toHaveText("d6");
  await expect(bench.editor.locator(".token-comment")).toHaveText("# total");
});

test("an error is underlined in place, with its hint, and the last chart stays", async ({ bench }) => {
  await bench.open("2d6");
  await bench.retype('d6 as "🎲🎲" vs 2d6r1');
  await expect(bench.problem).toContainText("2d6ro1");
  await expect(bench.editor.locator(".cm-lintRange-error")).toHaveText("r1");
  await expect(bench.page.getByText("an earlier version")).toBeVisible();
  await expect(bench.button("Download CSV")).toBeDisabled();
  await bench.retype("2d6ro1");
  await expect(bench.problem).toHaveCount(0);
  await expect(bench.editor.locator(".cm-lintRange-error")).toHaveCount(0);
});

test("notes are shown", async ({ bench }) => {
  await bench.open("5d10>7");
  await expect(bench.page.locator(".note")).toContainText("count(");
});

test("completion offers built-in and own names, and help follows the cursor", async ({ bench }) => {
  await bench.open("longer = d8 + 3\n");
  await bench.editor.press("ControlOrMeta+End");
  await bench.editor.pressSequentially("longe");
  const options = bench.page.getByRole("listbox").getByRole("option");
  await expect(options).toHaveText(["longer", "longest_run(p)"]);
  await options.last().click();
  await expect(bench.page.locator(".call-help")).toContainText("straight");
  await bench.editor.pressSequentially("2d2)");
  await expect(bench.row("2")).toHaveText(["50.00%"]);
  await bench.editor.locator(".token-function").hover();
  await expect(bench.page.locator(".help")).toContainText("longest_run(5d6)");
});

test("a slider moves its number, and the chart with it", async ({ bench }) => {
  await bench.open('# 🎲\nac = 15\nshare = 0.25\nP(d20 >= ac) as "hit"\nshare * 4 as "four"\nd20 + ac');
  const slider = bench.page.getByRole("slider", { name: "ac" });
  await slider.press("ArrowRight");
  await expect(bench.editor).toContainText("ac = 16");
  await expect(bench.row("hit")).toContainText(["1/4"]);
  await bench.page.getByRole("slider", { name: "share" }).fill("0.75");
  await expect(bench.row("four")).toHaveText(["3"]);

  const drawn = await bench.chart.textContent();
  await slider.hover();
  await bench.page.mouse.down();
  await bench.page.mouse.move(0, 0, { steps: 8 });
  await expect(bench.row("hit")).toHaveText(["1"]);
  await expect(bench.chart).not.toHaveText(drawn ?? "");
  await bench.page.mouse.up();
  await expect(bench.editor).toContainText("ac = 0");
});

test("Roll shows a value that its trace adds up to @firefox", async ({ bench }) => {
  await bench.open("3d6");
  await bench.button("Roll").click();
  const roll = bench.page.getByRole("list", { name: "Rolls" });
  const faces = /\((\d), (\d), (\d)\)/.exec(await roll.locator("code").innerText())?.slice(1) ?? [];
  await expect(roll.locator("b")).toHaveText(String(faces.reduce((sum, face) => sum + Number(face), 0)));
});

test("Roll shows a long fraction as a decimal", async ({ bench }) => {
  await bench.open("P(20d6kh1 == 6)\n7 / 2");
  await bench.button("Roll").click();
  const rolls = bench.page.getByRole("list", { name: "Rolls" });
  await expect(rolls.locator("b")).toHaveText([`≈ ${(1 - (5 / 6) ** 20).toFixed(4)}`, "7/2"]);
  await expect(rolls).not.toContainText(String(6 ** 20));
});

test("AnyDice is offered for text that looks like it @firefox", async ({ bench }) => {
  await bench.open("");
  await bench.retype('SIZE: 2\noutput [highest of dSIZE and dSIZE] named "best"');
  await bench.button("Run it as AnyDice").click();
  await expect(bench.row("2")).toHaveText(["75.00%"]);
  await expect(bench.editor.locator(".token-keyword")).toHaveText(["output", "named"]);
  await bench.page.getByRole("slider", { name: "SIZE" }).fill("4");
  await expect(bench.row("4")).toHaveText(["43.75%"]);
  await bench.retype("4d6kh3");
  await bench.button("Run it as diceql").click();
  await expect(bench.row("18")).toHaveText(["1.62%"]);
});

test("the gallery and the reference open programs", async ({ bench }) => {
  await bench.tab("Examples");
  await bench.button(/^Craps/).click();
  await expect(bench.results).toContainText("244/495");
  await bench.tab("Reference");
  await bench.button("Operators").click();
  await expect(bench.page.getByRole("heading", { name: "Operators" })).toBeInViewport();
  const sample = await bench.page.locator(".sample code").first().innerText();
  await bench.button("Try it").click();
  await expect(bench.editor).toContainText(sample.split("\n")[0] ?? "no sample");
  await expect(bench.chart).toBeVisible();
});

test("a command in the reference opens as a program, with the files that it reads", async ({ bench }) => {
  await bench.tab("Reference");
  await bench.button(/^Tutorial/).click();
  const sample = bench.page.locator(".sample", { hasText: "P(duel(20, 24).won)" });
  await expect(sample).not.toContainText("$ diceql");
  const [chance = "no chance"] = /[\d.]+%/.exec(await sample.locator("samp").innerText()) ?? [];
  await sample.getByRole("button", { name: "Try it" }).click();
  await expect(bench.results).toContainText(chance);
  await bench.tab("Reference");
  await expect(sample).toBeInViewport();
});

test("a link shows its results, whichever panel was open", async ({ bench }) => {
  await bench.tab("Drafts");
  await bench.follow("d4");
  await expect(bench.row("4")).toHaveText(["25.00%"]);
});

test("Enter after a parameter or a loop's name starts a line", async ({ bench }) => {
  for (const line of ["def f(hi, lo) = hi - lo", "for me in 1..2: me", "let (su, co) = (1, 2) in co"]) {
    await bench.open("");
    await bench.editor.pressSequentially(line, { delay: 20 });
    await bench.page.waitForTimeout(600); // for a completion to be offered, if one is
    await bench.editor.press("Enter");
    await expect(bench.editor.locator(".cm-line")).toHaveText([line, ""]);
  }
});

test("errors, notes and rolls of an earlier text say so", async ({ bench }) => {
  for (const [text, mark] of [
    ["1 / 0", "Before your last edit"],
    ["5d10>7", "Rolled before your last edit"],
  ] as const) {
    await bench.open(text);
    await bench.button("Roll").click();
    await expect(bench.page.locator(".rolls")).not.toBeEmpty();
    await bench.retype(ENDLESS);
    await expect(bench.page.locator(".rolls")).toContainText(mark);
    await expect(bench.page.locator(".messages")).toContainText("Before your last edit");
    await expect(bench.page.locator(".message.error, .cm-lintRange-error")).toHaveCount(0);
  }
});

test("help that comes after the pointer has left isn't shown", async ({ visit }) => {
  const bench = await visit(fragment("mean(d6)"));
  await expect(bench.editor.locator(".token-function")).toBeVisible();
  const asked = await bench.page.workers()[0]?.evaluateHandle(() => {
    const answer = self.onmessage?.bind(self);
    const late = new Promise<() => void>((held) => (self.onmessage = (event) => held(() => void answer?.(event))));
    return { late };
  });
  await bench.editor.locator(".token-function").hover();
  await asked?.evaluate(({ late }) => late.then(() => true));
  await bench.page.mouse.move(900, 700);
  await asked?.evaluate(async ({ late }) => (await late)());
  await bench.page.waitForTimeout(600);
  await expect(bench.page.locator(".help")).toHaveCount(0);
});

test("an error shows beside the offer of AnyDice, and a spelling in its hint applies on a click", async ({ bench }) => {
  await bench.open("AC: 15\nd20 >= AC");
  await expect(bench.button("Run it as AnyDice")).toBeVisible();
  await expect(bench.problem).not.toContainText("--dialect");
  await bench.button("=").click();
  await expect(bench.row("true")).toHaveText(["30.00%"]);
  await bench.open('d2 as "🎲" vs 2d6r1 + 1');
  await bench.button("2d6rr1").click();
  await expect(bench.editor).toHaveText('d2 as "🎲" vs 2d6rr1 + 1');
});

test("a slider stays in its place when an error appears, and keeps its range through a reload", async ({ visit }) => {
  const bench = await visit();
  await bench.retype("mine");
  await bench.open("n = -3\nd6 / n");
  const slider = bench.page.getByRole("slider", { name: "n" });
  const box = await slider.boundingBox();
  await slider.fill("0");
  await expect(bench.problem).toBeInViewport();
  expect(await slider.boundingBox()).toEqual(box);
  await slider.fill("4");
  await bench.page.reload();
  await expect(slider).toHaveValue("4");
  await expect(slider).toHaveAttribute("min", "-10");
});

test("the reference doesn't speak of the terminal, and its samples bring their files", async ({ bench }) => {
  await bench.tab("Reference");
  const pages = bench.page.locator(".reference nav button:not(.sub)");
  await expect(pages.first()).toBeVisible();
  for (const button of await pages.all()) {
    await button.click();
    await expect(bench.page.locator(".prose h2")).toHaveText(await button.innerText());
    expect
      .soft(await bench.page.locator(".prose").innerText())
      .not.toMatch(/.*(\$ diceql|\s--[a-z]|>>>|REPL|[Tt]he command|terminal|LimitError|error_bound|examples\/).*/);
  }
  await bench.button("Files").click();
  await bench.button("Try it").click();
  await expect(bench.results).toContainText("15");
  await bench.tab("Reference");
  await pages.first().click();
});
