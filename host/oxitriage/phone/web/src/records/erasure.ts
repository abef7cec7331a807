import type { Draft } from "../visit/draft";
import { type Change, names, type Register } from "./register";

/** Drops an unfinished visit, with the recordings that no finished revision of it holds. */
export function dropDraft(change: Change, draft: Draft) {
  const kept = change.card(draft.id)?.recordings.map(({ sha256 }) => sha256) ?? [];
  change.drafts.set(draft.id, null);
  change.files.set(names.partial(draft.id), null);
  for (const { recording } of draft.oximetry) {
    if (!kept.includes(recording)) change.files.set(names.recording(draft.id, recording), null);
  }
}

/** Drops all that the phone holds about these children. */
export function dropChildren(register: Register, change: Change, children: Set<string>) {
  for (const draft of register.drafts.value.values()) {
    if (children.has(draft.child.id)) dropDraft(change, draft);
  }
  for (const { id, child, revisions, recordings } of register.cards.value.values()) {
    if (!children.has(child.id)) continue;
    change.cards.set(id, null);
    for (const { revision } of revisions) change.files.set(names.visit(id, revision), null);
    for (const { sha256 } of recordings) change.files.set(names.recording(id, sha256), null);
  }
}

/** On the caregiver's request. If any visit may have left the phone, the hub is told to do the same. */
export function eraseChild(register: Register, child: string) {
  return register.change((change) => {
    const shared = register.newestFirst.value.some((card) => card.child.id === child && card.consent);
    dropChildren(register, change, new Set([child]));
    change.set({
      erased: { ...register.settings.value.erased, [child]: shared ? "to_tell" : "never_shared" },
    });
  });
}

/** Frees space by deleting the recordings that the hub has stored. Returns how many. */
export function dropSentRecordings(register: Register) {
  return register.change((change) => {
    for (const { id, recordings } of register.cards.value.values()) {
      for (const { sha256, delivery } of recordings) {
        if (delivery === "sent") change.files.set(names.recording(id, sha256), null);
      }
    }
    return change.files.size;
  });
}
