// The manual is for the command, Python and the page alike. The reference leaves out what is for the first two.
import type { Token, Tokens } from "marked";

export const OF_A_TERMINAL =
  /(^|[\s`(])--[a-z]|`-[Df]\b|`:[a-z]|`diceql[ .`]|`found\.|`\w+=`|\bREPL\b|\b[Tt]he (command|prompt|shell|library)\b|\bPython\b(?! package)|\bits dialect\b|\[Performance\]|\bexits? (with )?status|\bnotebook/;
const SENTENCE_END = /(?<=[.:]) (?=[A-Z`[])(?=(?:[^`]*`[^`]*`)*[^`]*$)/;

const sentences = (text: string) => text.replace(/\s+/g, " ").trim().split(SENTENCE_END);
const forThePage = (text: string) => sentences(text).filter((each) => !OF_A_TERMINAL.test(each));

function table({ raw }: Token) {
  const [head = "", rule = "", ...rows] = raw.trim().split("\n");
  const kept = rows
    .map((row) => row.split(/(?<!\\)\|/).map((cell) => ({ cell, left: forThePage(cell).join(" ") })))
    .filter((cells) => cells.every(({ cell, left }) => left || !cell.trim()))
    .map((cells) => cells.map(({ left }) => left).join("|"));
  return kept.length && !OF_A_TERMINAL.test(head) ? [head, rule, ...kept].join("\n") : "";
}

/** The Markdown without such sentences, rows and blocks, or the words and headings that only lead to them. */
export function withoutTerminal(tokens: Token[], isShown: (code: Tokens.Code) => boolean): string {
  const kept: string[] = [];
  let under: number | undefined; // the depth of a heading that is left out with all beneath it
  for (const token of tokens.filter(({ type }) => type !== "space")) {
    const depth = token.type === "heading" ? (token as Tokens.Heading).depth : undefined;
    if (depth && depth <= (under ?? Infinity)) under = OF_A_TERMINAL.test(token.raw) ? depth : undefined;
    if (under) continue;
    let text = token.raw;
    if (token.type === "paragraph") text = forThePage(text).join(" ");
    if (token.type === "table") text = table(token);
    if (token.type === "list")
      text = (token as Tokens.List).items.flatMap(({ raw }) => (OF_A_TERMINAL.test(raw) ? [] : raw.trim())).join("\n");
    if (token.type === "code" && !isShown(token as Tokens.Code)) text = "";
    if (text) kept.push(text.trim());
    else if (token.type !== "paragraph" && kept.at(-1)?.endsWith(":"))
      kept.push(
        sentences(kept.pop() ?? "")
          .slice(0, -1)
          .join(" "),
      );
  }
  const isEmpty = (text: string, next = "## ") => text.startsWith("## ") && next.startsWith("## ");
  return kept
    .filter(Boolean)
    .filter((text, place, all) => !isEmpty(text, all[place + 1]))
    .join("\n\n");
}
