/** The web worker: it starts Python and answers calls in order, off the UI thread. */

import type { loadPyodide } from "pyodide";
import { readIndex } from "../bundle";
import type { Bytes } from "../bytes";

const pythonUrl = (name: string) => new URL(`python/${name}`, self.location.href).href;

async function startPyodide() {
  const runtime: { loadPyodide: typeof loadPyodide } = await import(pythonUrl("pyodide.mjs"));
  return runtime.loadPyodide({ indexURL: pythonUrl(""), stdLibURL: pythonUrl("stdlib.zip") });
}

/** Each file's bytes by name. This runs while Pyodide's WebAssembly is still compiling. */
async function packages(): Promise<[name: string, bytes: Bytes][]> {
  const bytes = new Uint8Array(await (await fetch(pythonUrl("packages.bin"))).arrayBuffer());
  const { places } = await readIndex(bytes.length, async (span) => bytes.subarray(...span));
  return Array.from(places, ([name, span]) => [name, bytes.subarray(...span)]);
}

async function start(): Promise<(name: string, input: string) => string> {
  const [pyodide, files] = await Promise.all([startPyodide(), packages()]);
  for (const [name, bytes] of files) {
    const path = `/packages/${name}`;
    pyodide.FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    pyodide.FS.writeFile(path, bytes, { canOwn: true });
  }
  pyodide.pyimport("sys").path.append("/packages");
  pyodide.pyimport("gc").set_threshold(100_000); // Startup allocates much and frees little.
  return pyodide.pyimport("oxitriage.phone.engine").answer;
}

let started: ReturnType<typeof start> | undefined;

self.onmessage = async ({ data: { id, name, input } }) => {
  started ??= start();
  try {
    self.postMessage({ id, output: (await started)(name, input) });
  } catch (error) {
    self.postMessage({ id, fault: String(error) });
  }
};
