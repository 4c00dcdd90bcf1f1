// The gallery, made from examples/.
import { readFileSync, readdirSync } from "node:fs";
import type { Example } from "virtual:examples";

const FOLDER = new URL("../../examples/", import.meta.url);

/** Games that are too large for a browser open with a smaller number. */
const SMALLER: Record<string, [RegExp, string]> = {
  "pig.dice": [/^goal = \d+/m, "goal = 30"],
  "yahtzee-whole-game.dice": [/^boxes = .*/m, "boxes = pool(7..13)"],
};

/** Each example starts with a comment that reads "Game: what it works out". */
export function examples(): Example[] {
  return readdirSync(FOLDER)
    .filter((file) => file.endsWith(".dice"))
    .map((file) => {
      const [written, smaller] = [readFileSync(new URL(file, FOLDER), "utf8"), SMALLER[file]];
      const text = smaller ? written.replace(...smaller) : written;
      const comment = /^(?:#.*\r?\n)*/.exec(text)?.[0].replace(/^#\s*/gm, "").replace(/\s+/g, " ").trim() ?? "";
      const [, title = file, about = comment] = /^(.+?): (?![A-Z]\w+ [A-Z]\w+,)(.*)/.exec(comment) ?? [];
      return { file, title, about: about.charAt(0).toUpperCase() + about.slice(1), text };
    })
    .sort((a, b) => a.title.localeCompare(b.title, "en"));
}
