// A project as the fragment of a link: "#v1." or "#v2." and its JSON, compressed with zlib, in base64url.
import { fromUint8Array, toUint8Array } from "js-base64";
import * as v from "valibot";
import { NEWEST_VERSION, Project, Refusal, asStored } from "./project.ts";

const MOST_CHARACTERS = 200_000;
const MOST_FRAGMENT = 64_000;
const MOST_BYTES = 7 * MOST_CHARACTERS; // JSON can spend six on a character, and some on names
const DAMAGED =
  "This link is damaged: part of it may have been cut off or changed. Ask for it again, or for the .dice file.";
const OVERSIZED = "This link holds more than the workbench accepts. Ask for the program as a .dice file.";

const charactersIn = ({ text, files }: Project) => files.reduce((sum, file) => sum + file.text.length, text.length);

export async function fragmentOf(project: Project): Promise<string> {
  const { version, stored } = asStored(project);
  // Forums take a last "-" or "_" for punctuation, so the JSON is padded until the link has neither.
  for (let json = JSON.stringify(stored); ; json += " ") {
    const packed = new Blob([json]).stream().pipeThrough(new CompressionStream("deflate"));
    const fragment = `#v${version}.${fromUint8Array(new Uint8Array(await new Response(packed).arrayBuffer()), true)}`;
    if (fragment.length > MOST_FRAGMENT || charactersIn(project) > MOST_CHARACTERS) {
      throw new Refusal("This program is too long for a link. Save it, and send the file.");
    }
    if (!/[-_]$/.test(fragment)) return fragment;
  }
}

export async function projectIn(fragment: string): Promise<Project> {
  if (fragment.length > MOST_FRAGMENT) throw new Refusal(OVERSIZED);
  try {
    // Mail wraps long links, and a sentence's last stop or bracket may come along. The checksum guards the rest.
    const [, version, data = ""] = /^#v(\d+)\.([\w-]*)/.exec(decodeURIComponent(fragment).replace(/\s/g, "")) ?? [];
    if (Number(version) > NEWEST_VERSION) {
      throw new Refusal(
        "This link was made by a newer workbench. Close all of this page's tabs to update it, and open the link again.",
      );
    }
    const project = v.parse(Project, JSON.parse(await inflated(toUint8Array(data))));
    if (charactersIn(project) > MOST_CHARACTERS) throw new Refusal(OVERSIZED);
    return project;
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(DAMAGED);
  }
}

async function inflated(packed: Uint8Array): Promise<string> {
  const chunks: BlobPart[] = [];
  let size = 0;
  const write = (chunk: Uint8Array<ArrayBuffer>) => {
    size += chunk.length;
    if (size > MOST_BYTES) throw new Refusal(OVERSIZED);
    chunks.push(chunk);
  };
  await new Blob([packed.slice()])
    .stream()
    .pipeThrough(new DecompressionStream("deflate"))
    .pipeTo(new WritableStream({ write }));
  return new Blob(chunks).text();
}
