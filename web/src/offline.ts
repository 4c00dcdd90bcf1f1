import { effect, signal } from "@preact/signals";
import { engine } from "./engine/client.ts";

/** Whether the whole site has been copied, so that it works with no connection. */
export const readyOffline = signal(false);

/** The copy is large, so it waits until the engine is here. */
export function prepareForOffline() {
  if (!import.meta.env.PROD || !("serviceWorker" in navigator)) return;
  void navigator.serviceWorker.ready.then(() => (readyOffline.value = true));
  effect(function (this: { dispose(): void }) {
    if (engine.status.value.kind !== "idle") return;
    this.dispose();
    performance.mark("engine");
    navigator.serviceWorker.register("sw.js").catch(console.warn);
  });
}
