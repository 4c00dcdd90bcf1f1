import { Workbench, expect, test } from "./workbench.ts";

const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

test.beforeEach(({ site }) => {
  site.refused = /\/engine\//;
});

async function anotherTab({ page }: Workbench, url: string) {
  const bench = new Workbench(await page.context().newPage());
  await bench.page.goto(url);
  await expect(bench.editor).toBeVisible();
  return bench;
}

async function expectDrafts(bench: Workbench, titles: string[]) {
  await bench.tab("Drafts");
  await expect(bench.page.locator(".drafts li:not(.deleted) strong")).toHaveText(titles);
}

async function write(bench: Workbench, ...programs: string[]) {
  for (const text of programs) {
    await bench.button("New").click();
    await bench.retype(text);
  }
}

const fillStorage = ({ page }: Workbench) =>
  page.evaluate(() => {
    for (let size = 2 ** 23, key = 0; size >= 1; size /= 2) {
      try {
        localStorage.setItem(String(key++), "x".repeat(size));
      } catch {
        // A smaller piece may still fit.
      }
    }
  });

for (const typist of ["first", "second"] as const) {
  test(`typing over a program in the ${typist} of two tabs leaves it in the other`, async ({ visit, site }) => {
    const first = await visit();
    await first.retype("mine");
    const second = await anotherTab(first, site.url);
    const [typing, other] = typist === "first" ? [first, second] : [second, first];
    await typing.retype("d100");
    await expectDrafts(other, ["d100", "mine"]);
    await other.page.reload();
    await expect(other.editor).toHaveText("mine");
    await other.retype("d4");
    await typing.page.reload();
    await expect(typing.editor).toHaveText("d100");
  });
}

test("a closed tab's program outlasts typing over it, and neither a view nor a reload copies a draft", async ({
  visit,
  site,
}) => {
  const first = await visit();
  await first.retype("mine");
  await first.page.close();
  const second = await anotherTab(first, site.url);
  await second.page.getByRole("radio", { name: "At least" }).check();
  await second.retype("d10");
  await second.page.reload();
  await second.retype("d100");
  await expectDrafts(second, ["d100", "mine"]);
});

test("a tab that starts with a copy of another's session doesn't write over its program", async ({ visit }) => {
  const first = await visit();
  await first.retype("mine");
  await first.page.reload();
  await expect(first.editor).toHaveText("mine");
  const [copy] = await Promise.all([
    first.page.waitForEvent("popup"),
    first.page.evaluate(() => void window.open(location.href)),
  ]);
  await new Workbench(copy).retype("d100");
  await expectDrafts(first, ["d100", "mine"]);
});

test("two taps on Delete take one draft, and Restore is in sight", async ({ visit }) => {
  const bench = await visit("", PHONE);
  const titles = Array.from({ length: 12 }, (_, index) => `d${index + 1}`);
  await write(bench, ...titles);
  await bench.tab("Drafts");
  await bench.button("Delete d2").scrollIntoViewIfNeeded();
  const box = await bench.button("Delete d2").boundingBox();
  const { x = 0, y = 0, width = 0, height = 0 } = box ?? {};
  for (let taps = 0; taps < 2; taps++) await bench.page.touchscreen.tap(x + width / 2, y + height / 2);
  await expect(bench.button("Restore d2")).toBeInViewport();
  expect(await bench.button("Delete d2").boundingBox()).toEqual(box);
  await expectDrafts(bench, titles.filter((title) => title !== "d2").reverse());
});

test("deleted drafts can all be restored after a reload, and none opens unasked", async ({ visit }) => {
  const bench = await visit();
  await write(bench, "one", "two", "three");
  await bench.tab("Drafts");
  await bench.button("Delete two").click();
  await bench.button("Delete three").click();
  await bench.page.reload();
  await expect(bench.editor).toHaveText("one");
  await expectDrafts(bench, ["one"]);
  await bench.button("Restore two").dblclick();
  await expectDrafts(bench, ["one", "two"]);
  await bench.button("Restore three").click();
  await bench.page.reload();
  await expectDrafts(bench, ["three", "two", "one"]);
});

test("typing on after deleting the open draft leaves the deleted one as it was", async ({ visit }) => {
  const bench = await visit();
  await bench.retype("before");
  await bench.tab("Drafts");
  await bench.button("Delete before").click();
  await bench.retype("after");
  await bench.button("Restore before").click();
  await expectDrafts(bench, ["after", "before"]);
});

test("full storage is reported, and deleted drafts give way only as far as that helps", async ({ visit }) => {
  const bench = await visit();
  await write(bench, `old\n${"#".repeat(500)}`, `newer\n${"#".repeat(500)}`, "mine");
  await fillStorage(bench);
  await bench.tab("Drafts");
  await bench.button("Delete old").click();
  await bench.button("Delete newer").click();
  await bench.retype(`huge\n${"#".repeat(5000)}`);
  await expect(bench.notice).toContainText("isn't keeping drafts");
  await expect(bench.page.locator(".deleted strong")).toHaveText(["newer", "old"]);
  await bench.retype(`fits\n${"#".repeat(300)}`);
  await expect(bench.page.locator(".deleted strong")).toHaveText(["newer"]);
  await expectDrafts(bench, ["fits"]);
});

test("a draft that doesn't fit stays in Drafts, guards the tab, and is stored once there is room", async ({
  visit,
}) => {
  const bench = await visit();
  const isGuarded = () => bench.page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
  await write(bench, `old\n${"#".repeat(900)}`);
  await fillStorage(bench);
  await write(bench, `first\n${"#".repeat(300)}`, "second");
  await expect(bench.notice).toContainText("isn't keeping drafts");
  await expectDrafts(bench, ["second", "first", "old"]);
  expect(await isGuarded()).toBe(true);
  await bench.button("Delete old").click();
  await expect(bench.notice).toBeEmpty();
  expect(await isGuarded()).toBe(false);
  await bench.page.reload();
  await expectDrafts(bench, ["second", "first"]);
});

test("a program that one edit wipes out can be restored, and a smaller cut leaves no copy", async ({ visit }) => {
  const bench = await visit();
  await write(bench, `mine\n${"# more\n".repeat(20)}d6`);
  await bench.page.keyboard.press("Backspace");
  await bench.editor.press("ControlOrMeta+a");
  await bench.page.keyboard.press("Delete");
  await bench.page.reload();
  await bench.tab("Drafts");
  await expect(bench.page.locator(".deleted strong")).toHaveText(["mine"]);
  await bench.button("Restore mine").click();
  await expectDrafts(bench, ["mine"]);
});

test("a blank draft is never offered in place of a program", async ({ visit, site }) => {
  const bench = await visit();
  await write(bench, "mine", " \n");
  await bench.button("New").click();
  await bench.page.reload();
  await expect(bench.editor).toContainText("Type a roll");
  await expect((await anotherTab(bench, site.url)).editor).toHaveText("mine");
  await bench.follow("theirs");
  await bench.button("Back to your draft").click();
  await expect(bench.editor).toHaveText("mine");
  await expectDrafts(bench, ["mine"]);
});

test("drafts with one title show a line in which they differ", async ({ visit }) => {
  const bench = await visit();
  await write(bench, "# Attack\nd20\nac = 12", "# Attack\nd20\nac = 15", "# Attack\nd20");
  await bench.tab("Drafts");
  await expect(bench.page.locator(".drafts code")).toHaveText(["2 lines", "ac = 15", "ac = 12"]);
});
