// Adding, renaming and removing the open project's files. What would lose a text happens in a new draft.
import { batch } from "@preact/signals";
import type { TextFile } from "../engine/protocol.ts";
import { change, fromLink, notice, openDraft, openFile, project } from "./current.ts";
import { MOST_FILES, isZip, mentions, projectOfFiles, textsIn } from "./files.ts";
import { type Project, Refusal, isSheet, mainName, textOf } from "./project.ts";

function inNewDraft(changes: Partial<Project>, done: string) {
  const where = fromLink.value
    ? "Your browser's Back button returns to the earlier version."
    : "The earlier version is in Drafts.";
  openDraft({ ...project.value, ...changes });
  notice.value = `${done} ${where}`;
}

export function addFiles(added: TextFile[]) {
  const now = project.value;
  const files = [
    ...now.files.map((file) => added.find(({ name }) => name === file.name) ?? file),
    ...added.filter(({ name }) => textOf(now, name) === undefined),
  ];
  if (files.length > MOST_FILES) throw new Refusal(`A project can have ${MOST_FILES} files.`);
  const replaced = added.filter(({ name, text }) => ![undefined, text].includes(textOf(now, name)));
  batch(() => {
    if (replaced.length) inNewDraft({ files }, `Replaced ${replaced.map(({ name }) => name).join(", ")}.`);
    else change({ files });
    openFile.value = added[0]?.name ?? openFile.value;
  });
}

/** Sheets, and files that the project has or names, join it. Anything else opens as another project. */
export async function takeFiles(chosen: File[]) {
  const [texts, now] = [await textsIn(chosen), project.value];
  const belongs = ({ name }: TextFile) =>
    isSheet(name) || textOf(now, name) !== undefined || [now, ...now.files].some(({ text }) => mentions(text, name));
  if (!chosen.some(isZip) && texts.every(belongs)) addFiles(texts);
  else openDraft(projectOfFiles(texts));
}

export function removeFile(removed: string) {
  inNewDraft({ files: project.value.files.filter(({ name }) => name !== removed) }, `Removed ${removed}.`);
}

/** Why a new file can't have this name, or "". */
export function objectionTo(name: string): string {
  if (!/\.(dice|[ct]sv)$/i.test(name)) return "End the name with .dice for rules, or with .csv or .tsv for a sheet.";
  if (/["“”\\:\p{C}]|(^|\/)[./]/u.test(name))
    return "A name can't hold quotes, colons or backslashes, or start with a dot or a slash.";
  const taken = [mainName(project.value), ...project.value.files.map((file) => file.name)];
  return taken.some((each) => each.toLowerCase() === name.toLowerCase())
    ? `There is already a file called ${name}.`
    : "";
}

export function renameFile(old: string, name: string) {
  batch(() => {
    change({ files: project.value.files.map((file) => (file.name === old ? { ...file, name } : file)) });
    openFile.value = name;
  });
}
