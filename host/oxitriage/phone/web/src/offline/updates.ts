/** Installs and updates the app. A new version waits until she accepts it, or until the next launch. */

import { signal } from "@preact/signals";

const CHECK_EVERY_MS = 3_600_000;
const workers: ServiceWorkerContainer | undefined = navigator.serviceWorker;

export const offline = signal<"downloading" | "ready" | "failed">(
  workers?.controller ? "ready" : "downloading",
);
export const update = signal<ServiceWorker | null>(null);

const reachesState = (worker: ServiceWorker, state: ServiceWorkerState) =>
  new Promise<boolean>((resolve) => {
    const checkState = () => [state, "redundant"].includes(worker.state) && resolve(worker.state === state);
    worker.addEventListener("statechange", checkState);
    checkState();
  });

function watch(registration: ServiceWorkerRegistration) {
  const offer = async () => {
    const next = registration.installing ?? registration.waiting;
    if (next && registration.active && (await reachesState(next, "installed"))) update.value = next;
  };
  registration.onupdatefound = offer;
  offer();
}

export async function install() {
  if (offline.value === "failed") offline.value = "downloading";
  try {
    const registration = await navigator.serviceWorker.register("service-worker.js", {
      updateViaCache: "none",
    });
    watch(registration);
    const first = registration.installing ?? registration.waiting;
    const isInstalled =
      registration.active !== null || (first !== null && (await reachesState(first, "activated")));
    offline.value = isInstalled ? "ready" : "failed";
  } catch {
    if (!workers?.controller) offline.value = "failed";
  }
}

const installing = install();
/** Resolves once the site is cached, or caching has failed. */
export const installed = workers?.controller ? Promise.resolve() : installing;

async function check() {
  if (offline.value === "failed") return install();
  await (await workers?.getRegistration())?.update().catch(() => {
    // Offline: the next check will try again.
  });
}
addEventListener("online", check);
setInterval(check, CHECK_EVERY_MS);

export function applyUpdate() {
  update.value?.postMessage("take over");
}

// Reload every tab when the version changes, so that none mixes two versions. Only one tab is ever unlocked,
// and it asked for the update.
if (workers) {
  let controlled = workers.controller !== null;
  workers.addEventListener("controllerchange", () => {
    if (controlled) location.reload();
    controlled = true;
  });
}
