import { deflateSync } from "node:zlib";
import { strFromU8, unzipSync, zipSync } from "fflate";
import { examples } from "../scripts/examples.js";
import { type Workbench, expect, test } from "./workbench.ts";

const RULES = {
  name: "rules.dice",
  text: 'foes = load("foes.csv")\nhero = (hp: 10, bonus: 2)\ndef hit(f) = d20 + hero.bonus >= f.ac\n',
};
const FOES = { name: "foes.csv", text: "Name,AC\nOrc,13\nÉlf,18\n" };
const MAIN = 'use "rules.dice"\nfor f in foes: P(hit(f))\n';

async function drop({ page }: Workbench, ...files: { name: string; text: string }[]) {
  const dataTransfer = await page.evaluateHandle((files) => {
    const transfer = new DataTransfer();
    for (const { name, text } of files) transfer.items.add(new File([text], name));
    return transfer;
  }, files);
  await page.dispatchEvent("body", "drop", { dataTransfer });
}

async function choose(bench: Workbench, name: string, buffer: Uint8Array) {
  const [chooser] = await Promise.all([bench.page.waitForEvent("filechooser"), bench.button("Open").click()]);
  await chooser.setFiles({ name, mimeType: "application/octet-stream", buffer: Buffer.from(buffer) });
}

const fileNames = ({ page }: Workbench) => page.getByRole("group", { name: "Files" }).locator("button:not(.add)");
const orc = ({ results }: Workbench) => results.getByRole("row", { name: "Orc" }).getByRole("cell");

test("dropped files are a project, which a reload, a link and a download all keep", async ({ visit }) => {
  const bench = await visit();
  await drop(bench, FOES, RULES, { name: "ask.dice", text: MAIN });
  await expect(orc(bench)).toHaveText(["50.00%"]);
  await bench.button("foes.csv").click();
  await expect(bench.page.getByRole("group", { name: "foes.csv" }).getByRole("row")).toHaveText([
    "nameac",
    "Orc13",
    "Élf18",
  ]);
  await bench.button("Edit as text").click();
  await bench.page.getByRole("textbox", { name: "Sheet" }).fill("Name,AC\nOrc,3\nÉlf,18\n");
  await expect(orc(bench)).toHaveText(["100.00%"]);

  await bench.page.reload();
  await expect(fileNames(bench)).toHaveText(["ask.dice", "foes.csv", "rules.dice"]);
  await bench.button("Share").click();
  const { hash } = new URL(await bench.page.getByRole("textbox", { name: "Link" }).inputValue());
  await bench.button("Done").click();
  expect(hash).toMatch(/^#v2\./);
  const other = await visit(hash);
  await expect(orc(other)).toHaveText(["100.00%"]);

  const { bytes } = await bench.download("Save");
  const saved = Object.entries(unzipSync(bytes)).map(([name, content]) => [name, strFromU8(content)]);
  expect(Object.fromEntries(saved)).toEqual({
    "ask.dice": MAIN,
    "rules.dice": RULES.text,
    "foes.csv": "Name,AC\nOrc,3\nÉlf,18\n",
  });
  await other.button("New").click();
  await choose(other, "again.zip", bytes);
  await expect(fileNames(other)).toHaveText(["ask.dice", "foes.csv", "rules.dice"]);
  await expect(orc(other)).toHaveText(["100.00%"]);
});

test("version 2 of a link and of a draft opens", async ({ visit }) => {
  const sheet = {
    text: MAIN,
    dialect: "diceql",
    view: "exactly",
    fractions: false,
    files: [RULES, FOES],
    name: "ask.dice",
  };
  const bench = await visit(`#v2.${deflateSync(JSON.stringify(sheet)).toString("base64url")}`);
  await expect(orc(bench)).toHaveText(["50.00%"]);
  await bench.page.evaluate(
    (json) => {
      localStorage.setItem("diceql.draft.1", json);
      history.replaceState(null, "", location.pathname);
    },
    JSON.stringify({ version: 2, saved: 1, sheet }),
  );
  await bench.page.reload();
  await expect(fileNames(bench)).toHaveText(["ask.dice", "rules.dice", "foes.csv"]);
});

test("cells that are pasted into a program become a sheet", async ({ bench }) => {
  await bench.open("# Foes\n");
  await bench.editor.evaluate((element) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", "Name\tTo Hit\r\nOrc\t+5\r\nRat\t+4\r\n");
    clipboardData.setData("text/html", "<table><tr><td>Name</td></tr></table>");
    element.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  });
  await expect(bench.page.getByRole("columnheader", { name: "to_hit" })).toBeVisible();
  await bench.button("Rename").click();
  await bench.page.getByLabel("File name").fill("../foes.tsv");
  await bench.page.keyboard.press("Enter");
  await expect(bench.page.getByRole("dialog")).toContainText("can't hold");
  await bench.page.getByLabel("File name").fill("foes.tsv");
  await bench.page.keyboard.press("Enter");
  await bench.button("main.dice").click();
  await expect(bench.editor).toHaveText('# Foesrows = load("foes.tsv")');
  await bench.editor.press("ControlOrMeta+End");
  await bench.page.keyboard.insertText('at(rows, 1).to_hit as "bonus"');
  await expect(bench.row("bonus")).toHaveText(["5"]);
});

