// Files on the user's machine: reading programs, sheets and zipped projects, and handing them back.
import { strToU8, unzipSync, zipSync } from "fflate";
import type { TextFile } from "../engine/protocol.ts";
import { noteDownload } from "./drafts.ts";
import { type Project, Refusal, isSheet, mainName, projectOf, titleOf } from "./project.ts";

const MEGABYTE = 2 ** 20;
const MOST_PROGRAM = 800_000;
const MOST_SHEET = 5 * MEGABYTE; // as `load` allows
const MOST_UNZIPPED = 20 * MEGABYTE;
export const MOST_FILES = 100;
const OF_A_PROJECT = /^(?!(.*\/)?(\.|__MACOSX\/)).*\.(dice|anydice|[ct]sv|txt)$/i;

async function textIn(file: File): Promise<TextFile> {
  const { name } = file;
  if (/\.(xlsx?|ods|numbers)$/i.test(name))
    throw new Refusal(`${name} is a workbook. Save it as CSV, or copy its cells and paste them into the program.`);
  if (file.size > (isSheet(name) ? MOST_SHEET : MOST_PROGRAM))
    throw new Refusal(`${name} is too large to be a ${isSheet(name) ? "sheet" : "program"}.`);
  // Unlike File.text(), a FileReader follows a UTF-16 byte-order mark.
  const text = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Refusal(`${name} can't be read. For a folder, take its files or a zip of it.`));
    reader.readAsText(file);
  });
  if (/[\0\ufffd]|^\{\\rtf/.test(text))
    throw new Refusal(`${name} isn't plain text in UTF-8. Save it as that, and open it again.`);
  return { name: name.normalize(), text: text.replace(/\r\n?/g, "\n") };
}

async function unzipped(zip: File): Promise<File[]> {
  const tooLarge = new Refusal(`${zip.name} is too large to be a project.`);
  if (zip.size > MOST_UNZIPPED) throw tooLarge;
  let size = 0;
  let entries: [string, Uint8Array][];
  try {
    const filter = ({ name, originalSize }: { name: string; originalSize: number }) =>
      OF_A_PROJECT.test(name) && (size += originalSize) <= MOST_UNZIPPED;
    entries = Object.entries(unzipSync(new Uint8Array(await zip.arrayBuffer()), { filter }));
  } catch {
    throw new Refusal(`${zip.name} is damaged, or isn't a zip.`);
  }
  if (size > MOST_UNZIPPED) throw tooLarge;
  if (!entries.length) throw new Refusal(`${zip.name} has no .dice, .csv or .tsv file.`);
  const [folder = ""] = /^[^/]*\//.exec(entries[0]?.[0] ?? "") ?? [];
  const shared = entries.every(([name]) => name.startsWith(folder)) ? folder.length : 0;
  return entries.map(([name, bytes]) => new File([bytes.slice()], name.slice(shared)));
}

export const isZip = ({ name }: File) => /\.zip$/i.test(name);

export async function textsIn(chosen: File[]): Promise<TextFile[]> {
  const files = (await Promise.all(chosen.map(async (file) => (isZip(file) ? unzipped(file) : [file])))).flat();
  if (files.length > MOST_FILES) throw new Refusal(`A project can have ${MOST_FILES} files.`);
  const texts = await Promise.all(files.map(textIn));
  const twice = texts.find(({ name }, place) => texts.findIndex((each) => each.name === name) < place);
  if (twice) throw new Refusal(`Two of these files are called ${twice.name}.`);
  return texts;
}

export const mentions = (text: string, name: string) =>
  new RegExp(`["“/]${name.replace(/^.*\//, "").replace(/\W/g, "\\$&")}["”]`).test(text);

/** The main program is the first that no other uses. */
export function projectOfFiles(texts: TextFile[]): Project {
  const programs = texts.filter(({ name }) => !isSheet(name));
  const unused = (file: TextFile) => !programs.some((other) => other !== file && mentions(other.text, file.name));
  const main = programs.find(unused) ?? programs[0];
  const files = texts.filter((each) => each !== main);
  const dialect = main && /\.anydice$/i.test(main.name) ? "anydice" : "diceql";
  return { ...projectOf(main?.text ?? "", dialect), files, name: files.length ? main?.name : undefined };
}

/** Hand the user a file that is named after the program. */
export function download(project: Project, suffix: string, content: Blob) {
  const stem =
    titleOf(project)
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.slice(0, 5)
      .join("-") ?? "dice";
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(content),
    download: `${stem}.${suffix}`,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A program alone is one file, and a project with more is a zip. */
export function saveProject(project: Project) {
  const type = "application/octet-stream";
  noteDownload(project);
  if (!project.files.length)
    return download(project, project.dialect === "anydice" ? "anydice" : "dice", new Blob([project.text], { type }));
  let name = mainName(project);
  while (project.files.some((file) => file.name === name)) name = `_${name}`;
  const all = [{ name, text: project.text }, ...project.files];
  const zip = zipSync(Object.fromEntries(all.map((file) => [file.name, strToU8(file.text)])));
  download(project, "zip", new Blob([zip.slice()], { type }));
}
