import { useLayoutEffect, useRef } from "preact/hooks";
import { change, fromLink, openDraft, openFile, openings, project } from "../documents/current.ts";
import { latestDraft } from "../documents/drafts.ts";
import { isSheet } from "../documents/project.ts";
import { asText, enclosing, mountEditor, suits } from "../editor/editor.ts";
import { DIALECTS, type Dialect, type Fault } from "../engine/protocol.ts";
import { RAISED_LIMITS, failure, fault, isCurrent, limits, raiseLimits, run, shown } from "../session.ts";
import { FileBar, SheetTable, pasteCells } from "./Files.tsx";
import { Problem } from "./Problem.tsx";
import { RollButton, Rolls } from "./Rolls.tsx";
import { Sliders } from "./Slider.tsx";

const NAMES: Record<Dialect, string> = { diceql: "diceql", anydice: "AnyDice" };

/** A number counts as one digit, so that a slider can't change the answer. */
const hasLongLine = (text: string) => /^[^#\n]{60}/m.test(text.replace(/-?[\d.]+/g, "0"));

function wouldFitRaised({ limit }: Fault) {
  const [seconds = Infinity, megabytes = 0] = limit?.needs ?? [];
  return limits.value !== RAISED_LIMITS && seconds < RAISED_LIMITS.seconds && megabytes < RAISED_LIMITS.memory_mb;
}

function Messages() {
  const [other, problem, answer] = [suits.value, fault.value, shown.value?.answer];
  const notes = failure.value || answer?.simulation ? [] : (answer?.notes ?? []);
  return (
    <div class="messages" aria-live="polite">
      {failure.value && <Problem fault={failure.value.fault} stale={!problem} />}
      {other && (
        <p class="message">
          <span>This looks like {NAMES[other]}.</span>
          <button class="primary" onClick={() => change({ dialect: other })}>
            Run it as {NAMES[other]}
          </button>
        </p>
      )}
      {problem && wouldFitRaised(problem) && (
        <button onClick={raiseLimits}>
          Allow {RAISED_LIMITS.seconds / 60} minutes and {RAISED_LIMITS.memory_mb / 1024} GB
        </button>
      )}
      {problem && !problem.limit && !problem.place && <button onClick={run}>Run again</button>}
      {notes.map((note) => (
        <p class={isCurrent(shown.value) ? "message warning note" : "message stale note"}>
          <span>
            <strong>{isCurrent(shown.value) ? "Note:" : "Before your last edit:"}</strong> {note}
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
      <button class="link" onClick={() => openDraft(latest.project, latest.key)}>
        Back to your draft
      </button>
    </p>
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
  const broad = project.value.files.length > 0 || hasLongLine(project.value.text);
  const sheet = isSheet(openFile.value);
  return (
    <section class={broad ? "program broad" : "program"} data-opening={openings.value} aria-labelledby="program-title">
      <div class="program-bar row">
        <h2 id="program-title" class="grow">
          Program
        </h2>
        <RollButton />
        <select
          aria-label="Dialect"
          value={project.value.dialect}
          onChange={({ currentTarget }) => change({ dialect: currentTarget.value as Dialect })}
        >
          {DIALECTS.map((dialect) => (
            <option value={dialect}>{NAMES[dialect]}</option>
          ))}
        </select>
      </div>
      <div class="card editor">
        <FileBar sheet={sheet} />
        <div ref={holder} hidden={sheet && !asText.value} onPasteCapture={sheet ? undefined : pasteCells} />
        {sheet ? !asText.value && <SheetTable key={openFile.value} name={openFile.value} /> : <CallHelp />}
      </div>
      {/* All that comes and goes is below the sliders, so that none moves under the pointer. */}
      <Sliders />
      <Messages />
      {fromLink.value && <LinkBanner />}
      <Rolls />
    </section>
  );
}
