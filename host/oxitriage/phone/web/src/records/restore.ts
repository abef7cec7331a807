/** Adds a backup's facts to the phone's. An erasure on either side wins. */

import { batches } from "../batches";
import { parseJson } from "../bytes";
import type { Vault } from "../storage/vault";
import type { Backup } from "./backup";
import { addTombstones } from "./erasure";
import type { Fact } from "./facts";
import { HISTORY_PREFIX, type History, recordingKey, recordingsOf } from "./histories";
import { readChanges } from "./reading";
import { type Change, names, type Register } from "./register";
import { releasedFacts, upToDate } from "./released";

const RECORDS_PER_BATCH = 100;

async function* savedFacts(vault: Vault) {
  for (const entries of batches(await vault.names(HISTORY_PREFIX), RECORDS_PER_BATCH)) {
    const histories = await Promise.allSettled(
      entries.map(async (name) => parseJson<History>((await vault.read(name)) as Uint8Array)),
    );
    yield {
      facts: histories.flatMap((history) => (history.status === "fulfilled" ? history.value.facts : [])),
      damaged: histories.filter(({ status }) => status === "rejected").length,
    };
  }
  yield* releasedFacts(vault);
}

/** Counts the visits that were added or brought up to date, and the records that could not be read. */
export async function restore(register: Register, saved: Backup) {
  await upToDate(register);
  await register.change((change) => restoreSettings(register, change, saved));
  const restored = new Set<string>();
  let damaged = 0;
  register.isRestoring = true;
  try {
    for await (const batch of savedFacts(saved.vault)) {
      const added = await register.change((change) => restoreFacts(saved.vault, change, batch.facts));
      for (const { visit } of added) if (visit) restored.add(visit);
      damaged += batch.damaged;
      await readChanges(register);
    }
  } finally {
    register.isRestoring = false;
    await register.change((change) => {
      for (const child in change.settings.erased) change.unread.set(child, true);
    });
  }
  await register.change(async (change) => {
    for (const draft of saved.drafts) {
      const { id, child, oximetry } = draft;
      if (change.settings.erased[child.id] || register.visitCard(id) || register.drafts.value.has(id))
        continue;
      change.drafts.set(id, draft);
      const recordings = oximetry.map(({ recording }) => names.recording(id, recording));
      for (const name of [names.partial(id), ...recordings]) await copy(saved.vault, change, name);
    }
  });
  await readChanges(register);
  return { restored: [...restored].filter((visit) => register.visitCard(visit)).length, damaged };
}

async function restoreSettings(register: Register, change: Change, { settings: saved }: Backup) {
  const { backup_code = saved.backup_code, programme } = change.settings;
  // The hub sends everything again, since it may hold corrections of the restored facts.
  change.set({ backup_code, programme: programme && { ...programme, cursor: null } });
  const erasure = { children: Object.keys(saved.erased), visits: Object.keys(saved.erased_visits) };
  await addTombstones(
    register,
    change,
    erasure,
    (present, id) => present ?? saved.erased[id] ?? saved.erased_visits[id] ?? "to_tell",
  );
}

/** They count as unsent: sending twice does no harm. */
async function restoreFacts(saved: Vault, change: Change, facts: Fact[]): Promise<Fact[]> {
  const { erased, erased_visits } = change.settings;
  // An erased child's record stays out, unless a move or a merge gave part of it to another child.
  const links = facts.filter(({ kind }) => kind === "move" || kind === "merge");
  const shared = new Set(links.map(({ child }) => child));
  const kept = facts.filter(
    ({ child, visit }) => !erased_visits[visit ?? ""] && (!erased[child] || shared.has(child)),
  );
  const added = await change.histories.add(kept, "unsent");
  const copies = added.flatMap((fact) =>
    recordingsOf(fact).map(async (name) => {
      if (!(await copy(saved, change, names.recording(...name)))) return;
      (await change.histories.edit(fact.child)).pending[recordingKey(...name)] = "unsent";
    }),
  );
  await Promise.all(copies);
  return added;
}

/** A visit is valid without its recordings, so a damaged one is skipped. */
async function copy(saved: Vault, change: Change, name: string): Promise<boolean> {
  const bytes = await saved.read(name).catch(() => undefined);
  if (bytes) change.files.set(name, bytes);
  return bytes !== undefined;
}
