// The row of the project's files, and a sheet as a table.
import { useEffect, useRef, useState } from "preact/hooks";
import { attempt, openFile, project } from "../documents/current.ts";
import { textsIn } from "../documents/files.ts";
import { addFiles, objectionTo, removeFile, renameFile } from "../documents/members.ts";
import { MAIN, mainName, textOf } from "../documents/project.ts";
import { asText, edit, editor, renameInPrograms } from "../editor/editor.ts";
import { type Outcome, engine } from "../engine/client.ts";
import type { Table } from "../engine/protocol.ts";
import { DataTable } from "./DataTable.tsx";
import { FilePicker } from "./FilePicker.tsx";
import { Problem } from "./Problem.tsx";

/** Rows of as many cells as the first, whose cells are words and so not a program that tabs line up. */
function isPlainTable(text: string) {
  const [headings = [], ...rows] = text.split(/\r?\n/).flatMap((line) => (line.trim() ? [line.split("\t")] : []));
  const isHeading = (cell: string) => /^(?!(vs|as|in|then|else|output)\b)\p{L}[^=#"]*$/u.test(cell);
  return headings.every(isHeading) && rows.every(({ length }) => length === headings.length);
}

/** Cells that are pasted into a program become a sheet, and a line that loads it. */
export function pasteCells(event: ClipboardEvent) {
  const [text = "", html = ""] = ["text/plain", "text/html"].map((type) => event.clipboardData?.getData(type));
  const into = openFile.value;
  if (project.value.dialect !== "diceql" || !/\t.*\r?\n[^]*\S/.test(text)) return;
  if (!/<table/i.test(html) && !isPlainTable(text)) return;
  event.preventDefault();
  event.stopPropagation();
  const written = [project.value, ...project.value.files].map((each) => each.text).join();
  let name = "rows";
  for (let count = 2; objectionTo(`${name}.tsv`) || new RegExp(`\\b${name}\\b`).test(written); count++)
    name = `rows${count}`;
  void attempt(() => {
    addFiles([{ name: `${name}.tsv`, text: text.replace(/\r\n?/g, "\n") }]);
    edit(into, {
      from: /^(#.*\n)*/.exec(textOf(project.value, into) ?? "")?.[0].length ?? 0,
      insert: `${name} = load("${name}.tsv")\n`,
    });
  });
}

/** For a new file, or another name for the `old` one. */
function Naming({ old, close }: { old?: string; close: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [name, setName] = useState(old ?? "");
  const [objection, object] = useState("");
  useEffect(() => dialog.current?.showModal(), []);
  const submit = (event: Event) => {
    event.preventDefault();
    const wanted = name.trim().normalize();
    if (wanted === old) return close();
    if (objectionTo(wanted)) return object(objectionTo(wanted));
    close();
    if (old === undefined) void attempt(() => addFiles([{ name: wanted, text: "" }]));
    else {
      renameInPrograms(old, wanted);
      renameFile(old, wanted);
    }
    requestAnimationFrame(() => editor.focus());
  };
  const take = (files: File[]) => {
    close();
    void attempt(async () => addFiles(await textsIn(files)));
  };
  return (
    <dialog ref={dialog} aria-labelledby="naming-title" onClose={close}>
      <form onSubmit={submit}>
        <h2 id="naming-title">{old ? "Rename this file" : "Add a file"}</h2>
        {!old && (
          <p>
            Rules go in a <code>.dice</code> file, for <code>use</code>, and a sheet in a <code>.csv</code>, for{" "}
            <code>load</code>. You can also drop files on the page, or paste a spreadsheet's cells into the program.
          </p>
        )}
        <input
          aria-label="File name"
          placeholder="rules.dice"
          autocapitalize="off"
          value={name}
          onInput={({ currentTarget }) => setName(currentTarget.value)}
        />
        {objection && (
          <p class="message error" role="alert">
            {objection}
          </p>
        )}
        <div class="row wrapping">
          {!old && <FilePicker take={take}>Choose files…</FilePicker>}
          <span class="grow" />
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button class="primary">{old ? "Rename" : "Create"}</button>
        </div>
      </form>
    </dialog>
  );
}

export function FileBar({ sheet }: { sheet: boolean }) {
  const [naming, setNaming] = useState<{ old?: string }>();
  const open = openFile.value;
  const names = [MAIN, ...project.value.files.map(({ name }) => name)];
  return (
    <div class="files">
      <div class="row wrapping" role="group" aria-label="Files">
        {names.map((name) => (
          <button key={name} class="quiet small" aria-current={name === open} onClick={() => (openFile.value = name)}>
            {name || mainName(project.value)}
          </button>
        ))}
        <button class="quiet small add" onClick={() => setNaming({})}>
          Add a file
        </button>
      </div>
      {open !== MAIN && (
        <div class="row wrapping">
          {sheet && (
            <button class="link" onClick={() => (asText.value = !asText.value)}>
              {asText.value ? "Show as a table" : "Edit as text"}
            </button>
          )}
          <span class="grow" />
          <button class="link" onClick={() => setNaming({ old: open })}>
            Rename
          </button>
          <button class="link" onClick={() => removeFile(open)}>
            Remove
          </button>
        </div>
      )}
      {naming && <Naming old={naming.old} close={() => setNaming(undefined)} />}
    </div>
  );
}

export function SheetTable({ name }: { name: string }) {
  const text = textOf(project.value, name) ?? "";
  const [{ value, fault }, setOutcome] = useState<Outcome<Table>>({});
  useEffect(() => void engine.ask("tabulate", { name, text }).then(setOutcome), [name, text]);
  return (
    <div class="sheet">
      {value && <DataTable table={value} label={name} />}
      {fault && <Problem fault={fault} />}
      {!value && !fault && <p class="faint">Reading {name}…</p>}
    </div>
  );
}
