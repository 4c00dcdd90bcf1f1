import { randomBytes } from "node:crypto";
import { expect, fragment, test } from "./workbench.ts";

test("a shared link opens the same in another browser @firefox", async ({ bench, visit }) => {
  await bench.open("");
  await bench.retype('output 2d6 named "épée 🎲"');
  await bench.page.getByLabel("Dialect").selectOption("AnyDice");
  await bench.page.getByRole("radio", { name: "At least" }).check();
  await bench.page.getByLabel("Exact fractions").check();
  await bench.button("Share").click();
  const link = await bench.page.getByRole("textbox", { name: "Link" }).inputValue();
  await bench.button("Done").click();
  const other = await visit(new URL(link).hash);
  await expect(other.page.getByRole("heading", { name: "épée 🎲" }).first()).toBeVisible();
  await expect(other.row("7")).toHaveText(["7/12"]);
});

test.describe("without the engine", () => {
  test.beforeEach(({ site }) => {
    site.refused = /\/engine\//;
  });

  test("version 1 of a link and of a draft opens", async ({ visit }) => {
    const bench = await visit(
      "#v1.eJwVyDEKgDAMBdC7_DlOikNvE5IUg6GiDSqIdxff-B6k3YmCSed1GUFQ5zD5S11sDxBOtwsFnEMY9wShHizpW-solaPb-wFCDBfM",
    );
    await expect(bench.editor).toHaveText("4d6kh3");
    await expect(bench.page.getByRole("radio", { name: "At least" })).toBeChecked();
    const draft =
      '{"version":1,"saved":1,"sheet":{"text":"output d8","dialect":"anydice","view":"at-most","fractions":true}}';
    await bench.page.evaluate((json) => {
      localStorage.setItem("diceql.draft.1", json);
      localStorage.setItem("diceql.draft.2", "{damaged");
      history.replaceState(null, "", location.pathname);
    }, draft);
    await bench.page.reload();
    await expect(bench.editor).toHaveText("output d8");
    await expect(bench.page.getByLabel("Dialect")).toHaveValue("anydice");
    await expect(bench.page.getByRole("radio", { name: "At most" })).toBeChecked();
    await expect(bench.page.getByLabel("Exact fractions")).toBeChecked();
    await bench.retype("output d10");
    await bench.tab("Drafts");
    await bench.button("Delete output d8").click();
    await bench.button("Restore output d8").click();
    expect(await bench.page.evaluate(() => Object.fromEntries(Object.entries(localStorage)))).toMatchObject({
      "diceql.draft.1": draft,
      "diceql.draft.2": "{damaged",
    });
  });

  test("a draft survives a reload, someone's link, and edits to that link", async ({ visit }) => {
    const bench = await visit();
    await bench.retype("mine = 1");
    await bench.page.reload();
    await expect(bench.editor).toHaveText("mine = 1");
    await bench.follow("theirs = 2");
    await bench.button("Back to your draft").click();
    await expect(bench.editor).toHaveText("mine = 1");
    await bench.page.goBack();
    await expect(bench.editor).toHaveText("theirs = 2");
    await bench.retype("theirs = 3");
    await expect(bench.page).toHaveURL(/\/$/);
    await bench.page.reload();
    await expect(bench.editor).toHaveText("theirs = 3");
    await bench.tab("Drafts");
    await bench.button("Delete mine = 1").click();
    await expect(bench.button(/^mine = 1/)).toBeDisabled();
    await bench.button("Restore mine = 1").click();
    await bench.button(/^mine = 1/).click();
    await expect(bench.editor).toHaveText("mine = 1");
  });

  test("a damaged, oversized or newer link gets a message, and the draft stays", async ({ visit, site }) => {
    const bench = await visit();
    await bench.retype("mine");
    const whole = fragment("3d6 vs d20");
    for (const [hash, message] of [
      [whole.slice(0, -4), "damaged"],
      [`${whole.slice(0, 20)}${whole[20] === "A" ? "B" : "A"}${whole.slice(21)}`, "damaged"],
      ["#%E0", "damaged"],
      [fragment("d6", { view: "sideways" as never }), "damaged"],
      [whole.replace("v1", "v3"), "newer"],
      [fragment(" ".repeat(20e6)), "more than the workbench accepts"],
      [fragment(randomBytes(60_000).toString("hex")), "more than the workbench accepts"],
    ] as const) {
      await bench.page.goto(site.url + hash);
      await expect(bench.notice).toContainText(message);
      await expect(bench.editor).toHaveText("mine");
      await bench.page.reload();
      await expect(bench.editor).toHaveText("mine");
      await expect(bench.notice).toBeEmpty();
    }
    await bench.page.goto(`${site.url}${whole.slice(0, 30)}%0A${whole.slice(30)}).`);
    await expect(bench.editor).toHaveText("3d6 vs d20");
  });

  test("files open as people save them, and save again", async ({ visit }) => {
    const bench = await visit();
    const open = async (name: string, buffer: Buffer) => {
      const [chooser] = await Promise.all([bench.page.waitForEvent("filechooser"), bench.button("Open").click()]);
      await chooser.setFiles({ name, mimeType: "text/plain", buffer });
    };
    for (const encoding of ["utf8", "utf16le"] as const) {
      await open("a.dice", Buffer.from(`\ufeff# Épée\r\n2d6 # ${encoding}\r\n`, encoding));
      await expect(bench.editor).toContainText(encoding);
      expect((await bench.download("Save")).text).toBe(`# Épée\n2d6 # ${encoding}\n`);
    }
    await open("b.anydice", Buffer.from("output d6"));
    await expect(bench.page.getByLabel("Dialect")).toHaveValue("anydice");
    expect((await bench.download("Save")).name).toBe("output-d6.anydice");
    await open("c.dice", Buffer.from("# Épée", "latin1"));
    await expect(bench.notice).toContainText("c.dice isn't plain text in UTF-8");
    await expect(bench.editor).toHaveText("output d6");
  });
});
