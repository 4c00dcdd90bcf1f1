// The page's side of the worker: a queue of calls, stopping them, and starting again after a death.
import { signal } from "@preact/signals";
import type { Calls, Fault, Limits, Message, Request } from "./protocol.ts";

/** Neither field is there if the call was stopped, or a newer one took its slot. */
export interface Outcome<Value> {
  value?: Value;
  fault?: Fault;
}

export type Status =
  | { kind: "loading"; what: string; share: number }
  | { kind: "working"; states: number; trials?: number; importing?: string }
  | { kind: "stopping" }
  | { kind: "idle" }
  | { kind: "broken" };

interface Call extends Request {
  /** Only the newest call in a slot waits. */
  slot: string | symbol;
  settle(outcome: Outcome<unknown>): void;
  /** The module whose download it waits for. */
  needs?: string;
  stopping?: boolean;
}

const GRACE_MS = 2000; // a native step can't be interrupted: after this long, the worker is replaced
const IMPORT_MS = 30_000; // more grace during an import, which a new worker would only have to repeat
const OVERRUN_SECONDS = 20; // past the time limit, for laying out the results
const DIED: Fault = {
  message: "the engine stopped unexpectedly, and has been restarted",
  hint: "your text is safe; if it happens again, the program may need more memory than this browser allows",
};
const TOO_DEEP: Fault = {
  message: "this is nested too deeply for a browser",
  hint: "the diceql command can go deeper",
};
const OVERRAN: Fault = {
  message: "this ran past the time limit",
  hint: "use fewer or smaller dice",
  limit: { needs: [0, 0] },
};

const isJob = (call: Call): call is Call & { given: { limits: Limits } } => "limits" in call.given;
/** A file is of the program as it was when asked for, so nothing that comes later makes it stale. */
const makesFile = (method: keyof Calls) => method === "export";

export class Engine {
  readonly status = signal<Status>({ kind: "idle" });
  #worker?: Worker;
  #ready = false;
  #waiting = new Map<Call["slot"], Call>();
  #running?: Call;
  #startedAt = 0;
  #importing = false;
  #overrun = 0;
  #timers: number[] = [];
  #download?: Status;