test("cells in plain text become a sheet, and a program that tabs line up stays one", async ({ bench }) => {
  const paste = (text: string) =>
    bench.editor.evaluate((element, pasted) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", pasted);
      element.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
    }, text);
  await bench.open("");
  for (const program of ["a\t= 1\nb\t= 2\n", "d6\tvs d8\nd4\tvs d6\n", "d6\t# one\nd8\t# two\n"]) await paste(program);
  await expect(fileNames(bench)).toHaveText(["main.dice"]);
  await expect(bench.editor).toContainText("# two");
  await paste("Name\tDamage (avg)\nOrc\t15\nRat\t7");
  await expect(bench.page.getByRole("columnheader", { name: "damage_avg" })).toBeVisible();
});

test("a slider reaches a record in another file, and an error there leads to it @firefox", async ({ bench }) => {
  await bench.open(MAIN, { files: [RULES, FOES] });
  await bench.page.getByRole("slider", { name: "hero.bonus" }).fill("7");
  await expect(orc(bench)).toHaveText(["75.00%"]);
  await bench.button("rules.dice").click();
  await expect(bench.editor).toContainText("bonus: 7");
  await bench.editor.press("ControlOrMeta+z");
  await expect(orc(bench)).toHaveText(["50.00%"]);
  await bench.editor.press("ControlOrMeta+End");
  await bench.page.keyboard.insertText("x = 2d6r1");
  await bench.button("main.dice").click();
  await bench.button("rules.dice, line 4").click();
  await expect(bench.editor.locator(".cm-lintRange-error")).toHaveText("r1");
});

test("replacing or removing a file leaves the earlier version in Drafts", async ({ visit }) => {
  const bench = await visit();
  await bench.retype(MAIN);
  await drop(bench, RULES, FOES);
  await expect(orc(bench)).toHaveText(["50.00%"]);
  await drop(bench, { ...FOES, text: "Name,AC\nOrc,22\nRat,2\n" });
  await expect(bench.notice).toContainText("Replaced foes.csv");
  await expect(orc(bench)).toHaveText(["5.00%"]);
  await bench.button("Remove").click();
  await expect(bench.problem).toContainText("no such file");
  await bench.tab("Drafts");
  await expect(bench.page.locator(".drafts li")).toHaveCount(3);
  await bench.button(/Orc,13/).click();
  await expect(orc(bench)).toHaveText(["50.00%"]);
});

test("files that can't be used get a message, and change nothing", async ({ bench }) => {
  await bench.open("d6");
  for (const [name, bytes, message] of [
    ["foes.xlsx", Buffer.from("PK"), "Save it as CSV"],
    ["broken.zip", Buffer.from("PK no"), "damaged"],
    ["photos.zip", zipSync({ "a.png": new Uint8Array(1) }), "has no .dice"],
    ["huge.zip", zipSync({ "a.csv": new Uint8Array(25e6) }), "too large"],
    ["foes.csv", Buffer.from("Name\nÉlf", "latin1"), "isn't plain text"],
  ] as const) {
    await choose(bench, name, bytes);
    await expect(bench.notice).toContainText(message);
    await expect(fileNames(bench)).toHaveText(["main.dice"]);
  }
  await bench.button("Dismiss").click();
});

test("each example has its results, under titles of their own, with no engine", async ({ visit, site }) => {
  site.refused = /\/engine\//;
  const bench = await visit();
  await expect(bench.chart.locator("svg")).toBeVisible();
  expect(examples().filter(({ project }) => project.files.length)).toHaveLength(3);
  for (const [place, { file }] of examples().entries()) {
    await bench.tab("Examples");
    await bench.page.locator(".gallery button").nth(place).click();
    await expect(bench.results, file).toHaveAttribute("data-current", "true");
    await expect(bench.results.locator("h3, th").filter({ hasText: /\w\(|^let / }), file).toHaveCount(0);
    if (file === "pig.dice") await expect(bench.row("first player wins")).toContainText(["53.06%"]);
    if (file === "pig-alone.dice") await expect(bench.results.getByText("12.545")).toBeInViewport();
    if (file === "encounter") await expect(bench.results).toContainText("1 of 1 as expected");
  }
});

test("a draft that is opened again has its results with no engine, and an edit doesn't @firefox", async ({
  visit,
  site,
}) => {
  const bench = await visit();
  await bench.retype("d7");
  await expect(bench.row("7")).toHaveText(["14.29%"]);
  await expect
    .poll(() => bench.page.evaluate(async () => (await (await caches.open("diceql-answers")).keys()).length))
    .toBe(1);
  await bench.page.route(/worker/, (route) => route.abort());
  site.refused = /\/engine\//;
  await bench.page.reload();
  await expect(bench.row("7")).toHaveText(["14.29%"]);
  await bench.retype("d8");
  await bench.page.reload();
  await expect(bench.button("Try again")).toBeVisible();
  await expect(bench.results).toHaveAttribute("data-current", "false");
});
