// Starting Pyodide from the memory of one that had diceql loaded. Its options for that are not yet public.
import type { PyodideAPI, loadPyodide } from "pyodide";

type PyodideConfig = NonNullable<Parameters<typeof loadPyodide>[0]>;

export type Create = NonNullable<PyodideConfig["createPyodideModule"]>;

export function fromSnapshot(
  load: typeof loadPyodide,
  create: Create,
  memory: Promise<Uint8Array>,
  config: PyodideConfig,
) {
  const createPyodideModule: Create = async (settings) => {
    const module = await create(settings);
    // Pyodide copies the snapshot in without making room for it.
    while (module.HEAP8.length < (await memory).length) (module as unknown as EmscriptenModule)._malloc(2 ** 22);
    return module;
  };
  return load({ ...config, createPyodideModule, _loadSnapshot: memory });
}

export function unpack(pyodide: PyodideAPI, archive: ArrayBuffer | Uint8Array) {
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]") as string;
  pyodide.unpackArchive(archive, "zip", { extractDir });
  pyodide.runPython("import importlib; importlib.invalidate_caches()");
}
