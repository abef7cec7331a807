/** The page's client for the Python worker. No screen waits for it until a number is needed. */

import { signal } from "@preact/signals";
import { UserError } from "../errors";
import { installed } from "../offline/updates";
import type { Functions } from "./types";

type Reply = { output: string; fault?: undefined } | { fault: string };

/** Pyodide waits for ever if its WebAssembly fails to load. */
const START_TIMEOUT_MS = 180_000;

export const engineState = signal<"starting" | "ready" | "failed">("starting");

const pendingCalls = new Map<number, (reply: Reply) => void>();
let worker: Promise<Worker> | undefined;
let deadline: number | undefined;
let calls = 0;
let packInUse: string | null = null;

/** Python rejected the input. The message is its reason, in English. */
export class InputRejected extends Error {}

export function startEngine(): Promise<Worker> {
  if (worker) return worker;
  engineState.value = "starting";
  // On the first load, wait for the service worker's cache, so that the files are not downloaded twice.
  worker = installed.then(() => {
    const started = new Worker("engine.js", { type: "module" });
    started.onmessage = ({ data }) => pendingCalls.get(data.id)?.(data);
    started.onerror = resetWorker;
    deadline = setTimeout(resetWorker, START_TIMEOUT_MS);
    return started;
  });
  warmUp().catch(resetWorker);
  return worker;
}

/** Deciding needs no numpy. Calls that are already waiting are answered before it is loaded. */
async function warmUp() {
  await call("consulting.use", { pack: null });
  performance.mark("engine-ready");
  engineState.value = "ready";
  await call("measuring.warm_up", {});
  clearTimeout(deadline);
}

/** Stops the worker and fails the pending calls. The next call starts a new worker. */
function resetWorker() {
  clearTimeout(deadline);
  worker?.then((failed) => failed.terminate());
  worker = undefined;
  packInUse = null;
  engineState.value = "failed";
  for (const resolve of pendingCalls.values()) resolve({ fault: "The engine stopped." });
}

export async function call<Name extends keyof Functions>(
  name: Name,
  input: Functions[Name][0],
): Promise<Functions[Name][1]> {
  const id = calls++;
  const reply = await new Promise<Reply>((resolve) => {
    pendingCalls.set(id, resolve);
    startEngine().then((running) => running.postMessage({ id, name, input: JSON.stringify(input) }));
  });
  pendingCalls.delete(id);
  if (reply.fault !== undefined) {
    // Pyodide cannot recover from an internal error, such as running out of memory.
    if (!reply.fault.startsWith("PythonError")) resetWorker();
    // Log the traceback without its message, which might quote an answer.
    console.error(reply.fault.replace(/^(\w+Error): (?!Traceback).*/gm, "$1"));
    throw new UserError("trouble.engine");
  }
  const { result, refusal } = JSON.parse(reply.output);
  if (refusal !== undefined) throw new InputRejected(refusal);
  return result;
}

/** `pack` is the text of the programme's pack, or null for the shipped one. */
export async function decide(pack: string | null, input: Functions["consulting.decide"][0]) {
  if (pack !== packInUse) {
    await call("consulting.use", { pack });
    packInUse = pack;
  }
  return call("consulting.decide", input);
}
