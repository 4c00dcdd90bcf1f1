import { Inquiry } from "./Inquiry.tsx";
import { Result } from "./Results.tsx";

export function Sensitivity() {
  return (
    <>
      <h2 class="unseen">Sensitivity</h2>
      <p class="lead">
        Which numbers matter most to the last result. Each named number is moved down and up: a whole one by 1, and any
        other by a tenth of itself.
      </p>
      <Inquiry method="sensitivity" given={{}}>
        {(block) => <Result block={block} />}
      </Inquiry>
    </>
  );
}
