/** Adds a backup's facts to the phone's. An erasure on either side wins. */

import { batches } from "../batches";
import { parseJson } from "../bytes";
import { call } from "../engine/engine";
import type { Vault } from "../storage/vault";
import type { Backup } from "./backup";
import { addTombstones } from "./erasure";
import { type Fact, recordsNamed } from "./facts";
import { factsIn, HISTORY_PREFIX, type History, recordingKey, recordingsOf } from "./histories";
import { readChanges } from "./reading";
import { type Change, names, type Register } from "./register";
import { releasedFacts, upToDate } from "./released";

const RECORDS_PER_BATCH = 100;

/** Records that a move or a merge has joined come last, and together, since they are read together. */
async function* savedFacts(vault: Vault) {
  const linked: Fact[] = [];
  for (const entries of batches(await vault.names(HISTORY_PREFIX), RECORDS_PER_BATCH)) {
    const results = await Promise.allSettled(
      entries.map(async (name) => parseJson<History>((await vault.read(name)) as Uint8Array)),
    );
    const histories = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
    linked.push(...histories.flatMap(({ facts, links }) => (links.length ? facts : [])));
    yield {
      facts: histories.flatMap(({ facts, links }) => (links.length ? [] : facts)),
      damaged: results.length - histories.length,
    };
  }
  yield { facts: linked, damaged: 0 };
  yield* releasedFacts(vault);
}

/** Python judges the saved facts together with the phone's, before any of them is stored. */
async function withoutErased(register: Register, saved: Fact[]): Promise<Fact[]> {
  const { erased, erased_visits } = register.settings.value;
  const facts = saved.filter(({ visit }) => !erased_visits[visit ?? ""]);
  const records = facts.flatMap((fact) => [
    ...recordsNamed(fact),
    register.cardOfVisit(fact.visit ?? "")?.child.id ?? fact.child,
  ]);
  if (!records.some((record) => erased[record])) return facts;
  const held = factsIn(await register.change(({ histories }) => histories.group(records)));
  const reading = await call("history.read", {
    facts: [...held, ...facts],
    erased: { children: Object.keys(erased), visits: [] },
    orphans: true,
  });
  const gone = new Set(reading.erased);
  // A move is only IDs. The hub needs it if it still has that visit under the wrong child.
  return facts.filter(({ id, kind }) => kind === "move" || !gone.has(id));
}

/** Counts the visits that were added or brought up to date, and the records that could not be read. */
export async function restore(register: Register, saved: Backup, onProgress: (visits: number) => void) {
  await upToDate(register);
  await register.change((change) => restoreSettings(register, change, saved));
  const restored = new Set<string>();
  let damaged = 0;
  register.isRestoring = true;
  try {
    for await (const batch of savedFacts(saved.vault)) {
      const facts = await withoutErased(register, batch.facts);
      const added = await register.change((change) => restoreFacts(saved.vault, change, facts));
      for (const { visit } of added) if (visit) restored.add(visit);
      damaged += batch.damaged;
      await readChanges(register);
      onProgress(restored.size);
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
  const added = await change.histories.add(facts, "unsent");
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
