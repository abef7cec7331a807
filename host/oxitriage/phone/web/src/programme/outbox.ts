/** What is waiting to go to the hub, by network or by file. Python says which facts have consent. */

import { batches } from "../batches";
import { now } from "../calendar";
import type { Erasure } from "../engine/types";
import { sharedFacts } from "../records/card";
import type { Fact } from "../records/facts";
import { pendingIn, recordingKey } from "../records/histories";
import { read } from "../records/reading";
import type { Change, Register } from "../records/register";
import type { Programme, Settings, Tombstone } from "../records/settings";
import { database } from "../storage/database";
import { versionInUse } from "./packs";

const CHILDREN_PER_READING = 50;

export interface RecordingName {
  child: string;
  visit: string;
  sha256: string;
}

/** The newest first, as the supervisor can still act on those. */
const childrenToSend = (register: Register) =>
  register.newestFirst.value.filter((card) => card.has_unsent_facts);

export const unsentRecordings = (register: Register): RecordingName[] =>
  register.newestFirst.value.flatMap(({ child, visits }) =>
    visits.flatMap(({ id, recordings = [] }) =>
      recordings.map((sha256) => ({ child: child.id, visit: id, sha256 })),
    ),
  );

export function unsentErasures({ erased, erased_visits }: Settings): Erasure {
  const untold = (all: Record<string, Tombstone>) => Object.keys(all).filter((id) => all[id] === "to_tell");
  return { children: untold(erased), visits: untold(erased_visits) };
}

/** An erased child has no card, but may have unsent facts. */
const recordsToSend = (register: Register) => [
  ...childrenToSend(register).map(({ child }) => child.id),
  ...unsentErasures(register.settings.value).children,
];

/** The unsent facts of as many children as fit. A child's facts go together if they can. */
async function unsentFacts(register: Register, limit: number): Promise<{ facts: Fact[]; isAll: boolean }> {
  const taken = new Map<string, Fact>();
  const result = (isAll: boolean) => ({ facts: [...taken.values()].slice(0, limit), isAll });
  for (const records of batches(recordsToSend(register), CHILDREN_PER_READING)) {
    const { group, facts, children } = await read(register, records);
    const pending = pendingIn(group);
    for (const present of children.sort((a, b) => records.indexOf(a.id) - records.indexOf(b.id))) {
      const unsent = sharedFacts(present, facts).filter(
        ({ id }) => pending.get(id) === "unsent" && !taken.has(id),
      );
      if (taken.size && taken.size + unsent.length > limit) return result(false);
      for (const fact of unsent) taken.set(fact.id, fact);
    }
  }
  return result(taken.size <= limit);
}

export async function syncMessage(register: Register, programme: Programme, maxFacts: number) {
  const { facts, isAll } = await unsentFacts(register, maxFacts);
  const { joining } = programme;
  const taken = new Set(facts.map(({ visit }) => visit));
  const left = childrenToSend(register).flatMap(({ visits }) =>
    visits.filter(({ id, delivery }) => delivery === "unsent" && !taken.has(id)),
  );
  return {
    format: "oxitriage-sync",
    format_version: 2,
    code: joining?.code ?? (programme.heard_at ? undefined : programme.code),
    new_credential: joining?.credential,
    phone: {
      clock: now(),
      app_version: SHIPPED.app_version,
      pack_version: versionInUse(register),
      unsent: left.length,
      recovery: (await (await database).get("locks", "locks"))?.recovery?.code,
    },
    cursor: programme.cursor ?? null,
    facts,
    // Erasures wait for the last of the facts, one of which may move a visit away from the erased child.
    erase: isAll ? unsentErasures(register.settings.value) : { children: [], visits: [] },
  };
}

/** A recording that was deleted to free space cannot be sent again, and is settled as "sent". */
export const settleRecordings = (change: Change, answers: [RecordingName, "sent" | "refused"][]) =>
  change.histories.settle(
    answers.map(([{ child }]) => child),
    new Map(answers.map(([{ visit, sha256 }, answer]) => [recordingKey(visit, sha256), answer])),
  );

/** A manual send retries what the hub refused, since the hub may have been updated. */
export const retryRefused = (register: Register) =>
  register.change(async ({ histories }) => {
    const refused = register.newestFirst.value
      .filter((card) => [card, ...card.visits].some(({ delivery }) => delivery === "refused"))
      .map(({ child }) => child.id);
    const keys = [...pendingIn(await histories.group(refused)).keys()];
    await histories.settle(refused, new Map(keys.map((key) => [key, "unsent"])));
  });

/** For a hub that was restored from a backup, or another programme's. */
export function resendEverything(register: Register, change: Change) {
  const { round, erased, erased_visits } = change.settings;
  const untold = (all: Record<string, Tombstone>) =>
    Object.fromEntries(
      Object.entries(all).map(([id, was]) => [id, was === "told" ? "to_tell" : was] as const),
    );
  change.set({ round: round + 1, erased: untold(erased), erased_visits: untold(erased_visits) });
  for (const child of register.cards.value.keys()) change.unread.set(child, true);
}
