// Runs precompile.py in the same Pyodide that the phone runs, since bytecode is specific to one Python
// version. Usage: node precompile.mjs PYODIDE_FOLDER STAGE_FOLDER
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [runtime, stage] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(runtime, "pyodide.mjs")));
const pyodide = await loadPyodide({ env: { PYTHONDONTWRITEBYTECODE: "1", PYTHONNODEBUGRANGES: "1" } });
pyodide.mountNodeFS("/stage", stage);
try {
  pyodide.runPython(readFileSync(new URL("precompile.py", import.meta.url), "utf8"));
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
