import { type Workbench, expect, fragment, test } from "./workbench.ts";

const PAST_GRACE_MS = 3000; // by now the page has replaced a worker whose call it stopped

/** Make the next file take until the returned function is called, as a large one would. */
async function holdNextFile({ page }: Workbench) {
  const held = await page.workers()[0]?.evaluateHandle(() => {
    const answer = self.onmessage?.bind(self);
    const events: MessageEvent[] = [];
    self.onmessage = (event: MessageEvent<{ method: string }>) => {
      if (event.data.method === "export" && !events.length) events.push(event);
      else answer?.(event);
    };
    return { release: () => events.forEach((event) => void answer?.(event)) };
  });
  return () => held?.evaluate(({ release }) => release());
}

test("every file asked for arrives, whatever is typed or opened while it is made", async ({ visit }) => {
  const bench = await visit(fragment("# First\nd6"));
  await expect(bench.row("6")).toHaveText(["16.67%"]);
  const names: string[] = [];
  bench.page.on("download", (file) => names.push(file.suggestedFilename()));
  const release = await holdNextFile(bench);
  for (const format of ["CSV", "JSON", "CSV"]) await bench.button(`Download ${format}`).click();
  await bench.retype("d8");
  await bench.page.getByLabel("Dialect").selectOption("AnyDice");
  await bench.follow("d4");
  await bench.page.waitForTimeout(PAST_GRACE_MS);
  const [file] = await Promise.all([bench.page.waitForEvent("download"), release()]);
  expect(String((await (await file.createReadStream()).toArray())[0])).toContain(",6,1,0.1666");
  await expect.poll(() => names).toEqual(["first.csv", "first.json", "first.csv"]);
  await expect(bench.row("4")).toHaveText(["25.00%"]);
});

test("Stop ends a download, and says so", async ({ visit }) => {
  const bench = await visit(fragment("d6"));
  await expect(bench.row("6")).toHaveText(["16.67%"]);
  await holdNextFile(bench);
  await bench.button("Download CSV").click();
  await bench.button("Stop").click();
  await expect(bench.notice).toContainText("The CSV download was stopped.");
});
