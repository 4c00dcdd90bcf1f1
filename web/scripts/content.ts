// The gallery and the reference, made from examples/ and docs/ when the page is built.
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { Marked } from "marked";
import type { Plugin } from "vite";
import type { Page } from "../src/panels/reference.ts";
import { examples } from "./examples.js";
import { samples, savedAs } from "./samples.ts";
import { withoutTerminal } from "./terminal.ts";

const ROOT = new URL("../../", import.meta.url);
const FIRST = ["language", "tutorial"];
const NOT_ABOUT_THE_LANGUAGE = ["architecture", "bots", "command-line", "embedding", "performance", "repl", "web"];
const PAGES = [
  ...new Set([...FIRST, ...readdirSync(new URL("docs", ROOT)).flatMap((file) => /^(.*)\.md$/.exec(file)?.[1] ?? [])]),
].filter((name) => !NOT_ABOUT_THE_LANGUAGE.includes(name));
const read = (path: string) => readFileSync(new URL(path, ROOT), "utf8");

function page(name: string): Page {
  const markdown = read(`docs/${name}.md`);
  const headings: Page["headings"] = [];
  const named = (file: string) => savedAs(file, markdown) ?? (existsSync(new URL(file, ROOT)) ? read(file) : undefined);
  const marked = new Marked({
    renderer: {
      heading({ tokens, depth, text }) {
        const slug = text
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-");
        headings.push({ slug, text: text.replaceAll("`", ""), depth });
        const tag = `h${depth + 1}`;
        return `<${tag} id="${name}-${slug}" tabindex="-1">${this.parser.parseInline(tokens)}</${tag}>`;
      },
      // The fragment holds the program, so a link between pages is a button. Other links become their text.
      link({ href, tokens }) {
        const [file = "", slug = ""] = href.split("#");
        const target = file.replace(/\.md$/, "") || name;
        const text = this.parser.parseInline(tokens);
        if (target === "../examples") return "the <em>Examples</em> tab";
        if (!PAGES.includes(target)) return text.replace(/examples\/([\w-]+)(\.dice)?/, "$1");
        return `<button class="link" data-page="${target}" data-slug="${slug}">${text}</button>`;
      },
      code: ({ text, lang }) => samples(text, lang, named),
      image: () => "",
    },
  });
  const forThePage = withoutTerminal(marked.lexer(markdown), ({ text, lang }) => !!samples(text, lang, named));
  const html = marked
    .parse(forThePage.replace(/Save this as (`\S+`):/g, "Call this $1:"), { async: false })
    .replace(/<table>.*?<\/table>/gs, '<div class="wide" tabindex="0">$&</div>');
  return { name, title: headings[0]?.text ?? name, headings: headings.filter(({ depth }) => depth === 2), html };
}

export function content(): Plugin {
  const id = "virtual:examples";
  return {
    name: "content",
    buildStart: () => writeFileSync(new URL("web/.engine/reference.json", ROOT), JSON.stringify(PAGES.map(page))),
    resolveId: (asked) => (asked === id ? `\0${id}` : null),
    load: (asked) => (asked === `\0${id}` ? `export default ${JSON.stringify(examples())}` : null),
  };
}
