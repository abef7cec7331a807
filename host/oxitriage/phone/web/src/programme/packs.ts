/** A pack is used only if it is signed, newer, and passes its worked examples. On any failure the old one stays. */

import { call, InputRejected } from "../engine/engine";
import { UserError } from "../errors";
import type { Signed } from "../python-types";
import type { Register } from "../records/register";
import type { Programme } from "../records/settings";
import type { Draft } from "../visit/draft";
import { verified } from "./envelope";

/** 0 stands for the shipped pack. */
export const versionInUse = (register: Register) => register.pack.value?.form.pack.version ?? 0;
export const versionAccepted = (register: Register) =>
  register.nextPack.value?.form.pack.version ?? versionInUse(register);

export async function acceptPack(register: Register, programme: Programme, envelope: Signed | null) {
  const text = await verified(programme, envelope);
  const form = await call("consulting.form", { pack: text }).catch((error) => {
    throw error instanceof InputRejected
      ? new UserError("trouble.pack_failed", { why: error.message })
      : error;
  });
  await register.change((change) => {
    const [version, have] = [form.pack.version, versionAccepted(register)];
    if (register.settings.value.programme?.verify_key !== programme.verify_key)
      throw new UserError("trouble.signature");
    if (version < have) throw new UserError("trouble.pack_old", { version, have });
    if (version > have) change.nextPack = { text, form, built_at: SHIPPED.built_at };
  });
  await switchPack(register);
}

/** After an upgrade, Python decides by the new protocol at once. The stored forms must follow. */
export async function refreshForms(register: Register) {
  for (const slot of ["pack", "nextPack"] as const) {
    const stored = register[slot].value;
    if (!stored || stored.built_at === SHIPPED.built_at) continue;
    const form = await call("consulting.form", { pack: stored.text });
    await register.change((change) => {
      if (register[slot].value === stored) change[slot] = { ...stored, form, built_at: SHIPPED.built_at };
    });
  }
}

/** Age and sex come from the child's details, which no pack changes. */
const hasBegun = ({ answers }: Draft) =>
  Object.keys(answers).some((name) => !["age_days", "sex"].includes(name));

/** A visit is asked and decided by one pack from start to finish, so a new one waits for those that have begun. */
export const canSwitchPack = (register: Register) =>
  register.nextPack.value !== null && ![...register.drafts.value.values()].some(hasBegun);

export function switchPack(register: Register) {
  return register.change((change) => {
    if (!canSwitchPack(register)) return;
    const earlier = { ...register.settings.value.earlier_wording };
    for (const [language, wording] of Object.entries(register.form.value.wording)) {
      earlier[language] = { ...earlier[language], ...wording };
    }
    change.set({ earlier_wording: earlier });
    change.pack = register.nextPack.value;
    change.nextPack = null;
  });
}
