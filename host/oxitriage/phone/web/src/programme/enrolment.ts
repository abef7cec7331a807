/** Joining a programme from its QR code. It needs no network: the hub learns of it from the first message. */

import { type Bytes, base64url, fromBase64, parseJson, random, utf8 } from "../bytes";
import { UserError } from "../errors";
import { requeueAll } from "../records/card";
import type { Register } from "../records/register";
import type { Programme } from "../records/settings";
import { database } from "../storage/database";
import { type Locks, newCode, plainCode, wrapKey } from "../storage/keys";
import { verifyKey } from "./envelope";

const VERSION = 1;
const RECOVERY_LETTERS = 24;
export const MAX_LINK_LENGTH = 4000;

export type Invitation = Omit<Programme, "credential" | "epoch" | "heard_at">;

export async function readInvitation(link: string): Promise<Invitation> {
  try {
    const packed = /#enrol=([\w-]+)/.exec(link.slice(0, MAX_LINK_LENGTH).replace(/\s/g, ""))?.[1] ?? "";
    const { v, programme: id, hub, ...rest } = parseJson<Record<string, unknown>>(fromBase64(packed));
    if (typeof v === "number" && v > VERSION) throw new UserError("trouble.newer");
    const text = (value: unknown) => {
      if (typeof value !== "string") throw new TypeError("A field is missing.");
      return value;
    };
    const invitation = {
      id: text(id),
      name: text(rest.name),
      worker: text(rest.worker),
      recipient: text(rest.recipient),
      verify_key: text(rest.verify_key),
      code: text(rest.code),
      hub: hub ? hubAddress(text(hub)) : null,
    };
    await verifyKey(invitation);
    await encryptForProgramme(invitation, utf8(""));
    return invitation;
  } catch (error) {
    throw error instanceof UserError ? error : new UserError("trouble.not_invitation");
  }
}

function hubAddress(text: string): string {
  const { protocol, hostname, href } = new URL(text);
  const isLocal = protocol === "http:" && ["localhost", "127.0.0.1"].includes(hostname);
  if (protocol !== "https:" && !isLocal) throw new UserError("trouble.not_https");
  return href.replace(/\/$/, "");
}

/** Encrypts so that only the programme's key opens it. */
export async function encryptForProgramme({ recipient }: Invitation, plain: Uint8Array): Promise<Bytes> {
  const encrypter = new (await import("age-encryption")).Encrypter();
  encrypter.addRecipient(recipient);
  return (await encrypter.encrypt(plain)) as Bytes;
}

/** The code is stored only encrypted to the programme, so only the supervisor can read it. */
export async function recoveryLock(programme: Invitation, key: CryptoKey): Promise<Locks["recovery"]> {
  const code = newCode(RECOVERY_LETTERS);
  return {
    ...(await wrapKey(plainCode(code), key)),
    code: base64url(await encryptForProgramme(programme, utf8(code))),
  };
}

/** Compares the keys too: an invitation that copies only the ID is from another programme. */
export const isSameProgramme = (a: Invitation, b: Invitation) =>
  (["id", "recipient", "verify_key"] as const).every((field) => a[field] === b[field]);

export async function enrol(register: Register, key: CryptoKey, invitation: Invitation) {
  const recovery = await recoveryLock(invitation, key);
  await register.change(async (change) => {
    const before = register.settings.value.programme;
    // A code works once, so scanning it again must not replace the credential that it is bound to.
    if (before?.code === invitation.code && isSameProgramme(before, invitation)) return;
    if (before && !isSameProgramme(before, invitation)) {
      if (register.drafts.value.size) throw new UserError("trouble.visit_open");
      for (const card of register.cards.value.values()) change.cards.set(card.id, requeueAll(card));
      change.pack = change.nextPack = null;
    }
    const epoch = before && isSameProgramme(before, invitation) ? before.epoch : undefined;
    change.set({ programme: { ...invitation, epoch, credential: base64url(random(32)) } });
    const locks = await (await database).get("locks", "locks");
    change.locks = locks && { ...locks, recovery };
  });
}
