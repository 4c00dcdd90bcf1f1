// The gallery, made from examples/.
import { readFileSync, readdirSync } from "node:fs";

const FOLDER = new URL("../../examples/", import.meta.url);
const MAIN = "questions.dice"; // of a project, which is a folder
const read = (/** @type {string} */ path) => readFileSync(new URL(path, FOLDER), "utf8");

/** @returns {import("../src/documents/project.ts").Project} */
export const asProject = (/** @type {string} */ text) => ({
  text,
  dialect: "diceql",
  view: "exactly",
  fractions: false,
  files: [],
  ranges: [],
});

function inFolder(/** @type {string} */ folder) {
  const names = readdirSync(new URL(folder, FOLDER))
    .filter((name) => name !== MAIN)
    .sort();
  const files = names.map((name) => ({ name, text: read(`${folder}/${name}`) }));
  return { ...asProject(read(`${folder}/${MAIN}`)), files, name: MAIN };
}

/**
 * Each example starts with a comment that reads "Game: what it works out". Projects come first.
 * @returns {import("virtual:examples").Example[]}
 */
export function examples() {
  return readdirSync(FOLDER)
    .filter((file) => /^[a-z-]+(\.dice)?$/.test(file))
    .map((file) => {
      const project = file.endsWith(".dice") ? asProject(read(file)) : inFolder(file);
      const comment = /^(?:#.*\r?\n)*/.exec(project.text)?.[0].replace(/^#\s*/gm, "").replace(/\s+/g, " ").trim() ?? "";
      const [, title = file, about = comment] = /^(.+?): (?![A-Z]\w+ [A-Z]\w+,)(.*)/.exec(comment) ?? [];
      return { file, title, about: about.charAt(0).toUpperCase() + about.slice(1), project };
    })
    .sort((a, b) => b.project.files.length - a.project.files.length || a.title.localeCompare(b.title, "en"));
}
