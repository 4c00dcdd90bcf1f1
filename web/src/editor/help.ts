// Completion and hover help, both from the engine.
import { type CompletionContext, type CompletionResult, autocompletion } from "@codemirror/autocomplete";
import type { EditorState } from "@codemirror/state";
import { hoverTooltip } from "@codemirror/view";
import { h, render } from "preact";
import { project } from "../documents/current.ts";
import { engine } from "../engine/client.ts";
import type { Source } from "../engine/protocol.ts";
import { colours } from "./reading.ts";

const TOPIC_OF_TOKEN: Record<string, string> = { "token-dice": "dice", "token-modifier": "modifiers" };

export const sourceOf = (state: EditorState): Source => ({
  text: state.doc.toString(),
  dialect: project.peek().dialect,
  files: project.peek().files,
});

async function complete(context: CompletionContext): Promise<CompletionResult | null> {
  const { state, pos, explicit } = context;
  // One letter is too little: "d" would offer functions to someone who is typing dice.
  if (!explicit && !context.matchBefore(/[\p{L}_]{2}/u)) return null;
  const { value } = await engine.ask("complete", { ...sourceOf(state), before: state.sliceDoc(0, pos) });
  const typed = value?.[0]?.typed;
  // Nothing is offered for a whole word, so that Enter after it starts a line.
  if (!value || typed === undefined || (!explicit && value.some(({ text }) => text === typed))) return null;
  return {
    from: pos - typed.length,
    filter: false,
    options: value.map(({ text, display, meaning }) => ({ label: display, apply: text, info: meaning || undefined })),
  };
}

const hover = hoverTooltip(
  async (view, position) => {
    const { state } = view;
    const range = state.wordAt(position);
    if (!range) return null;
    let word = state.sliceDoc(range.from, range.to);
    state.field(colours).between(position, position, (_from, _to, mark) => {
      const kind = (mark.spec as { class: string }).class;
      word = kind === "token-comment" || kind === "token-text" ? "" : (TOPIC_OF_TOKEN[kind] ?? word);
    });
    const { value: lines } = await engine.ask("describe", { ...sourceOf(state), word });
    // A busy engine may answer long after the pointer has left.
    if (!lines?.length || !view.contentDOM.matches(":hover") || view.state.doc !== state.doc) return null;
    const dom = Object.assign(document.createElement("dl"), { className: "help" });
    render(
      lines.map(([code, meaning]) => [h("dt", null, code), h("dd", null, meaning)]),
      dom,
    );
    return { pos: range.from, end: range.to, create: () => ({ dom }) };
  },
  { hideOnChange: true },
);

export const help = [autocompletion({ override: [complete], icons: false }), hover];
