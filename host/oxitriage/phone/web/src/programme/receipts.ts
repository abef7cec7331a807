/** The one place where anything becomes "sent": on the hub's word that it has committed it. */

import { now } from "../calendar";
import type { Receipt as HubReceipt, Signed } from "../python-types";
import { type Card, type Delivery, unsentAgain } from "../records/card";
import { dropChildren } from "../records/erasure";
import type { Change, Register } from "../records/register";
import type { Programme } from "../records/settings";
import { Trouble } from "../trouble";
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

const markRevisions = (change: Change, id: string, delivery: Delivery, meant: (part: Revision) => boolean) =>
  change.amend(id, ({ revisions }) => ({
    revisions: revisions.map((part) =>
      part.delivery !== "private" && meant(part) ? { ...part, delivery } : part,
    ),
  }));

/** `fresh` is false for a file, which may have been in a pocket since before the hub was restored. */
export function takeReceipt(
  register: Register,
  from: Programme,
  receipt: Receipt,
  { fresh }: { fresh: boolean },
) {
  if (receipt.format !== "oxitriage-receipt") throw new Trouble("trouble.hub");
  if (receipt.format_version > VERSION) throw new Trouble("trouble.newer");
  return register.change((change) => {
    const { programme, erased: before } = register.settings.value;
    if (programme?.credential !== from.credential) throw new Trouble("trouble.other_phone");
    const erased = { ...before };
    let { epoch } = programme;
    const isOther = epoch !== undefined && epoch.name !== receipt.epoch;
    const isStale = isOther && !fresh && Date.parse(receipt.time) < Date.parse(epoch?.since ?? "");
    if (isOther && !isStale) {
      for (const card of register.cards.value.values()) change.cards.set(card.id, unsentAgain(card));
      for (const child in erased) if (erased[child] === "told") erased[child] = "to_tell";
    }
    if (!isStale) {
      epoch = epoch && !isOther ? epoch : { name: receipt.epoch, since: receipt.time };
      // The time too, since a phone that was restored from a backup may have used a number twice.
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
