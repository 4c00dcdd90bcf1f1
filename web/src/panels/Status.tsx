import { useEffect, useState } from "preact/hooks";
import { engine } from "../engine/client.ts";
import { players } from "../engine/helpers.ts";
import { run, shown, simulating, stop, stopped, upToDate } from "../session.ts";

const QUIET_MS = 400; // quicker work than this shows no progress

function Working({ states, trials, importing }: { states: number; trials?: number; importing?: string }) {
  const [ticks, setTicks] = useState(0);
  // The page keeps the time, since the engine is silent during a native step.
  useEffect(() => {
    const timer = setInterval(() => setTicks((before) => before + 1), QUIET_MS);
    return () => clearInterval(timer);
  }, []);
  if (!ticks) return null;
  return (
    <>
      <progress aria-label="Working" />
      <span>
        {importing ? `Starting ${importing}` : "Working"}, {Math.ceil((ticks * QUIET_MS) / 1000)} s
        {trials ? `, ${trials.toLocaleString("en")} trials` : states > 0 && `, ${states.toLocaleString("en")} states`}
      </span>
      <button onClick={stop}>Stop</button>
    </>
  );
}

function Simulating({ played, trials }: { played: number; trials: number }) {
  const workers = players.value.size;
  return (
    <>
      <progress aria-label="Simulating" value={played / trials} />
      <span>
        Simulating, {played.toLocaleString("en")} of {trials.toLocaleString("en")} trials
        {workers > 1 && `, on ${workers} workers`}
      </span>
      <button onClick={stop}>Stop</button>
    </>
  );
}

function announcement(): string {
  if (engine.status.value.kind === "broken") return "The engine couldn't be loaded.";
  if (stopped.value) return "Stopped.";
  if (simulating.value) return "Simulating.";
  if (upToDate.value) return "The results are ready.";
  return engine.status.value.kind === "loading" && !shown.value ? "Loading the engine." : "";
}

export function Status() {
  const status = engine.status.value;
  return (
    <div class="status" data-state={status.kind}>
      <span class="unseen" role="status">
        {announcement()}
      </span>
      {simulating.value && <Simulating {...simulating.value} />}
      {status.kind === "loading" && !simulating.value && (
        <>
          <progress aria-label={`Loading ${status.what}`} value={status.share} />
          <span>
            {status.share < 0.99
              ? `Loading ${status.what}, ${Math.floor(100 * status.share)}%`
              : `Starting ${status.what}`}
          </span>
        </>
      )}
      {status.kind === "working" && !simulating.value && <Working {...status} />}
      {status.kind === "broken" && (
        <>
          <span>The engine couldn't be loaded. Check the connection.</span>
          <button onClick={() => engine.start()}>Try again</button>
        </>
      )}
      {stopped.value && status.kind !== "working" && (
        <>
          <span>Stopped</span>
          <button onClick={run}>Run again</button>
        </>
      )}
    </div>
  );
}
