import { useRef, useState } from "preact/hooks";
import { attempt, openDraft, project } from "../documents/current.ts";
import { saveProject } from "../documents/files.ts";
import { fragmentOf } from "../documents/link.ts";
import { projectOf } from "../documents/project.ts";
import { editor } from "../editor/editor.ts";
import { dark, toggleTheme } from "../theme.ts";
import { takeFiles } from "../documents/members.ts";
import { readyOffline } from "../offline.ts";
import { FilePicker } from "./FilePicker.tsx";
import { tab } from "./tab.ts";

function open(files: File[]) {
  void attempt(() => takeFiles(files));
  tab.value = "Results";
}

function startAfresh() {
  openDraft(projectOf(""));
  tab.value = "Results";
  editor.focus();
}

function Share() {
  const dialog = useRef<HTMLDialogElement>(null);
  const [link, setLink] = useState("");
  const [copied, setCopied] = useState(false);
  const copy = async (text: string) => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
    } catch {
      setCopied(false); // the link is there to copy by hand
    }
  };
  const share = async () => {
    const made = new URL(location.pathname + (await fragmentOf(project.value)), location.href).href;
    setLink(made);
    dialog.current?.showModal();
    await copy(made);
  };
  return (
    <>
      <button class="primary" onClick={() => void attempt(share)}>
        Share
      </button>
      <dialog ref={dialog} aria-labelledby="share-title">
        <h2 id="share-title">Share this program</h2>
        <p>The link holds the whole program, its files and this view of it. Nothing is uploaded.</p>
        <input readOnly aria-label="Link" value={link} onClick={({ currentTarget }) => currentTarget.select()} />
        <div class="row">
          <span role="status" class="grow">
            {copied && "Copied to the clipboard."}
          </span>
          <button onClick={() => void copy(link)}>Copy</button>
          <button class="primary" onClick={() => dialog.current?.close()}>
            Done
          </button>
        </div>
      </dialog>
    </>
  );
}

export function Header() {
  return (
    <header class="top">
      <img src="icon.svg" alt="" width={26} height={26} />
      <h1>diceql</h1>
      <p class="tagline">Exact odds for dice and whole games</p>
      <span class="grow" />
      <p class="offline" aria-live="polite">
        {readyOffline.value && "Ready for offline use"}
      </p>
      <button class="quiet" onClick={startAfresh}>
        New
      </button>
      <FilePicker look="quiet" take={open}>
        Open
      </FilePicker>
      <button class="quiet" onClick={() => saveProject(project.value)}>
        Save
      </button>
      <button
        class="quiet icon"
        aria-label="Dark theme"
        title="Light or dark"
        aria-pressed={dark.value}
        onClick={toggleTheme}
      >
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.4" />
          <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
        </svg>
      </button>
      <Share />
    </header>
  );
}
