import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { longest, px } from "../charts/drawing.ts";
import type { Column, Table } from "../engine/protocol.ts";
import { Counts } from "./Counts.tsx";

const ROW_HEIGHT = 28; // as in results.css
const WINDOW = 60; // the rows of a long table that are in the page at once
const STRIDE = 15;
const MOST_PLAIN = 600; // a table of up to this many cells is in the page whole
const MANY_ROWS = 30; // from here there is a way to jump to one
const LONG_CELL = 40;

/** `jumps` counts the times that the chosen row was asked for by name. */
type Props = Table & { label: string; chosen?: number; jumps: number; choose: (row: number) => void };

function Rows({ columns, row_headers, middle, label, chosen, jumps, choose }: Props) {
  const [scrolled, setScrolled] = useState(0);
  const count = columns[0]?.cells.length ?? 0;
  const windowed = count > WINDOW && count * columns.length > MOST_PLAIN;
  const first = windowed ? Math.max(0, Math.min(scrolled - STRIDE, count - WINDOW)) : 0;
  const rows = Array.from({ length: windowed ? WINDOW : count }, (_, place) => first + place);
  const [widths, tallest] = useMemo(
    () => [
      columns.map(({ cells }) => longest(cells)),
      columns.reduce((most, { bars }) => bars.reduce((a, b) => Math.max(a, b), most), 0),
    ],
    [columns],
  );
  // Bars can be compared only in columns of one width.
  const barWidth = `${80 / columns.filter(({ bars }) => bars.length).length}%`;
  // A long table opens where the chances are, and not in a tail of almost nothing.
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const [element, row] = [scroller.current, jumps ? (chosen ?? middle) : middle];
    const top = windowed ? (row + 1) * ROW_HEIGHT : (element?.querySelectorAll("tr")[row + 1]?.offsetTop ?? 0);
    if (windowed || jumps || count > 2 * MANY_ROWS) element?.scrollTo({ top: top - element.clientHeight / 2 });
  }, [count, jumps, columns[0]?.header]);
  const spacer = (skipped: number) =>
    skipped > 0 && <tr aria-hidden="true" style={{ height: px(skipped * ROW_HEIGHT) }} />;
  const cell = ({ cells, align, bars }: Column, place: number, row: number) => {
    const bar = bars[row] ? { "--bar": `${(100 * bars[row]) / tallest}%` } : undefined;
    return place < row_headers ? (
      <th scope="row" class={align}>
        {cells[row]}
      </th>
    ) : (
      <td class={!windowed && (cells[row]?.length ?? 0) > LONG_CELL ? "long" : align} style={bar}>
        {cells[row]}
      </td>
    );
  };
  return (
    <div
      ref={scroller}
      class={windowed ? "rows windowed" : "rows"}
      role="group"
      aria-label={label}
      tabIndex={0}
      onScroll={({ currentTarget }) => setScrolled(STRIDE * Math.floor(currentTarget.scrollTop / ROW_HEIGHT / STRIDE))}
    >
      <table aria-rowcount={count + 1}>
        <thead class={columns.some(({ header }) => header) ? undefined : "unseen"}>
          <tr aria-rowindex={1}>
            {columns.map(({ header, align, bars }, place) => (
              <th scope="col" class={align} style={bars.length ? { width: barWidth } : undefined}>
                <div style={windowed ? { minWidth: `${widths[place] ?? 0}ch` } : undefined}>
                  {header || <span class="unseen">result</span>}
                </div>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {spacer(first)}
          {rows.map((row) => (
            <tr
              key={row}
              aria-rowindex={row + 2}
              aria-current={row === chosen || undefined}
              onClick={() => choose(row)}
            >
              {columns.map((column, place) => cell(column, place, row))}
            </tr>
          ))}
          {spacer(count - first - rows.length)}
        </tbody>
      </table>
    </div>
  );
}

/** About how many characters wide a table is. */
export const breadth = ({ columns }: Table) =>
  columns.reduce((sum, { header, cells }) => sum + 2 + Math.max(longest(header.split(" ")), longest(cells)), 0);

/** The row that is headed by this text, or else by the nearest number. */
function rowOf(cells: string[], typed: string): number | undefined {
  const wanted = typed.trim().toLowerCase().replace(/^[−–]/, "-");
  const headings = cells.map((cell) => cell.toLowerCase());
  if (headings.includes(wanted)) return headings.indexOf(wanted);
  const gaps = headings.map((each) => Math.abs(Number.parseFloat(each) - Number(wanted.replace(/[,_ ]/g, "") || NaN)));
  const nearest = gaps.reduce((best, gap, row) => (gap < (gaps[best] ?? Infinity) ? row : best), -1);
  const row = nearest < 0 ? headings.findIndex((each) => wanted && each.includes(wanted)) : nearest;
  return row < 0 ? undefined : row;
}

export function DataTable({ table, label }: { table: Table; label: string }) {
  // By its heading, so that the choice outlasts a change of view or of program.
  const [{ heading, row: place, jumps }, setChoice] = useState({ heading: "", row: -1, jumps: 0 });
  const headings = table.columns[0]?.cells ?? [];
  const found = headings[place] === heading ? place : heading ? headings.indexOf(heading) : -1;
  const counted = table.columns.some(({ total }) => total);
  const chosen = found >= 0 ? found : counted ? table.middle : undefined;
  const choose = (row: number | undefined, jumped = 0) =>
    row !== undefined && setChoice({ heading: headings[row] ?? "", row, jumps: jumps + jumped });
  return (
    <div class="table">
      {table.title && <h3>{table.title}</h3>}
      {table.facts.length > 0 && (
        <ul class="facts">
          {table.facts.map((fact) => (
            <li>{fact}</li>
          ))}
        </ul>
      )}
      {(counted || headings.length >= MANY_ROWS) && (
        <label class="field jump">
          Go to
          <input
            placeholder={headings[table.middle]}
            autocapitalize="off"
            onInput={({ currentTarget }) => choose(rowOf(headings, currentTarget.value), 1)}
          />
        </label>
      )}
      {table.columns.length > 0 && (
        <Rows {...table} {...{ label, chosen, jumps }} choose={(row) => counted && choose(row)} />
      )}
      {counted && <Counts table={table} row={chosen ?? 0} />}
      {table.remarks.map((remark) => (
        <p class="remark">{remark}</p>
      ))}
    </div>
  );
}
