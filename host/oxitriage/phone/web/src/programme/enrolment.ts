/** Joining a programme from its QR code. It needs no network: the hub learns of it from the first message. */

import { type Bytes, base64url, fromBase64, parseJson, random, utf8 } from "../bytes";
import { UserError } from "../errors";
import type { Register } from "../records/register";
import type { Programme } from "../records/settings";
import { database } from "../storage/database";
import { type Locks, newCode, plainCode, wrapKey } from "../storage/keys";
import { verifyKey } from "./envelope";
import { resendEverything } from "./outbox";

const VERSION = 1;
const RECOVERY_LETTERS = 24;
export const MAX_LINK_LENGTH = 4000;

export type Invitation = Pick<
  Programme,
  "id" | "name" | "worker" | "hub" | "recipient" | "verify_key" | "code"
>;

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

export const newIdentity = async () => (await import("age-encryption")).generateIdentity();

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
    const [before, credential] = [change.settings.programme, base64url(random(32))];
    if (before && isSameProgramme(before, invitation)) {
      const { code, hub } = invitation;
      // A code works once, so scanning it again must not replace the credential that it is bound to.
      if (code === before.joining?.code) return;
      const joining =
        code === before.code ? undefined : { code, hub, credential, identity: await newIdentity() };
      return change.set({ programme: { ...before, joining, link_refused: undefined } });
    }
    if (before) {
      if (register.drafts.value.size) throw new UserError("trouble.visit_open");
      resendEverything(register, change);
      change.pack = change.nextPack = null;
    }
    change.set({ programme: { ...invitation, credential } });
    const locks = await (await database).get("locks", "locks");
    change.locks = locks && { ...locks, recovery };
  });
}

/** Does nothing if the phone has since joined with another credential. */
export const amendProgramme = (register: Register, { credential }: Programme, fields: Partial<Programme>) =>
  register.change((change) => {
    const { programme } = change.settings;
    if (programme?.credential === credential) change.set({ programme: { ...programme, ...fields } });
  });
