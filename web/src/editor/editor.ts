import { acceptCompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { lintKeymap, setDiagnostics } from "@codemirror/lint";
import { type ChangeSpec, EditorState, Prec, type TransactionSpec } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { computed, effect, signal, untracked } from "@preact/signals";
import { change, openFile, openings, project } from "../documents/current.ts";
import { MAIN, isSheet, textOf } from "../documents/project.ts";
import { engine } from "../engine/client.ts";
import type { Dialect, HelpLine, Place } from "../engine/protocol.ts";
import { fault, run, slide } from "../session.ts";
import { help, sourceOf } from "./help.ts";
import { colours, namedNumbers, setReading } from "./reading.ts";

/** A named number as it is written, and which of its file's numbers it is. */
export interface Setting {
  file: string;
  index: number;
  name: string;
  written: string;
}

/** Those of all the project's programs. */
export const settings = signal<Setting[]>([]);
/** The other dialect, if the main program looks like it. */
export const suits = signal<Dialect | null>(null);
/** The function whose brackets the cursor is in. */
export const enclosing = signal<HelpLine | null>(null);
/** Whether a sheet is shown as its text, and not as a table. */
export const asText = signal(false);

const dialect = computed(() => project.value.dialect);
const fileNames = computed(() => JSON.stringify(project.value.files.map(({ name }) => name)));
const comments = { diceql: { line: "#" }, anydice: { block: { open: "\\", close: "\\" } } };
const programs = () => [MAIN, ...project.value.files.map(({ name }) => name).filter((name) => !isSheet(name))];

const forPrograms = [
  bracketMatching(),
  placeholder("Type a roll, such as 4d6kh3 vs 3d6"),
  help,
  EditorState.languageData.of(() => [{ commentTokens: comments[dialect.peek()] }]),
  EditorView.lineWrapping,
  EditorView.updateListener.of(({ state, selectionSet }) => selectionSet && void findEnclosing(state)),
];

const extensionsFor = (file: string) => [
  lineNumbers(),
  history(),
  highlightSpecialChars(),
  colours,
  namedNumbers,
  isSheet(file) ? placeholder("Paste cells from a spreadsheet, with their headings") : forPrograms,
  Prec.high(
    keymap.of([
      { key: "Mod-Enter", run: () => (run(), true) },
      { key: "Tab", run: acceptCompletion },
    ]),
  ),
  keymap.of([...defaultKeymap, ...historyKeymap, ...lintKeymap]),
  EditorView.contentAttributes.of({ "aria-label": isSheet(file) ? "Sheet" : "Program", tabindex: "0" }),
  EditorView.updateListener.of(({ state, docChanged }) => updated(file, state, docChanged)),
];

export const editor = new EditorView();
/** Each file has its own undo history and cursor. */
const states = new Map<string, EditorState>();
let showing: string | undefined;

function stateOf(file: string): EditorState {
  const state =
    states.get(file) ?? EditorState.create({ doc: textOf(project.value, file), extensions: extensionsFor(file) });
  states.set(file, state);
  return state;
}

function apply(file: string, spec: TransactionSpec) {
  if (file === showing) return editor.dispatch(spec);
  const { state, docChanged } = stateOf(file).update(spec);
  updated(file, state, docChanged);
}

function updated(file: string, state: EditorState, docChanged: boolean) {
  states.set(file, state);
  if (docChanged) {
    const text = state.doc.toString();
    change(
      file === MAIN
        ? { text }
        : { files: project.value.files.map((each) => (each.name === file ? { ...each, text } : each)) },
    );
    if (!isSheet(file)) void read();
  }
  settings.value = programs().flatMap((file) => {
    const own = stateOf(file);
    return own
      .field(namedNumbers)
      .map(({ name, from, to }, index) => ({ file, index, name, written: own.sliceDoc(from, to) }));
  });
}

async function read() {
  const asked = programs().map((file) => ({ file, doc: stateOf(file).doc }));
  const { value = [] } = await engine.ask("read", {
    texts: asked.map(({ doc }) => doc.toString()),
    dialect: dialect.value,
  });
  value.forEach((reading, place) => {
    const { file = MAIN, doc } = asked[place] ?? {};
    if (states.get(file)?.doc !== doc) return;
    apply(file, { effects: setReading.of(reading) });
    if (file === MAIN) suits.value = reading.suits;
  });
}

async function findEnclosing(state: EditorState) {
  const { value } = await engine.ask("enclosing", {
    ...sourceOf(state),
    before: state.sliceDoc(0, state.selection.main.head),
  });
  if (value !== undefined) enclosing.value = value;
}

/** A fault's place, within the text as it is now. */
function rangeOf({ file, from, to }: Place) {
  const { length } = stateOf(file).doc;
  return { from: Math.min(from, length), to: Math.min(to, length) };
}

export function goTo(place: Place) {
  if (textOf(project.value, place.file) === undefined) return;
  openFile.value = place.file;
  asText.value = true;
  const { from, to } = rangeOf(place);
  requestAnimationFrame(() => editor.focus()); // by when a sheet's text is in sight
  editor.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
}

export const edit = (file: string, changes: ChangeSpec) => apply(file, { changes, scrollIntoView: true });

export function setNumber({ file, index }: Setting, insert: string) {
  const number = stateOf(file).field(namedNumbers)[index];
  if (number)
    slide(() => apply(file, { changes: { from: number.from, to: number.to, insert }, userEvent: "input.type" }));
}

/** As a statement of its own, which one that starts with a sign would not be. */
export function append(expression: string) {
  const { doc } = stateOf(MAIN);
  const line = expression.startsWith("-") ? `(${expression})` : expression;
  openFile.value = MAIN;
  edit(MAIN, { from: doc.length, insert: `${doc.line(doc.lines).length ? "\n" : ""}${line}\n` });
}

/** Change each mention of a file's name, in all the programs. */
export function renameInPrograms(old: string, name: string) {
  for (const file of programs()) {
    let from = 0;
    const pieces = stateOf(file).doc.toString().split(`"${old}"`).slice(0, -1);
    edit(
      file,
      pieces.map((piece) => ({ from: (from += piece.length), to: (from += old.length + 2), insert: `"${name}"` })),
    );
  }
}

function underlineFault() {
  const { place, message = "", hint = "" } = fault.value ?? {};
  const here = place?.file === openFile.value;
  const underlined = here ? [{ ...rangeOf(place), severity: "error" as const, message: `${message}\n${hint}` }] : [];
  editor.dispatch(setDiagnostics(editor.state, underlined));
}

export function mountEditor(parent: HTMLElement) {
  parent.append(editor.dom);
  let opened = -1;
  effect(() => {
    const [opening, file] = [openings.value, openFile.value, dialect.value, fileNames.value];
    untracked(() => {
      // A new state has its own undo history, so that Undo can't carry one project's text into another.
      if (opening !== opened) {
        states.clear();
        [opened, settings.value] = [opening, []];
      }
      for (const [name, { doc }] of states) if (doc.toString() !== textOf(project.value, name)) states.delete(name);
      if (file !== showing) asText.value = !textOf(project.value, file);
      if (editor.state !== stateOf(file)) editor.setState(stateOf(file));
      [showing, enclosing.value, suits.value] = [file, null, null];
      void read();
    });
  });
  // A fault changes within an update of the editor, which can't take another until that is over.
  for (const followed of [fault, openFile]) followed.subscribe(() => queueMicrotask(underlineFault));
}
