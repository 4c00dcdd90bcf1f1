// The diceql wheel in Pyodide, answering one request at a time.
import type * as Pyodide from "pyodide";
import manifest from "../../.engine/manifest.json";
import type { Message, Reply, Request } from "./protocol.ts";
import { type Create, fromSnapshot, unpack } from "./snapshot.ts";

interface Glue {
  fetch_on_import(obtain: (module: string) => boolean, ...modules: string[]): void;
  handle(method: string, given: string, report: (states: number, trials: number) => boolean): string;
}

const WHEELS: Record<string, { path: string; bytes: number }> = manifest.lazy;
const ROOT = new URL(import.meta.env.DEV ? "/" : "..", self.location.href);
const WORTH_KEEPING_MS = 1000;
const plainFetch = fetch.bind(self);

const post = (message: Message) => self.postMessage(message);
const die = (reason: unknown) => post({ kind: "died", reason: String(reason) });

/** A fetch that tells the page how much of `bytes` has come, over all of its uses. */
function followedFetch(what: string, bytes: number): typeof fetch {
  let received = 0;
  let percent = 0;
  const count = (chunk: Uint8Array) => {
    received += chunk.length;
    if (received / bytes < (percent + 1) / 100) return;
    percent = Math.floor((100 * received) / bytes);
    post({ kind: "download", what, share: Math.min(1, received / bytes) });
  };
  return async (...request) => {
    const response = await plainFetch(...request);
    if (!response.ok) throw new Error(`${response.url} gave status ${response.status}`);
    // The response itself is passed on, so that the browser can keep its compiled WebAssembly.
    response
      .clone()
      .body?.pipeTo(new WritableStream({ write: count }))
      .catch(() => undefined);
    return response;
  };
}

const bytesOf = async (path: string, get: typeof fetch) => (await get(new URL(path, ROOT))).arrayBuffer();

async function inflated(path: string, get: typeof fetch) {
  const { body } = await get(new URL(path, ROOT));
  return new Uint8Array(await new Response(body?.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
}

const downloading = new Set<string>();
const downloaded = new Map<string, ArrayBuffer>();

async function download(module: string) {
  const wheel = WHEELS[module];
  if (!wheel || downloading.has(module)) return;
  downloading.add(module);
  const archive = await bytesOf(wheel.path, followedFetch(module, wheel.bytes)).catch(() => null);
  if (archive) downloaded.set(module, archive);
  downloading.delete(module);
  post({ kind: "downloaded", module, failed: !archive });
}

/** For use in the middle of a call, which can't wait for a promise. Null if it fails. */
function fetchAtOnce(address: string | URL): ArrayBuffer | null {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "arraybuffer" });
  try {
    request.open("GET", address, false);
    request.send();
    return request.status === 200 ? (request.response as ArrayBuffer) : null;
  } catch {
    return null;
  }
}

async function start() {
  const get = followedFetch("the engine", manifest.bytes);
  // Pyodide doesn't report a file that fails to come, so this does, and the page then ends the worker.
  self.fetch = (...request) =>
    get(...request).catch((error: unknown) => {
      die(error);
      return new Promise<never>(() => undefined);
    });
  const indexURL = new URL(manifest.pyodide, ROOT).href;
  const [memory, rest] = [inflated(manifest.snapshot, fetch), bytesOf(manifest.rest, fetch)];
  const [{ loadPyodide }, { default: create }] = (await Promise.all(
    ["pyodide.mjs", "pyodide.asm.mjs"].map((name) => import(/* @vite-ignore */ indexURL + name)),
  )) as [typeof Pyodide, { default: Create }];
  const pyodide = await fromSnapshot(loadPyodide, create, memory, {
    indexURL,
    stdLibURL: new URL(manifest.library, ROOT).href,
  });
  unpack(pyodide, await rest);
  const glue = pyodide.pyimport("workbench") as Glue;

  // A download in the background shows its progress and leaves the editor's help working, but the call starts again.
  // One that has done much work waits for the wheel instead.
  let callStart = 0;
  const unpacked = new Set<string>();
  const obtain = (module: string) => {
    const wheel = WHEELS[module];
    const here = unpacked.has(module) || downloaded.has(module);
    if (!wheel || (!here && performance.now() - callStart < WORTH_KEEPING_MS)) return false;
    post({ kind: "importing", module });
    if (unpacked.has(module)) return true;
    const archive = downloaded.get(module) ?? fetchAtOnce(new URL(wheel.path, ROOT));
    if (!archive) return false;
    unpack(pyodide, archive);
    unpacked.add(module);
    downloaded.delete(module);
    return true;
  };
  glue.fetch_on_import(obtain, ...Object.keys(WHEELS));

  self.onmessage = ({ data: { method, given, ticket } }: MessageEvent<Request>) => {
    callStart = performance.now();
    const report = (states: number, trials: number) => {
      post({ kind: "progress", states, trials });
      // A busy worker gets no messages, and shared memory needs headers that static hosts don't send.
      return fetchAtOnce(ticket) !== null;
    };
    try {
      const reply = JSON.parse(glue.handle(method, JSON.stringify(given), report)) as Reply;
      post(reply);
      if (reply.kind === "needs") void download(reply.module);
    } catch (error) {
      die(error);
    }
  };

  // The browser frees a dead worker's locks, and gives no other sign of its death.
  const lock = `diceql-engine-${Math.random()}`;
  if (!isSecureContext) post({ kind: "ready", lock: "" });
  else await navigator.locks.request(lock, () => new Promise(() => post({ kind: "ready", lock })));
}

start().catch(die);
