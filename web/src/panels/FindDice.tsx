import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { Figure } from "../charts/Figure.tsx";
import { sheet } from "../documents/current.ts";
import { append } from "../editor/editor.ts";
import { type Outcome, engine } from "../engine/client.ts";
import type { Fit, Fits } from "../engine/protocol.ts";
import { jobOf, shown, upToDate } from "../session.ts";
import { Problem } from "./Program.tsx";
import { ViewPicker } from "./Results.tsx";
import { showResults } from "./tab.ts";

const using = signal("");

function add(source: string) {
  append(source);
  showResults();
}

function Found({ found: { charts, fits, simpler, searched, sampled } }: { found: Fits }) {
  const addable = sheet.value.dialect === "diceql";
  const rows = (fits: Fit[]) =>
    fits.map(({ source, distance, mean, stddev }) => (
      <tr>
        <th scope="row" class="left">
          <code>{source}</code>
        </th>
        {[distance, mean, stddev].map((figure) => (
          <td>{figure}</td>
        ))}
        {addable && (
          <td>
            <button class="link" aria-label={`Add ${source} to the program`} onClick={() => add(source)}>
              Add
            </button>
          </td>
        )}
      </tr>
    ));
  return (
    <article class="card result">
      <div class="figures">
        {charts.map((chart) => (
          <Figure
            chart={chart}
            exact={chart.style === "map" || chart.series.every(({ exact }) => exact)}
            sampled={sampled}
          />
        ))}
      </div>
      <div class="tables fits">
        <div class="rows" role="group" aria-label="Closest dice" tabIndex={0}>
          <table>
            <thead>
              <tr>
                <th scope="col" class="left">
                  dice
                </th>
                {["distance", "mean", "std dev"].map((header) => (
                  <th scope="col">{header}</th>
                ))}
                {addable && <td />}
              </tr>
            </thead>
            <tbody>
              {rows(fits)}
              {simpler.length > 0 && (
                <tr>
                  <td class="group" colSpan={addable ? 5 : 4}>
                    With fewer parts
                  </td>
                </tr>
              )}
              {rows(simpler)}
            </tbody>
          </table>
        </div>
        <p class="remark">Distance is the largest gap between the at-least chances: 0 is the same roll. {searched}</p>
      </div>
    </article>
  );
}

export function FindDice() {
  const current = upToDate.value ? shown.value : null;
  const targets = shown.value?.answer.targets ?? [];
  const [chosen, choose] = useState(0);
  const [outcome, setOutcome] = useState<Outcome<Fits>>({});
  const [searches, setSearches] = useState(0);
  const target = (targets.find(({ index }) => index === chosen) ?? targets[0])?.index;

  useEffect(() => {
    let wanted = true;
    setOutcome({});
    if (current && target !== undefined) {
      const given = { ...jobOf(current.sheet), target, using: using.value, view: current.sheet.view };
      void engine.ask("fit", given).then((found) => wanted && setOutcome(found));
    }
    return () => (wanted = false);
  }, [current, target, searches]);

  const search = (event: Event) => {
    event.preventDefault();
    setSearches(searches + 1);
  };
  return (
    <>
      <h2 class="unseen">Find dice</h2>
      <p class="lead">
        Plain dice that come closest to one of your results. For a curve of your own, put its weights in the program:{" "}
        <code>{"d{0: 5, 1: 20, 2: 50, 3: 25}"}</code>.
      </p>
      {target === undefined ? (
        <p class="empty">The program has no roll of numbers to match yet.</p>
      ) : (
        <form class="toolbar" onSubmit={search}>
          <label class="field">
            Find dice like
            <select value={target} onChange={({ currentTarget }) => choose(Number(currentTarget.value))}>
              {targets.map(({ index, label }) => (
                <option value={index}>{label}</option>
              ))}
            </select>
          </label>
          <label class="field">
            using
            <input
              placeholder="d4, d6, d8, d10, d12, d20"
              value={using.value}
              autocapitalize="off"
              onInput={({ currentTarget }) => (using.value = currentTarget.value)}
            />
          </label>
          <button class="primary">Search</button>
          <span class="grow" />
          <ViewPicker />
        </form>
      )}
      <div aria-live="polite">{outcome.fault && <Problem fault={{ ...outcome.fault, place: null }} />}</div>
      {outcome.value && <Found found={outcome.value} />}
    </>
  );
}
