// Gathers what the worker loads into .engine/public, and lists it in .engine/manifest.json.
// Each path holds a version or a hash, so no cache can mix two builds. --quick leaves out the gallery's answers.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { deflateSync } from "node:zlib";
import { unzipSync, zipSync } from "fflate";
import { loadPyodide, version } from "pyodide";
import { fingerprint } from "../src/engine/fingerprint.js";
import { asProject, examples } from "./examples.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const PUBLIC = ".engine/public";
const RUNTIME = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json"];
const LIMITS = { seconds: 600, memory_mb: 1024 }; // the page's memory, which decides the method, on a machine of any speed
const hash = (bytes) => createHash("sha256").update(bytes).digest("hex").slice(0, 10);
const fileIn = (folder, prefix) =>
  readFileSync(`${folder}/${readdirSync(folder).find((each) => each.startsWith(prefix))}`);

function pip(...args) {
  const quiet = ["--quiet", "--disable-pip-version-check", "--no-deps"];
  execFileSync(process.env.PYTHON ?? "python3", ["-m", "pip", ...args, ...quiet], { stdio: "inherit" });
}

function publish(path, content) {
  mkdirSync(dirname(`${PUBLIC}/${path}`), { recursive: true });
  writeFileSync(`${PUBLIC}/${path}`, content);
  return { path, bytes: content.length };
}

const publishHashed = (name, content) => publish(`engine/${hash(content)}/${name}`, content);

/** Pyodide, and a way to call bytecode.py's functions that leaves nothing of JavaScript's in its memory. */
async function interpreter(options) {
  const pyodide = await loadPyodide(options);
  pyodide.runPython(readFileSync("scripts/bytecode.py", "utf8"));
  const call = (name, ...inputs) => {
    const paths = inputs.map((input, place) => (pyodide.FS.writeFile(`in${place}`, input), `"in${place}"`));
    pyodide.runPython(`${name}(${paths.join()})`);
  };
  const make = (name, ...inputs) => (call(name, ...inputs), pyodide.FS.readFile("out.zip"));
  return { pyodide, call, make };
}

for (const stale of [PUBLIC, ".engine/own"]) rmSync(stale, { recursive: true, force: true });
cpSync("public", PUBLIC, { recursive: true });

const whole = await interpreter();
const { abi_version: abi, python } = whole.pyodide.lockfile.info;
const downloads = `.engine/wheels-${hash(readFileSync("wheels.txt"))}`;
const target = ["--platform", `pyemscripten_${abi}_wasm32`, "--python-version", python, "--only-binary", ":all:"];
pip("download", ...target, "--requirement", "wheels.txt", "--dest", downloads);
mkdirSync(".engine/own");
pip("wheel", "..", "--wheel-dir", ".engine/own");

const glue = readdirSync("python/workbench").filter((name) => name.endsWith(".py"));
const sources = {
  ...unzipSync(fileIn(".engine/own", "diceql-")),
  ...Object.fromEntries(glue.map((name) => [`workbench/${name}`, readFileSync(`python/workbench/${name}`)])),
};
const own = whole.make("compile_package", zipSync(sources, { level: 0 }));
const wheels = { flint: fileIn(downloads, "python_flint-"), numpy: fileIn(downloads, "numpy-") };
for (const archive of [own, ...Object.values(wheels)]) whole.call("install", archive);
whole.call("load_everything");
const lazy = Object.fromEntries(
  Object.entries(wheels).map(([name, wheel]) => [
    name,
    publishHashed(`${name}.whl`, whole.make("compile_wheel", wheel)),
  ]),
);
const library = publishHashed("stdlib.zip", whole.make("compile_library"));

const started = await interpreter({ _makeSnapshot: true, stdLibURL: `${PUBLIC}/${library.path}` });
started.call("install", own);
const rest = publishHashed("rest.zip", started.make("start"));
const snapshot = publishHashed("snapshot.bin", deflateSync(started.pyodide.makeMemorySnapshot(), { level: 9 }));

const build = hash(hash(own) + version + downloads);
const answers = [];
const gallery = process.argv.includes("--quick") ? [] : examples().map(({ project }) => project);
for (const project of [asProject(readFileSync("src/welcome.dice", "utf8")), ...gallery]) {
  const { text, dialect, files, view, fractions } = project;
  const given = JSON.stringify({ text, dialect, files, limits: LIMITS, view, fractions, hurry: false, run: 1 });
  const { value, fault } = JSON.parse(whole.pyodide.pyimport("workbench").handle("answer", given, () => true));
  if (!value || value.simulation) throw new Error(`${text.split("\n")[0]} isn't solved: ${fault?.message}`);
  answers.push(publish(`answers/${await fingerprint(build, project)}.json`, JSON.stringify(value)).path);
}

const folder = `engine/pyodide-${version}/`;
const runtime = RUNTIME.map((name) => publish(folder + name, readFileSync(`node_modules/pyodide/${name}`)));
// Progress can be followed for what is fetched, but not for what is imported.
const fetched = [...runtime.filter(({ path }) => !path.endsWith(".mjs")), library, snapshot, rest];
const manifest = {
  build,
  pyodide: folder,
  library: library.path,
  snapshot: snapshot.path,
  rest: rest.path,
  bytes: fetched.reduce((sum, { bytes }) => sum + bytes, 0),
  lazy,
  answers,
};
writeFileSync(".engine/manifest.json", JSON.stringify(manifest, null, 2));
