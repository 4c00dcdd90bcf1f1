import { effect } from "@preact/signals";
import { render } from "preact";
import { openFirstProject } from "./documents/current.ts";
import { engine } from "./engine/client.ts";
import { prepareForOffline } from "./offline.ts";
import { App } from "./panels/App.tsx";
import { fault, followProject, shown } from "./session.ts";
import "./styles/page.css";
import "./styles/editor.css";
import "./styles/results.css";
import "./styles/library.css";

engine.start();
await openFirstProject();
followProject();
render(<App />, document.getElementById("app") ?? document.body);
performance.mark("editor");

prepareForOffline();
effect(function (this: { dispose(): void }) {
  if (!shown.value && !fault.value) return;
  this.dispose();
  performance.mark("first answer");
});
