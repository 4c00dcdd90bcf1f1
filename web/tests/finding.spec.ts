import { ENDLESS, expect, test } from "./workbench.ts";

test("it finds dice like a result, and adds them to the program @firefox", async ({ bench }) => {
  await bench.open("d20\nd{3: 1, 4: 2, 5: 3, 6: 4, 7: 3, 8: 2, 9: 1}");
  await bench.tab("Find dice");
  await bench.page.getByLabel("Find dice like").selectOption({ index: 1 });
  await expect(bench.row("2d4 + 1").first()).toHaveText("0");
  await bench.page.getByLabel("using").fill("no such die");
  await bench.button("Search").click();
  await expect(bench.problem).toBeVisible();
  await bench.page.getByLabel("using").fill("");
  await bench.button("Search").click();
  await bench.button("Add 2d4 + 1 to the program").click();
  await expect(bench.page.getByRole("figure")).toHaveCount(3);
});

for (const target of ["d100", "d200", "5d100", "let p = 6d6 in 100 * count(p, 1) + 50 * count(p, 5)"]) {
  test(`${target} is on one chart with its matches`, async ({ bench }) => {
    await bench.open(target);
    await bench.tab("Find dice");
    await expect(bench.page.getByRole("group", { name: "Closest dice" })).toBeVisible();
    await expect(bench.page.getByRole("figure")).toHaveCount(1);
    await expect(bench.chart.locator("[aria-label=line]")).toHaveCount(4);
  });
}

test("the best match is on top, a series can be hidden, and one with a minus can be added", async ({ bench }) => {
  await bench.open("0 - d6");
  await bench.tab("Find dice");
  const [keys, lines] = [
    bench.page.getByRole("list", { name: "Legend" }).getByRole("button"),
    bench.chart.locator("[aria-label=line]"),
  ];
  await expect(keys.nth(1)).toHaveText("-d6");
  await expect(lines.last()).toHaveCSS(
    "stroke",
    await keys
      .nth(1)
      .locator("i")
      .evaluate((key) => key.style.color),
  );
  await keys.nth(2).click();
  await expect(lines).toHaveCount(3);
  await bench.button("Add -d6 to the program").click();
  await expect(bench.page.getByRole("figure")).toHaveCount(2);
});

test("the target stays the one that was chosen, and an empty panel says why", async ({ bench }) => {
  const [panel, choice] = [
    bench.page.getByRole("tabpanel"),
    bench.page.getByLabel("Find dice like").locator(":checked"),
  ];
  await bench.open("d4\n2d6");
  await bench.tab("Find dice");
  await bench.page.getByLabel("Find dice like").selectOption("2d6");
  await bench.retype("d8\nd4\n2d6");
  await bench.tab("Results");
  await expect(bench.page.getByRole("figure")).toHaveCount(3);
  await bench.tab("Find dice");
  await expect(choice).toHaveText("2d6");
  await bench.retype("d8\nd4");
  await expect(panel).toContainText("no longer has the result “2d6”");
  await bench.retype("2d6 +");
  await expect(panel).toContainText("The program has an error");
  await bench.retype(ENDLESS);
  await bench.button("Stop").click();
  await expect(panel).toContainText("The program was stopped");

  await bench.retype("2d6");
  await bench.page.getByLabel("using").fill("d100, d99, d98, d97, d96, d95");
  await bench.button("Search").click();
  await bench.button("Stop").click();
  await expect(panel).toContainText("This was stopped");
  await bench.page.getByLabel("using").fill("");
});
