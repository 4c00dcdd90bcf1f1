import { useState } from "preact/hooks";
import { Inquiry } from "./Inquiry.tsx";

/** A line that wraps keeps its depth. */
export function Lines({ lines }: { lines: string[] }) {
  return (
    <code class="lines">
      {lines.map((line) => (
        <span style={{ marginLeft: `min(${line.search(/\S|$/)}ch, 50%)` }}>{line.trimStart()}</span>
      ))}
    </code>
  );
}

export function Explain() {
  const [lowered, setLowered] = useState(false);
  return (
    <>
      <h2 class="unseen">Explain</h2>
      <p class="lead">Where the work goes: each game's states, how many values each argument has, and the method.</p>
      <div class="toolbar">
        <label class="check">
          <input
            type="checkbox"
            checked={lowered}
            onChange={({ currentTarget }) => setLowered(currentTarget.checked)}
          />
          Show the lowered program
        </label>
      </div>
      <Inquiry method="explain" given={{ lowered }}>
        {(lines) => (
          <article class="card explanation">
            <Lines lines={lines} />
          </article>
        )}
      </Inquiry>
    </>
  );
}
