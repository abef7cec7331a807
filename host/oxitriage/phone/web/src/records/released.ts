/** Converts version 0.1.0's records, numbered revisions of whole visits, on the phone or in a backup. */

import { signal } from "@preact/signals";
import { batches } from "../batches";
import { parseJson } from "../bytes";
import { call } from "../engine/engine";
import type { Vault } from "../storage/vault";
import type { Delivery } from "./card";
import type { Fact } from "./facts";
import { recordingKey, recordingsOf } from "./histories";
import { readChanges } from "./reading";
import type { Register } from "./register";

const VISITS_PER_BATCH = 100;

interface ReleasedCard {
  id: string;
  child: { id: string };
  started_at: string;
  revisions: { delivery: Delivery }[];
  recordings: { sha256: string; delivery: Delivery }[];
}

/** The children seen last come first, since they have tasks, and each with all her visits. */
function byUrgency(cards: ReleasedCard[]): string[] {
  const visitsOf = new Map<string, string[]>();
  for (const { id, child } of cards.toSorted((a, b) => Date.parse(b.started_at) - Date.parse(a.started_at))) {
    visitsOf.set(child.id, [...(visitsOf.get(child.id) ?? []), id]);
  }
  return [...visitsOf.values()].flat();
}

/** Yields the facts of a batch of visits, the entries that they came from, and how many visits were damaged. */
export async function* releasedFacts(vault: Vault, order: string[] = []) {
  const entriesOf = new Map<string, string[]>(order.map((id) => [id, []]));
  for (const name of await vault.names("visit/")) {
    const id = name.split("/")[1] ?? "";
    entriesOf.set(id, [...(entriesOf.get(id) ?? []), name]);
  }
  const stored = [...entriesOf.values()].filter((entries) => entries.length);
  let left = stored.length;
  for (const visits of batches(stored, VISITS_PER_BATCH)) {
    const revisions = new Map<string, unknown>();
    await Promise.allSettled(
      visits
        .flat()
        .map(async (name) => revisions.set(name, parseJson((await vault.read(name)) as Uint8Array))),
    );
    const facts = (await call("history.from_revisions", { revisions: [...revisions.values()] })) as Fact[];
    const damaged = visits.filter((entries) => entries.some((name) => !revisions.has(name))).length;
    left -= visits.length;
    yield { facts, entries: [...revisions.keys()], damaged, left };
  }
}

/** The lists lack these visits until they are converted. New visits can be made meanwhile. */
export const visitsToConvert = signal(0);
const upgrades = new WeakMap<Register, Promise<void>>();

/** Resolves once the released records are converted and every card is up to date. */
export async function upToDate(register: Register) {
  const upgraded = upgrades.get(register) ?? upgrade(register);
  upgrades.set(register, upgraded);
  await upgraded.catch((error) => {
    upgrades.delete(register);
    throw error;
  });
  await readChanges(register);
}

/** Each batch replaces its revisions in one write, so that an interrupted upgrade goes on where it stopped. */
async function upgrade(register: Register) {
  const shards = await register.vault.readAll("cards/");
  if (!shards.size) return;
  const cards = [...shards.values()].flatMap((bytes) => parseJson<ReleasedCard[]>(bytes));
  visitsToConvert.value = cards.filter(({ id }) => !register.visitCard(id)).length;
  // The hub makes the same facts from a lone revision. Of several, it may have ignored some, so they go again.
  const sent = new Set(
    cards.flatMap(({ id, revisions, recordings }) => [
      ...(revisions.length === 1 && revisions[0]?.delivery === "sent" ? [id] : []),
      ...recordings.flatMap(({ sha256, delivery }) => (delivery === "sent" ? recordingKey(id, sha256) : [])),
    ]),
  );
  for await (const { facts, entries, left } of releasedFacts(register.vault, byUrgency(cards))) {
    await register.change(async (change) => {
      const isSent = (key = "") => sent.has(key) && change.settings.round === 0;
      await change.histories.add(facts, "unsent");
      for (const fact of facts) {
        const { pending } = await change.histories.edit(fact.child);
        if (isSent(fact.visit)) delete pending[fact.id];
        for (const name of recordingsOf(fact)) {
          if (!isSent(recordingKey(...name))) pending[recordingKey(...name)] = "unsent";
        }
      }
      for (const name of entries) change.files.set(name, null);
    });
    await readChanges(register);
    visitsToConvert.value = left;
  }
  await register.change((change) => {
    for (const name of shards.keys()) change.files.set(name, null);
  });
  visitsToConvert.value = 0;
}
