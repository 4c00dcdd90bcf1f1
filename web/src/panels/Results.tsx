import { useMemo } from "preact/hooks";
import { Badge, Figure } from "../charts/Figure.tsx";
import { change, project } from "../documents/current.ts";
import { type Block, VIEWS, type View } from "../engine/protocol.ts";
import { downloadResults, fault, isCurrent, shown, simulating, stopped, upToDate } from "../session.ts";
import { Checks } from "./Checks.tsx";
import { DataTable, breadth } from "./DataTable.tsx";

const MOST_BESIDE = 40; // characters: a broader table goes under its chart

const VIEW_NAMES: Record<View, string> = {
  exactly: "Exactly",
  "at-least": "At least",
  "at-most": "At most",
  summary: "Summary",
  grid: "Heat map",
};

export function ViewPicker({ gridded = false }: { gridded?: boolean }) {
  const { view } = project.value;
  return (
    <div class="segments" role="radiogroup" aria-label="View">
      {VIEWS.filter((each) => each !== "grid" || gridded || view === "grid").map((each) => (
        <label>
          <input type="radio" name="view" checked={view === each} onChange={() => change({ view: each })} />
          {VIEW_NAMES[each]}
        </label>
      ))}
    </div>
  );
}

export function Result({ block: { charts, summary, tables, exact, sampled } }: { block: Block }) {
  const beside = tables.length > 0 && tables.every((table) => breadth(table) <= MOST_BESIDE);
  const layout = charts.length ? (beside ? "beside" : "") : "values";
  return (
    <article class={`card result ${layout}`}>
      {charts.length > 0 && (
        <div class="figures">
          {charts.map((chart) => (
            <Figure chart={chart} exact={exact} sampled={sampled} />
          ))}
          {summary.map((table) => (
            <DataTable table={table} label="Summary" />
          ))}
        </div>
      )}
      {tables.length > 0 && (
        <div class="tables">
          {!charts.length && <Badge exact={exact} sampled={sampled} />}
          {tables.map((table) => (
            <DataTable table={table} label="Table" />
          ))}
        </div>
      )}
    </article>
  );
}

function Placeholder() {
  if (fault.value || stopped.value) return <p class="empty">There is no result yet.</p>;
  if (shown.value) {
    const example = project.value.dialect === "anydice" ? "output 3d6" : "3d6 vs d20";
    return (
      <p class="empty">
        There is no result yet. Add a line such as <code>{example}</code>, or start from an example.
      </p>
    );
  }
  return (
    <div class="card skeleton" aria-hidden="true">
      {[1, 3, 6, 10, 15, 21, 25, 27, 27, 25, 21, 15, 10, 6, 3, 1].map((ways) => (
        <i style={{ height: `${3 * ways}%` }} />
      ))}
    </div>
  );
}

export function Results() {
  const { answer, project: answered } = shown.value ?? {};
  const blocks = useMemo(() => answer?.blocks.map((block) => <Result block={block} />), [answer]);
  const any = !!answer && answer.blocks.length + answer.checked > 0;
  const finished = upToDate.value && !simulating.value;
  return (
    <>
      <h2 class="unseen">Results</h2>
      <div class="toolbar">
        <ViewPicker gridded={answer?.gridded} />
        <label class="check">
          <input
            type="checkbox"
            checked={project.value.fractions}
            onChange={({ currentTarget }) => change({ fractions: currentTarget.checked })}
          />
          Exact fractions
        </label>
        <div class="row downloads">
          {(["csv", "json"] as const).map((format) => (
            <button
              class="small"
              aria-label={`Download ${format.toUpperCase()}`}
              disabled={!finished || !any}
              onClick={() => answered && void downloadResults(answered, format)}
            >
              ↓ {format.toUpperCase()}
            </button>
          ))}
        </div>
      </div>
      {any && !upToDate.value && (fault.value ?? stopped.value) && (
        <p class="outdated">
          These are the results of an earlier {isCurrent(shown.value) ? "view" : "version of the program"}.
        </p>
      )}
      <div
        class={upToDate.value ? "results" : "results behind"}
        aria-busy={!finished && !fault.value && !stopped.value}
        data-current={finished}
      >
        {!!answer?.checked && <Checks answer={answer} />}
        {any ? blocks : <Placeholder />}
        {!!answer?.omitted && (
          <p class="empty">
            {answer.omitted.toLocaleString("en")} more results aren't shown. The downloads have them all.
          </p>
        )}
      </div>
    </>
  );
}
