import { signal } from "@preact/signals";
import { useState } from "preact/hooks";
import { Figure } from "../charts/Figure.tsx";
import { openings, project } from "../documents/current.ts";
import { append } from "../editor/editor.ts";
import type { Fit, Fits } from "../engine/protocol.ts";
import { shown } from "../session.ts";
import { Inquiry, hindrance } from "./Inquiry.tsx";
import { ViewPicker } from "./Results.tsx";
import { showResults } from "./tab.ts";

const using = signal("");
/** By its label, and which of those with that label, since its place changes as lines come and go. */
const chosen = signal<{ label: string; repeat: number; opening: number } | null>(null);

function add(source: string) {
  append(source);
  showResults();
}

function Found({ found: { charts, fits, simpler, searched, sampled } }: { found: Fits }) {
  const addable = project.value.dialect === "diceql";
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
            exact={!("series" in chart) || chart.series.every(({ exact }) => exact)}
            sampled={sampled}
            backdrop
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
  const targets = (shown.value?.answer.targets ?? []).map((each, place, all) => ({
    ...each,
    repeat: all.slice(0, place).filter(({ label }) => label === each.label).length,
    opening: openings.value,
  }));
  const wanted = chosen.value?.opening === openings.value ? chosen.value : null;
  const target = wanted
    ? targets.find(({ label, repeat }) => label === wanted.label && repeat === wanted.repeat)
    : targets[0];
  const [searched, setSearched] = useState({ using: using.value, times: 0 });
  const search = (event: Event) => {
    event.preventDefault();
    setSearched({ using: using.value, times: searched.times + 1 });
  };
  const lack =
    wanted && targets.length
      ? `The program no longer has the result “${wanted.label}”. Choose another.`
      : "The program has no roll of numbers to match yet.";
  return (
    <>
      <h2 class="unseen">Find dice</h2>
      <p class="lead">
        Plain dice that come closest to one of your results. For a curve of your own, put its weights in the program:{" "}
        <code>{"d{0: 5, 1: 20, 2: 50, 3: 25}"}</code>.
      </p>
      {targets.length > 0 && (
        <form class="toolbar" onSubmit={search}>
          <label class="field">
            Find dice like
            <select
              value={target?.index ?? ""}
              onChange={({ currentTarget }) =>
                (chosen.value = targets.find(({ index }) => String(index) === currentTarget.value) ?? null)
              }
            >
              {!target && <option value="" disabled />}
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
      {target ? (
        <Inquiry
          key={searched.times}
          method="fit"
          given={{ target: target.index, using: searched.using, view: project.value.view }}
        >
          {(found) => <Found found={found} />}
        </Inquiry>
      ) : (
        <p class="empty">{hindrance() || lack}</p>
      )}
    </>
  );
}
