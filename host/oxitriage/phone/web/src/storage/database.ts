import { signal } from "@preact/signals";
import { type DBSchema, openDB } from "idb";
import { type Bytes, random } from "../bytes";
import { UserError } from "../errors";
import type { Locks } from "./keys";

interface Stores extends DBSchema {
  /** The wrapped data key, which is the only record not encrypted with it. */
  locks: { key: "locks"; value: Locks };
  /** The tab that may write. */
  owner: { key: "tab"; value: string };
  sealed: { key: string; value: Bytes };
}

const VERSION = 1;
const RESERVE = "oxitriage reserve";
const RESERVE_BYTES = 2_000_000; // Some fifty visits with their recordings.

export const database = openDB<Stores>("oxitriage", VERSION, {
  upgrade(fresh) {
    for (const store of ["locks", "owner", "sealed"] as const) fresh.createObjectStore(store);
  },
}).catch((error) => {
  throw new UserError(error.name === "VersionError" ? "trouble.newer" : "trouble.no_storage");
});

/** Storage is full, and visits are now using the reserved space. */
export const onReserve = signal(false);
/** Whether the browser has promised not to clear the app's data to make room. */
export const persistent = signal(true);

export async function secureStorage() {
  persistent.value = await navigator.storage.persist();
  try {
    const cache = await caches.open(RESERVE);
    if (!(await cache.match("reserve"))) {
      const noise = Array.from({ length: RESERVE_BYTES / 50_000 }, () => random(50_000));
      await cache.put("reserve", new Response(new Blob(noise)));
    }
    onReserve.value = false;
  } catch {
    onReserve.value = true;
  }
}

/** Runs a write. If storage is full, frees the reserve and tries once more. */
export async function writeWithReserve(write: () => Promise<void>) {
  for (const last of [false, true]) {
    try {
      return await write();
    } catch (error) {
      if (error instanceof UserError) throw error;
      if ((error as Error).name !== "QuotaExceededError") throw new UserError("trouble.not_saved");
      if (last) throw new UserError("trouble.full");
      onReserve.value = true;
      await caches.open(RESERVE).then((cache) => cache.delete("reserve"));
    }
  }
}
