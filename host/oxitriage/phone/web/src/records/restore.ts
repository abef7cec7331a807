/** Merges a backup into the phone's records. An erasure on either side wins. */

import { batches } from "../batches";
import type { Card } from "./card";
import { dropChildren } from "./erasure";
import { type Change, names, type Register } from "./register";

const BATCH_SIZE = 250;

/** Counts the visits that were added or brought up to date, and those that could not be read. */
export async function restore(register: Register, saved: Register) {
  const erased = () => ({ ...saved.settings.value.erased, ...register.settings.value.erased });
  const erasedChildren = erased();
  const cards = saved.newestFirst.value.filter(({ child }) => !erasedChildren[child.id]);
  const counts = { restored: 0, damaged: 0 };
  for (const batch of batches(cards.reverse(), BATCH_SIZE)) {
    await register.change(async (change) => {
      for (const outcome of await Promise.allSettled(
        batch.map((card) => restoreVisit(saved, change, card)),
      )) {
        if (outcome.status === "rejected") counts.damaged++;
        else if (outcome.value) counts.restored++;
      }
    });
  }
  await register.change(async (change) => {
    const backup_code = register.settings.value.backup_code ?? saved.settings.value.backup_code;
    change.set({ erased: erased(), ...(backup_code && { backup_code }) });
    dropChildren(register, change, new Set(Object.keys(erasedChildren)));
    for (const [id, draft] of saved.drafts.value) {
      if (erasedChildren[draft.child.id] || change.card(id) || register.drafts.value.has(id)) continue;
      change.drafts.set(id, draft);
      const recordings = draft.oximetry.map(({ recording }) => names.recording(id, recording));
      await copyRecordings(saved, change, [names.partial(id), ...recordings]);
    }
  });
  return counts;
}

/** A visit is valid without its recordings, so a damaged one is skipped. */
async function copyRecordings(saved: Register, change: Change, recordingNames: string[]) {
  for (const name of recordingNames) {
    const bytes = await saved.vault.read(name).catch(() => undefined);
    if (bytes) change.files.set(name, bytes);
  }
}

/** Takes the revisions that are newer than the phone's. They count as unsent: sending twice does no harm. */
async function restoreVisit(saved: Register, change: Change, card: Card): Promise<boolean> {
  const newer = card.revisions.slice(change.card(card.id)?.revisions.length ?? 0);
  if (!newer.length) return false;
  for (const { revision } of newer) change.add(await saved.visit(card.id, revision));
  const recordings = card.recordings.map(({ sha256 }) => names.recording(card.id, sha256));
  await copyRecordings(saved, change, recordings);
  return true;
}
