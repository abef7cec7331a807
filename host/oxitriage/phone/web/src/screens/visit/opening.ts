import { route } from "../../navigation";
import { clockDoubt, noteTime } from "../../records/clock";
import type { Register } from "../../records/register";
import type { Child } from "../../records/visit";
import { type Draft, newDraft } from "../../visit/draft";
import { OpenVisit } from "../../visit/open-visit";

export function openVisit(register: Register, draft: Draft) {
  const visit = new OpenVisit(register, draft);
  visit.save();
  route.value = { screen: "visit", visit };
}

export function startVisit(register: Register, child: Child, fields: Partial<Draft> = {}) {
  openVisit(register, { ...newDraft(child, clockDoubt(register.settings.value) !== undefined), ...fields });
  noteTime(register).catch(() => {
    // The visit screen reports a storage error.
  });
}

/** Straight to the danger signs. The name and age can wait. */
export const startEmergency = (register: Register) =>
  startVisit(register, { id: crypto.randomUUID(), name: "" }, { step: "danger" });

/** Continues the revisit if one is already open. */
export function startRevisit(register: Register, child: Child, revisit_of: string) {
  const begun = [...register.drafts.value.values()].find((draft) => draft.revisit_of === revisit_of);
  if (begun) openVisit(register, begun);
  else startVisit(register, child, { step: "danger", revisit_of });
}