  ask<Method extends keyof Calls>(method: Method, given: Parameters<Calls[Method]>[0]) {
    return new Promise<Outcome<ReturnType<Calls[Method]>>>((settle) => {
      const slot = makesFile(method) || method === "enter" ? Symbol() : method;
      this.#waiting.get(slot)?.settle({});
      this.#waiting.set(slot, { method, given, slot, settle: settle as Call["settle"], ticket: "" });
      if (!this.#worker && this.status.peek().kind !== "broken") this.start();
      this.#next();
    });
  }

  stop() {
    if (this.#running && isJob(this.#running)) {
      this.#running.stopping = true;
      this.status.value = { kind: "stopping" };
    }
    this.#cancel(isJob, 0);
  }

  /** It starts again when it is next asked. */
  close() {
    this.#end();
    this.#release()?.settle({});
    this.#drop(() => true, {});
  }

  /** Stop a call that nobody waits for any more. */
  forget(method: keyof Calls) {
    this.#cancel((call) => call.method === method, 0);
  }

  /** Stop the jobs that a change of program leaves without a use. */
  stopStale(patience: number) {
    this.#cancel((call) => isJob(call) && !makesFile(call.method), patience);
  }

  /** Drop the waiting calls that match, and end a running one once it has had `patience` milliseconds. */
  #cancel(matches: (call: Call) => boolean, patience: number) {
    this.#drop(matches, {});
    const call = this.#running;
    if (call && matches(call)) {
      const left = Math.max(0, this.#startedAt + patience - performance.now());
      this.#after(left, () => URL.revokeObjectURL(call.ticket));
      this.#after(left + GRACE_MS, () => this.#after(this.#importing ? IMPORT_MS : 0, () => this.#replace({})));
    }
    this.#next();
  }

  start() {
    const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
    const receive = (message: Message) => {
      if (worker !== this.#worker) return;
      if (message.kind === "ready" && message.lock) {
        void navigator.locks.request(message.lock, () => receive({ kind: "died", reason: "the worker has gone" }));
      }
      this.#receive(message);
    };
    worker.onmessage = ({ data }: MessageEvent<Message>) => receive(data);
    worker.onerror = ({ message }) => receive({ kind: "died", reason: message });
    this.#worker = worker;
    this.status.value = { kind: "loading", what: "the engine", share: 0 };
  }

  #receive(message: Message) {
    switch (message.kind) {
      case "download":
        this.#download = { ...message, kind: "loading" };
        if (this.status.peek().kind === "loading") this.status.value = this.#download;
        return;
      case "progress":
        this.#watch();
        return this.#working({ ...message, kind: "working" });
      case "importing":
        return this.#working({ kind: "working", states: 0, importing: message.module });
      case "died":
        console.error(message.reason);
        if (this.#ready)
          return this.#replace({ fault: /call stack|too much recursion/.test(message.reason) ? TOO_DEEP : DIED });
        this.#end();
        this.status.value = { kind: "broken" };
        return;
      case "ready":
        this.#ready = true;
        break;
      case "downloaded": {
        const fault = {
          message: `this needs ${message.module}, which couldn't be downloaded`,
          hint: "check the connection, and run it again",
        };
        if (message.failed) this.#drop((call) => call.needs === message.module, { fault });
        for (const call of this.#waiting.values()) if (call.needs === message.module) delete call.needs;
        break;
      }
      case "needs": {
        const call = this.#release();
        this.#download = { kind: "loading", what: message.module, share: 0 };
        if (call && this.#waiting.has(call.slot)) call.settle({});
        else if (call) this.#waiting.set(call.slot, { ...call, needs: message.module });
        break;
      }
      default:
        this.#release()?.settle(message.kind === "stopped" ? {} : message);
    }
    this.#next();
  }

  #next() {
    if (!this.#ready || this.#running) return;
    const free = [...this.#waiting.values()].filter((call) => !call.needs);
    const call = free.find((each) => !isJob(each)) ?? free[0];
    if (!call) {
      this.status.value = (this.#waiting.size > 0 && this.#download) || { kind: "idle" };
      return;
    }
    this.#waiting.delete(call.slot);
    this.#running = { ...call, ticket: URL.createObjectURL(new Blob()) };
    this.#startedAt = performance.now();
    this.#worker?.postMessage({
      method: call.method,
      given: call.given,
      ticket: this.#running.ticket,
    } satisfies Request);
    this.#working({ kind: "working", states: 0 });
    this.#watch();
  }

  #working(status: Status & { kind: "working" }) {
    this.#importing = !!status.importing;
    if (this.#running && isJob(this.#running) && !this.#running.stopping) this.status.value = status;
  }

  /** A worker that reports its progress keeps to the limits by itself. */
  #watch() {
    const call = this.#running;
    clearTimeout(this.#overrun);
    if (!call) return;
    const seconds = (isJob(call) ? call.given.limits.seconds : 0) + OVERRUN_SECONDS;
    this.#overrun = window.setTimeout(() => this.#replace({ fault: OVERRAN }), 1000 * seconds);
  }

  /** A timer that ends with the running call. */
  #after(milliseconds: number, action: () => void) {
    this.#timers.push(window.setTimeout(action, milliseconds));
  }

  #release(): Call | undefined {
    const call = this.#running;
    this.#running = undefined;
    this.#timers.splice(0).forEach(clearTimeout);
    this.#watch();
    if (call) URL.revokeObjectURL(call.ticket);
    return call;
  }

  #drop(matches: (call: Call) => boolean, outcome: Outcome<never>) {
    for (const call of [...this.#waiting.values()].filter(matches)) {
      this.#waiting.delete(call.slot);
      call.settle(outcome);
    }
  }

  #end() {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#ready = false;
    for (const call of this.#waiting.values()) delete call.needs;
  }

  /** The running call isn't tried again, since it may be what killed the worker. */
  #replace(outcome: Outcome<never>) {
    this.#end();
    this.#release()?.settle(outcome);
    this.start();
  }
}

export const engine = new Engine();
