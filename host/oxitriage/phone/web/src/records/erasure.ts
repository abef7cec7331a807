/** Erasure leaves tombstones. The facts that they cover are deleted when Python next reads them. */

import { call } from "../engine/engine";
import type { Erasure } from "../engine/types";
import { isVisitFact } from "./facts";
import { read } from "./reading";
import type { Change, Register } from "./register";
import type { Tombstone } from "./settings";

/** `tombstone` gives each one's new state from its present one. */
export async function addTombstones(
  register: Register,
  change: Change,
  { children, visits }: Erasure,
  tombstone: (present: Tombstone | undefined, id: string) => Tombstone,
) {
  const { erased, erased_visits } = change.settings;
  const added = (before: Record<string, Tombstone>, ids: string[]) => ({
    ...before,
    ...Object.fromEntries(ids.map((id) => [id, tombstone(before[id], id)])),
  });
  change.set({ erased: added(erased, children), erased_visits: added(erased_visits, visits) });
  if (visits.includes(change.settings.unsaved_outcome?.visit ?? ""))
    change.set({ unsaved_outcome: undefined });
  for (const child of children.filter((id) => erased[id] !== change.settings.erased[id])) {
    change.cards.set(child, null);
    change.unread.set(child, true);
  }
  for (const visit of visits.filter((id) => !erased_visits[id])) {
    const card = register.cardOfVisit(visit);
    if (card) change.unread.set(card.child.id, true);
  }
  for (const draft of register.drafts.value.values()) {
    if (change.settings.erased[draft.child.id]) await change.dropDraft(draft.id);
  }
}

/** On the caregiver's request. If any fact may have left the phone, the hub is told to do the same. */
export async function eraseChild(register: Register, child: string) {
  const { facts } = await read(register, [child]);
  const erasure = await call("history.erasure_of", { facts: [...facts.values()], child });
  // A visit that has since been moved to another child counts, since it took her details to the hub.
  const isShared = [...facts.values()].some((fact) => isVisitFact(fact) && fact.record.consent);
  await register.change((change) =>
    addTombstones(register, change, erasure, () => (isShared ? "to_tell" : "never_shared")),
  );
}

/** Frees space by deleting the recordings that the hub has stored. Returns how many. */
export function dropSentRecordings(register: Register) {
  return register.change(async (change) => {
    for (const name of await register.vault.names("recording/")) {
      const visit = name.split("/")[1] ?? "";
      const isSent = register.visitCard(visit)?.delivery === "sent" && !register.drafts.value.has(visit);
      if (isSent) change.files.set(name, null);
    }
    return change.files.size;
  });
}
