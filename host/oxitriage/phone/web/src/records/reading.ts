/** Has Python read the histories that have changed, and keeps the results as cards. */

import { call } from "../engine/engine";
import type { Child as Present } from "../engine/types";
import { type Card, cardOf } from "./card";
import type { Fact } from "./facts";
import { factsIn, type Group, pendingIn, recordingKey, recordingsOf } from "./histories";
import { type Change, names, type Register } from "./register";

/** Few enough that a live measurement, which shares the worker, does not stall. */
const RECORDS_PER_READING = 100;

export interface Reading {
  group: Group;
  facts: Map<string, Fact>;
  children: Present[];
  /** The facts that an erasure covers, which are still to be deleted. */
  erased: string[];
  /** The erased children with facts that must reach the hub before they are deleted. */
  toTell: string[];
  /** The register's version when the facts were loaded. */
  version: number;
}

/** Python is called outside the write queue, so that a visit can be saved while it starts. */
export async function read(register: Register, records: Iterable<string>): Promise<Reading> {
  const { group, version, settings } = await register.change(async ({ histories }) => ({
    group: await histories.group(records),
    version: register.version.value,
    settings: register.settings.value,
  }));
  const facts = factsIn(group);
  const erased = {
    children: [...group.keys()].filter((record) => settings.erased[record]),
    visits: facts.flatMap(({ visit }) => (visit && settings.erased_visits[visit] ? visit : [])),
  };
  const byId = new Map(facts.map((fact) => [fact.id, fact]));
  let reading = await call("history.read", { facts, erased, orphans: false });
  // Erased children who still have a visit. The hub judges those first, since it may know of a later move,
  // and would otherwise keep a visit that was moved here under the wrong child.
  const left = reading.children.filter(({ id }) => settings.erased[id]);
  const toTell = left
    .filter(({ id }) => settings.programme && settings.erased[id] !== "never_shared")
    .filter((present) => cardOf(present, byId, pendingIn(group)).has_unsent_facts)
    .map(({ id }) => id);
  if (left.length && !toTell.length && !settings.programme?.more && !register.isRestoring) {
    reading = await call("history.read", { facts, erased, orphans: true });
  }
  return { ...reading, group, version, facts: byId, toTell };
}

const running = new WeakMap<Register, Promise<unknown>>();

/** Resolves once every card is up to date. */
export function readChanges(register: Register): Promise<void> {
  const done = Promise.allSettled([running.get(register)]).then(async () => {
    while (register.unread.value.size) {
      const reading = await read(register, [...register.unread.value].slice(0, RECORDS_PER_READING));
      await register.change(async (change) => {
        if (reading.version === register.version.value) await keep(change, reading);
      });
    }
  });
  running.set(register, done);
  return done;
}

async function keep(change: Change, reading: Reading) {
  const { group, facts, children } = reading;
  const pending = pendingIn(group);
  const cards = new Map(children.map((present) => [present.id, cardOf(present, facts, pending)]));
  for (const record of group.keys()) {
    change.cards.set(record, (!change.settings.erased[record] && cards.get(record)) || null);
    change.unread.set(record, false);
  }
  for (const child of reading.toTell) {
    change.set({ erased: { ...change.settings.erased, [child]: "to_tell" } });
  }
  await deleteFacts(change, reading, new Set(reading.erased));
  for (const present of children) {
    const isHandedOver = present.records.some((record) => group.get(record)?.handed_over);
    if (!isHandedOver || !isAllSent(cards.get(present.id) as Card)) continue;
    // Only those records' own facts: the phone may still hold a merge that has since been undone at the hub.
    const leaving = present.story
      .map(({ id }) => id)
      .filter((id) => !pending.has(id) && group.get((facts.get(id) as Fact).child)?.handed_over);
    await deleteFacts(change, reading, new Set(leaving));
    for (const record of present.records) (await change.histories.edit(record)).handed_over = undefined;
    change.unread.set(present.id, true);
  }
}

const isAllSent = ({ delivery, visits }: Card) =>
  !delivery && visits.every((visit) => visit.delivery === "sent" || visit.delivery === "private");

/** A visit's recordings, and any correction of it that was begun, go with it. */
async function deleteFacts(change: Change, { facts }: Reading, ids: Set<string>) {
  for (const fact of Array.from(ids, (id) => facts.get(id) as Fact)) {
    const history = await change.histories.edit(fact.child);
    history.facts = history.facts.filter(({ id }) => id !== fact.id);
    delete history.pending[fact.id];
    for (const name of recordingsOf(fact)) {
      delete history.pending[recordingKey(...name)];
      change.files.set(names.recording(...name), null);
    }
    if (fact.kind === "visit") await change.dropDraft(fact.visit);
  }
}
