// A further question about the program, which waits until that has an answer.
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { project } from "../documents/current.ts";
import { type Outcome, engine } from "../engine/client.ts";
import type { Calls, Job } from "../engine/protocol.ts";
import { fault, isCurrent, jobOf, shown, simulating, stopped } from "../session.ts";
import { Problem } from "./Problem.tsx";

type Asked = "fit" | "sensitivity" | "explain";
interface Props<Method extends Asked> {
  method: Method;
  /** It is asked again when this changes. */
  given: Omit<Parameters<Calls[Method]>[0], keyof Job>;
  children: (value: ReturnType<Calls[Method]>) => ComponentChildren;
}

function Asking<Method extends Asked>({ method, given, children }: Props<Method>) {
  const [outcome, setOutcome] = useState<Outcome<ReturnType<Calls[Method]>>>();
  const ask = () => {
    setOutcome(undefined);
    void engine.ask(method, { ...jobOf(project.value), ...given }).then(setOutcome);
  };
  useEffect(() => {
    ask();
    return () => engine.forget(method);
  }, []);
  if (!outcome) return <p class="empty">Working it out…</p>;
  if (outcome.value) return children(outcome.value);
  if (outcome.fault) return <Problem fault={outcome.fault} />;
  return (
    <p class="empty">
      This was stopped. <button onClick={ask}>Try again</button>
    </p>
  );
}

/** What keeps the program from being asked about, or "". */
export function hindrance(): string {
  if (fault.value) return "The program has an error. Put that right first.";
  if (isCurrent(shown.value) && !simulating.value) return "";
  return stopped.value ? "The program was stopped. Run it again first." : "Waiting for the program's results…";
}

export function Inquiry<Method extends Asked>(props: Props<Method>) {
  const { text, dialect, files } = project.value;
  return hindrance() ? (
    <p class="empty">{hindrance()}</p>
  ) : (
    <Asking key={JSON.stringify([text, dialect, files, props.given])} {...props} />
  );
}
