import { useLayoutEffect, useRef } from "preact/hooks";
import { change, fromLink, openDraft, openings, sheet } from "../documents/current.ts";
import { latestDraft } from "../documents/drafts.ts";
import { enclosing, goTo, mountEditor, numbers, suits } from "../editor/editor.ts";
import { DIALECTS, type Dialect, type Fault } from "../engine/protocol.ts";
import { RAISED_LIMITS, fault, limits, raiseLimits, run, shown } from "../session.ts";
import { RollButton, Rolls } from "./Rolls.tsx";
import { Slider } from "./Slider.tsx";

const NAMES: Record<Dialect, string> = { diceql: "diceql", anydice: "AnyDice" };
const MOST_SLIDERS = 40;
const LONG_LINE = /^[^#\n]{64}/m;

export function Problem({ fault: { message, hint, place } }: { fault: Fault }) {
  return (
    <div class="message error">
      <p>
        {place && (
          <button class="link" onClick={() => goTo(place)}>
            Line {place.line}
          </button>
        )}{" "}
        <strong>{message}</strong>
      </p>
      {hint && <p class="hint">{hint}</p>}
    </div>
  );
}

function Messages() {
  const [other, problem] = [suits.value, fault.value];
  return (
    <div class="messages" aria-live="polite">
      {other && (
        <p class="message">
          <span>This looks like {NAMES[other]}.</span>
          <button class="primary" onClick={() => change({ dialect: other })}>
            Run it as {NAMES[other]}
          </button>
        </p>
      )}
      {problem && other !== "anydice" && <Problem fault={problem} />}
      {problem?.limit && limits.value !== RAISED_LIMITS && (
        <button onClick={raiseLimits}>
          Allow {RAISED_LIMITS.seconds / 60} minutes and {RAISED_LIMITS.memory_mb / 1024} GB
        </button>
      )}
      {problem && !problem.limit && !problem.place && <button onClick={() => void run()}>Run again</button>}
      {!problem &&
        shown.value?.answer.notes.map((note) => (
          <p class="message warning note">
            <span>
              <strong>Note:</strong> {note}
            </span>
          </p>
        ))}
    </div>
  );
}

function LinkBanner() {
  const latest = latestDraft();
  return latest ? (
    <p class="banner">
      Edits here start a new draft.{" "}
      <button class="link" onClick={() => openDraft(latest.sheet, latest.key)}>
        Back to your draft
      </button>
    </p>
  ) : null;
}

function Sliders() {
  return numbers.value.length ? (
    <div class="card sliders" role="group" aria-label="Named numbers">
      {numbers.value.slice(0, MOST_SLIDERS).map((number, index) => (
        <Slider key={`${openings.value} ${index} ${number.name}`} index={index} {...number} />
      ))}
    </div>
  ) : null;
}

function CallHelp() {
  const [signature, summary] = enclosing.value ?? [];
  return (
    <p class="call-help">
      {signature ? (
        <>
          <code>{signature}</code> {summary}
        </>
      ) : (
        <span class="keys">
          <kbd>Ctrl</kbd> <kbd>Space</kbd> lists functions. Point at a word for help.
        </span>
      )}
    </p>
  );
}

export function Program() {
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (holder.current) mountEditor(holder.current);
  }, []);
  const broad = LONG_LINE.test(sheet.value.text);
  return (
    <section class={broad ? "program broad" : "program"} data-opening={openings.value} aria-labelledby="program-title">
      <div class="program-bar row">
        <h2 id="program-title" class="grow">
          Program
        </h2>
        <RollButton />
        <select
          aria-label="Dialect"
          value={sheet.value.dialect}
          onChange={({ currentTarget }) => change({ dialect: currentTarget.value as Dialect })}
        >
          {DIALECTS.map((dialect) => (
            <option value={dialect}>{NAMES[dialect]}</option>
          ))}
        </select>
      </div>
      <div class="card editor">
        {fromLink.value && <LinkBanner />}
        <div ref={holder} />
        <CallHelp />
      </div>
      <Messages />
      <Sliders />
      <Rolls />
    </section>
  );
}
