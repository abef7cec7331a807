/** Applies the hub's receipts, each in one write. Only the hub's answer marks anything as sent. */

import { now } from "../calendar";
import { UserError } from "../errors";

import type { Receipt as HubReceipt, Signed } from "../python-types";
import { compareClocks } from "../records/clock";
import { addTombstones } from "../records/erasure";
import type { Fact } from "../records/facts";
import { factsIn, recordingKey } from "../records/histories";
import { readChanges } from "../records/reading";

import type { Change, Register } from "../records/register";
import type { Programme } from "../records/settings";
import { resendEverything } from "./outbox";

const VERSION = 2;

interface InFile {
  /** The SHA-256 of the credential of the phone that it answers. */
  for?: string;
  pack?: Signed;
}

export type Receipt = HubReceipt & InFile;

/** A file from version 0.1.0. It acknowledges revisions, which are now facts that go again. */
export interface ReleasedReceipt extends InFile {
  format: "oxitriage-receipt";
  format_version: 1;
  pack_version: number;
  erased: string[];
}

interface Exchange {
  /** As it was when the message was made, or the file was opened. */
  programme: Programme;
  /** The records whose facts it may acknowledge. */
  records: string[];
  /** Whether the message carried the link in `programme.joining`. */
  hadLink: boolean;
  /** False for a file, which may be old. */
  fresh: boolean;
}

export async function applyReceipt(
  register: Register,
  receipt: Receipt | ReleasedReceipt,
  exchange: Exchange,
) {
  if (receipt.format !== "oxitriage-receipt") throw new UserError("trouble.hub");
  if (receipt.format_version > VERSION) throw new UserError("trouble.newer");
  await register.change(async (change) => {
    const { programme } = change.settings;
    if (programme?.credential !== exchange.programme.credential) throw new UserError("trouble.other_phone");
    if (receipt.format_version === 1) {
      const erasure = { children: receipt.erased, visits: [] };
      return addTombstones(register, change, erasure, (present) => present ?? "to_tell");
    }
    const { epoch } = programme;
    const isNewEpoch = epoch !== undefined && epoch.name !== receipt.epoch;
    // A file from before the hub was restored acknowledges what the hub may since have lost.
    const isStale = isNewEpoch && !exchange.fresh && Date.parse(receipt.time) < Date.parse(epoch.since);
    if (isNewEpoch && !isStale) resendEverything(register, change);
    // An old file, opened late or again, may hold a child who has since been handed over.
    const isOvertaken =
      receipt.after !== (programme.cursor ?? null) &&
      Date.parse(receipt.time) <= Date.parse(programme.cursor_at ?? "");
    if (isStale || !isOvertaken)
      await change.histories.add(receipt.facts as Fact[], isStale ? "unsent" : "sent");
    await addTombstones(register, change, receipt.erased, (was) => (isStale ? (was ?? "to_tell") : "told"));
    if (isStale) return;
    await acknowledge(change, receipt, exchange.records);
    const moved = await moveCursor(change, receipt, programme, exchange.records);
    change.set({ programme: answered({ ...programme, ...moved }, receipt, exchange) });
    if (exchange.fresh) await compareClocks(change, receipt.time);
  });
  await readChanges(register);
}

function acknowledge({ histories }: Change, { stored, refused, recordings }: Receipt, records: string[]) {
  const answers = new Map<string, "sent" | "refused">();
  for (const { id } of refused) if (id) answers.set(id, "refused");
  for (const id of stored) answers.set(id, "sent");
  for (const { visit, sha256 } of recordings) answers.set(recordingKey(visit, sha256), "sent");
  return histories.settle(records, answers);
}

/** Only the receipt that follows on from the phone's cursor moves it, so that no page is skipped. */
async function moveCursor(
  change: Change,
  receipt: Receipt,
  { cursor = null, more }: Programme,
  sent: string[],
) {
  if (receipt.after !== cursor) return {};
  // A child whose facts went either way is hers, unless the hub now says otherwise.
  const stored = new Set(receipt.stored);
  const acknowledged = factsIn(await change.histories.group(sent)).filter(({ id }) => stored.has(id));
  for (const record of new Set([...(receipt.facts as Fact[]), ...acknowledged].map(({ child }) => child))) {
    (await change.histories.edit(record)).handed_over = undefined;
  }
  for (const record of receipt.handed_over) (await change.histories.edit(record)).handed_over = true;
  if (more && !receipt.more) for (const child in change.settings.erased) change.unread.set(child, true);
  return { cursor: receipt.cursor, cursor_at: receipt.time, more: receipt.more };
}

function answered(programme: Programme, receipt: Receipt, exchange: Exchange): Programme {
  const { joining, epoch } = programme;
  const heard = {
    ...programme,
    worker: receipt.worker,
    epoch: epoch?.name === receipt.epoch ? epoch : { name: receipt.epoch, since: receipt.time },
    heard_at: now(),
    revoked: undefined,
  };
  if (!joining || !exchange.hadLink || joining.code !== exchange.programme.joining?.code) return heard;
  if (!receipt.joined) return { ...heard, joining: undefined, link_refused: true };
  const { code, credential, hub } = joining;
  return { ...heard, code, credential, hub, joining: undefined, cursor: null };
}
