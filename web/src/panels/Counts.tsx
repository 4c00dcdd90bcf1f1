// One row's counts in full, however long they are.
import { useState } from "preact/hooks";
import type { Table } from "../engine/protocol.ts";

function Digits({ name, digits }: { name: string; digits: string }) {
  const [copied, setCopied] = useState("");
  const copy = async () => {
    await navigator.clipboard.writeText(digits);
    setCopied(digits);
  };
  return (
    <div>
      <dt>
        {name}
        {digits.length > 12 && `, ${digits.length.toLocaleString("en")} digits`}{" "}
        {isSecureContext && (
          <button class="link" aria-label={`Copy ${name}`} onClick={() => void copy().catch(console.warn)}>
            {copied === digits ? "Copied" : "Copy"}
          </button>
        )}
      </dt>
      <dd tabIndex={digits.length > 200 ? 0 : undefined}>{digits}</dd>
    </div>
  );
}

export function Counts({ table: { columns, row_headers }, row }: { table: Table; row: number }) {
  const counted = columns.filter(({ total }) => total);
  const outcome = columns
    .slice(0, row_headers)
    .map(({ cells }) => cells[row])
    .join(", ");
  const [, view = "at"] = /^(at least|at most)/.exec(columns[0]?.header ?? "") ?? [];
  return (
    <div class="counts" role="group" aria-label="Counts">
      {counted.map(({ header, counts, total }) => (
        <dl>
          <Digits
            name={`${counted.length > 1 ? `${header}: count` : "count"} ${view === "at" ? view : `of ${view}`} ${outcome}`}
            digits={counts[row] ?? ""}
          />
          <Digits name="total" digits={total} />
        </dl>
      ))}
    </div>
  );
}
