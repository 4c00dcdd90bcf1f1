import type { Answer } from "../engine/protocol.ts";
import { stopped } from "../session.ts";

/** Each `expect`. One that rests on a simulation has no verdict until that is over or stopped. */
export function Checks({ answer: { checks, passed, checked, simulation } }: { answer: Answer }) {
  const playing = simulation && !stopped.value;
  return (
    <article class="card result checks">
      <h3>
        {playing && checks.some(({ sampled }) => sampled) ? "Expectations" : `${passed} of ${checked} as expected`}
      </h3>
      <ul aria-label="Expectations">
        {checks.map(({ label, unmet, sampled }) => {
          const verdict = sampled && playing ? "pending" : unmet.length ? "failed" : "passed";
          return (
            <li>
              <b class={verdict}>{verdict}</b>
              <span>
                {label}
                {sampled && <i class="faint"> (simulated)</i>}
                {verdict === "failed" && unmet.map((reason) => <p class="remark">{reason}</p>)}
              </span>
            </li>
          );
        })}
      </ul>
      {checked > checks.length && <p class="remark">The downloads have {checked - checks.length} more.</p>}
    </article>
  );
}
