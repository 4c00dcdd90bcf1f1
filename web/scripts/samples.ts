// The code blocks of the reference. The page has no shell, so a command that only runs a program is shown as that
// program, with a button that opens it.
import { type Project, projectOf } from "../src/documents/project.ts";

const RUNS_A_PROGRAM =
  /^\$ diceql((?: -f [\w./-]+\.dice)*)(?: --view ([\w-]+)| --roll --seed \d+| --format plain| --(sensitivity))?(?: '([^']*)')?(?:; echo .*)?$/;
const PRINTED_FOR_A_TERMINAL = /; --\w.*|error: not everything is as expected/g;

type Read = (file: string) => string | undefined;

const escaped = (text: string) => text.replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
const block = (code: string, printed = "") =>
  `<pre tabindex="0"><code>${escaped(code)}</code>${printed && `<samp>${escaped(printed)}</samp>`}</pre>`;
const withButton = (html: string, project: Project, tab = "Results") =>
  `<div class="sample">${html}<button data-tab="${tab}" data-project="${escaped(JSON.stringify(project))}">Try it</button></div>`;

/** The text that a page of the docs asks its reader to save as `file`. */
export const savedAs = (file: string, markdown: string) =>
  [...markdown.matchAll(/as `([\w.-]+)`:\n\n```\w+\n(.*?)^```$/gms)].find(([, name]) => name === file)?.[2];

function withFiles(project: Project, read: Read): Project {
  const files: Project["files"] = [];
  const texts = [project.text];
  for (const text of texts) {
    for (const [, name = ""] of text.matchAll(/(?:use |load\()"([^"]+)"/g)) {
      const found = files.some((file) => file.name === name) ? undefined : read(name);
      if (!found) continue;
      files.push({ name, text: found });
      texts.push(found);
    }
  }
  return { ...project, files };
}

function command(transcript: string, read: Read) {
  const [line = "", ...lines] = transcript.split("\n");
  const match = RUNS_A_PROGRAM.exec(line);
  if (!match) return "";
  const [, flags = "", view = "exactly", sensitivity, program = ""] = match;
  const files = flags.split(" -f ").slice(1);
  const project = { ...projectOf([...files.map(read), program].join("\n")), view: view as Project["view"] };
  const code = [files.length && `# With ${files.map((file) => file.replace(/.*\//, "")).join(" and ")}`, program]
    .filter(Boolean)
    .join("\n");
  const printed = (line.includes("; echo") ? lines.slice(0, -1) : lines).join("\n").replace(PRINTED_FOR_A_TERMINAL, "");
  return withButton(block(code, printed.trimEnd()), withFiles(project, read), sensitivity && "Sensitivity");
}

/** "" for what the page can't run. */
export function samples(text: string, language: string | undefined, read: Read) {
  if (language === "diceql" || language === "anydice")
    return withButton(block(text), withFiles(projectOf(`${text}\n`, language), read));
  if (language === "python" || language === "pycon") return "";
  if (language !== "console") return block(text);
  return text
    .split(/\n(?=\$ )/)
    .map((each) => command(each, read))
    .join("");
}
