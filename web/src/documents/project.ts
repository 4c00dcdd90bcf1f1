import * as v from "valibot";
import { DIALECTS, VIEWS } from "../engine/protocol.ts";

/** The name that stands for the main program among a project's files. */
export const MAIN = "";

/** A program, the files that it may `use` and `load`, and how it is viewed: what a link and a draft hold. */
export const Project = v.object({
  text: v.string(),
  dialect: v.picklist(DIALECTS),
  view: v.picklist(VIEWS),
  fractions: v.boolean(),
  files: v.optional(
    v.pipe(
      v.array(v.object({ name: v.pipe(v.string(), v.nonEmpty()), text: v.string() })),
      v.check((files) => new Set(files.map(({ name }) => name)).size === files.length),
    ),
    [],
  ),
  /** Of the main program's file. */
  name: v.optional(v.string()),
  /** Those of the sliders that have been moved. Each holds while its number is as `written`. */
  ranges: v.optional(
    v.array(v.object({ name: v.string(), written: v.string(), min: v.number(), max: v.number() })),
    [],
  ),
});
export type Project = v.InferOutput<typeof Project>;

export const projectOf = (text: string, dialect: Project["dialect"] = "diceql"): Project => ({
  text,
  dialect,
  view: "exactly",
  fractions: false,
  files: [],
  ranges: [],
});

export const NEWEST_VERSION = 2;

/** In the oldest version that holds all of it, so that a page that is not yet updated can open it if it could run it. */
export function asStored({ files, ranges, ...rest }: Project) {
  return {
    version: files.length ? 2 : 1,
    stored: { ...rest, files: files.length ? files : undefined, ranges: ranges.length ? ranges : undefined },
  };
}

export const sameProgram = (a: Project, b: Project) =>
  a.text === b.text &&
  a.dialect === b.dialect &&
  a.files.length === b.files.length &&
  a.files.every(({ name, text }, place) => name === b.files[place]?.name && text === b.files[place].text);

export const textOf = (project: Project, file: string) =>
  file === MAIN ? project.text : project.files.find(({ name }) => name === file)?.text;

export const isSheet = (name: string) => /\.[ct]sv$/i.test(name);

export const mainName = ({ name, dialect }: Project) => name ?? (dialect === "anydice" ? "main.anydice" : "main.dice");

/** A link or a file that can't be used. The message is for the user. */
export class Refusal extends Error {}

/** The words of the first line, to name a draft or a file by. */
export const titleOf = ({ text, files }: Project) =>
  /[^\s#\\].{0,70}/u
    .exec(text)?.[0]
    .replace(/\\\s*$/, "")
    .trim() ??
  files[0]?.name ??
  "Empty";
