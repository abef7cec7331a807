/** What is waiting to go to the hub, by network or by file. Only records with consent are ever "unsent". */

import { now } from "../calendar";
import type { Delivery } from "../records/card";
import type { Change, Register } from "../records/register";
import type { Programme } from "../records/settings";
import { database } from "../storage/database";
import { versionInUse } from "./packs";

export interface RevisionName {
  id: string;
  revision: number;
}

export interface RecordingName {
  visit: string;
  sha256: string;
}

const isUnsent = ({ delivery }: { delivery: Delivery }) => delivery === "unsent";

/** The newest visits first, as the supervisor can still act on those. */
export const unsentRevisions = (register: Register): RevisionName[] =>
  register.newestFirst.value
    .filter(({ revisions }) => revisions.some(isUnsent))
    .flatMap(({ id, revisions }) => revisions.filter(isUnsent).map(({ revision }) => ({ id, revision })));

/** Skips the recordings of a visit that the hub has refused, which it would also refuse. */
export const unsentRecordings = (register: Register): RecordingName[] =>
  register.newestFirst.value
    .filter((card) => card.recordings.some(isUnsent) && card.revisions.at(-1)?.delivery !== "refused")
    .flatMap(({ id, recordings }) =>
      recordings.filter(isUnsent).map(({ sha256 }) => ({ visit: id, sha256 })),
    );

export const unsentErasures = (register: Register) =>
  Object.entries(register.settings.value.erased).flatMap(([child, state]) =>
    state === "to_tell" ? [child] : [],
  );

/** A sync message with the revisions in `taken`. `left` are those that did not fit. */
export async function syncMessage(
  register: Register,
  programme: Programme,
  taken: RevisionName[],
  left: RevisionName[],
) {
  const visits = await Promise.all(taken.map(({ id, revision }) => register.visit(id, revision)));
  return {
    format: "oxitriage-sync",
    format_version: 1,
    code: programme.heard_at ? undefined : programme.code,
    phone: {
      clock: now(),
      app_version: SHIPPED.app_version,
      pack_version: versionInUse(register),
      unsent: new Set(left.map(({ id }) => id)).size,
      recovery: (await (await database).get("locks", "locks"))?.recovery?.code,
    },
    visits: visits.filter(({ consent }) => consent),
    erase: unsentErasures(register),
  };
}

/** Stops tracking a recording that was deleted to free space and so cannot be resent to a restored hub. */
export const forgetRecording = (change: Change, { visit, sha256 }: RecordingName) =>
  change.amend(visit, ({ recordings }) => ({
    recordings: recordings.filter((part) => part.sha256 !== sha256),
  }));
