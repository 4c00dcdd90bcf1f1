import type { Answer } from "../engine/protocol.ts";

/** Each `expect`. One that rests on a simulation has no verdict until that is over. */
export function Checks({ answer: { checks, passed, checked, simulation } }: { answer: Answer }) {
  return (
    <article class="card result checks">
      <h3>
        {simulation && checks.some(({ sampled }) => sampled) ? "Expectations" : `${passed} of ${checked} as expected`}
      </h3>
      <ul aria-label="Expectations">
        {checks.map(({ label, unmet, sampled }) => {
          const verdict = sampled && simulation ? "pending" : unmet.length ? "failed" : "passed";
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
