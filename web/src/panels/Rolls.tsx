import { signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { openings, project } from "../documents/current.ts";
import type { Project } from "../documents/project.ts";
import { type Outcome, engine } from "../engine/client.ts";
import type { Roll } from "../engine/protocol.ts";
import { isCurrent, jobOf } from "../session.ts";
import { Lines } from "./Explain.tsx";
import { Problem } from "./Problem.tsx";

const latest = signal<Outcome<Roll[]> & { count: number; opening?: number; project: Project }>({
  count: 0,
  project: project.value,
});

async function roll() {
  const asked = { opening: openings.value, project: project.value };
  const outcome = await engine.ask("roll", jobOf(asked.project));
  if (outcome.value ?? outcome.fault) latest.value = { ...outcome, count: latest.value.count + 1, ...asked };
}

export function RollButton() {
  return (
    <button class="roll" onClick={() => void roll()}>
      <svg viewBox="0 0 16 16" aria-hidden="true" style={{ rotate: `${latest.value.count * 90}deg` }}>
        <rect x="1.2" y="1.2" width="13.6" height="13.6" rx="3" fill="none" stroke="currentColor" stroke-width="1.4" />
        {[5, 8, 11].map((at) => (
          <circle cx={at} cy={at} r="1.2" fill="currentColor" />
        ))}
      </svg>
      Roll
    </button>
  );
}

export function Rolls() {
  const holder = useRef<HTMLDivElement>(null);
  const { value: rolls, fault, count } = latest.value.opening === openings.value ? latest.value : { count: 0 };
  const stale = !isCurrent(latest.value);
  useEffect(() => {
    if (count) holder.current?.querySelector("li, p")?.scrollIntoView({ block: "nearest" });
  }, [count]);
  return (
    <div ref={holder} class="rolls" aria-live="polite">
      {fault && <Problem fault={fault} stale={stale} />}
      {rolls?.length === 0 && !stale && <p class="faint">There is nothing to roll yet.</p>}
      {!!rolls?.length && stale && <p class="faint">Rolled before your last edit:</p>}
      {!!rolls?.length && (
        <ol class={stale ? "card stale" : "card"} key={count} aria-label="Rolls" tabIndex={0}>
          {rolls.map(({ label, value, exact, trace }) => (
            <li>
              <div class="row">
                <span class="grow">{label}</span> <b>{exact ? value : `≈ ${value}`}</b>
              </div>
              <Lines lines={trace.split("\n")} />
            </li>
          ))}
        </ol>
      )}
    </div>
  );
}
