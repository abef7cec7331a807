/** Applies the hub's receipts. This is the only place where a record is marked "sent". */

import { now } from "../calendar";
import { UserError } from "../errors";
import type { ReceiptV1 as HubReceipt, Signed } from "../python-types";
import { type Card, type Delivery, requeueAll } from "../records/card";
import { dropChildren } from "../records/erasure";
import type { Change, Register } from "../records/register";
import type { Programme } from "../records/settings";
import type { RecordingName } from "./outbox";

const VERSION = 1;

export interface Receipt extends HubReceipt {
  /** In a file: the SHA-256 of the credential of the phone that it answers. */
  for?: string;
  pack?: Signed;
}

export const markRecording = (change: Change, { visit, sha256 }: RecordingName, delivery: Delivery) =>
  change.amend(visit, ({ recordings }) => ({
    recordings: recordings.map((part) => (part.sha256 === sha256 ? { ...part, delivery } : part)),
  }));

type Revision = Card["revisions"][number];

const markRevisions = (
  change: Change,
  id: string,
  delivery: Delivery,
  matches: (part: Revision) => boolean,
) =>
  change.amend(id, ({ revisions }) => ({
    revisions: revisions.map((part) =>
      part.delivery !== "private" && matches(part) ? { ...part, delivery } : part,
    ),
  }));

/** `fresh` is false for a receipt from a file, which may predate a restore of the hub. */
export function applyReceipt(
  register: Register,
  from: Programme,
  receipt: Receipt,
  { fresh }: { fresh: boolean },
) {
  if (receipt.format !== "oxitriage-receipt") throw new UserError("trouble.hub");
  if (receipt.format_version > VERSION) throw new UserError("trouble.newer");
  return register.change((change) => {
    const { programme, erased: before } = register.settings.value;
    if (programme?.credential !== from.credential) throw new UserError("trouble.other_phone");
    const erased = { ...before };
    let { epoch } = programme;
    const isNewEpoch = epoch !== undefined && epoch.name !== receipt.epoch;
    const isStale = isNewEpoch && !fresh && Date.parse(receipt.time) < Date.parse(epoch?.since ?? "");
    if (isNewEpoch && !isStale) {
      for (const card of register.cards.value.values()) change.cards.set(card.id, requeueAll(card));
      for (const child in erased) if (erased[child] === "told") erased[child] = "to_tell";
    }
    if (!isStale) {
      epoch = epoch && !isNewEpoch ? epoch : { name: receipt.epoch, since: receipt.time };
      // Match the time too, since a phone restored from a backup may have reused a revision number.
      for (const { id, revision, saved_at } of receipt.stored) {
        markRevisions(change, id, "sent", (part) => part.revision === revision && part.saved_at === saved_at);
      }
      for (const { id, revision } of receipt.refused) {
        if (id === null) continue;
        markRevisions(
          change,
          id,
          "refused",
          (part) => part.revision === revision && part.delivery === "unsent",
        );
      }
      for (const recording of receipt.recordings) markRecording(change, recording, "sent");
    }
    for (const child of receipt.erased) erased[child] = isStale ? (erased[child] ?? "to_tell") : "told";
    dropChildren(register, change, new Set(receipt.erased));
    change.set({ erased, programme: { ...programme, epoch, heard_at: now() } });
  });
}
