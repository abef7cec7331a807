/** Sync by file, carried by the supervisor. Only a receipt marks records as sent, not making the file. */

import { base64url, jsonBytes, parseJson, sha256, utf8 } from "../bytes";
import { UserError } from "../errors";
import type { Signed } from "../python-types";
import type { Register } from "../records/register";
import { upToDate } from "../records/released";
import type { Programme, Settings } from "../records/settings";
import { encryptForProgramme, newIdentity } from "./enrolment";
import { verified } from "./envelope";
import {
  type RecordingName,
  settleRecordings,
  syncMessage,
  unsentErasures,
  unsentRecordings,
} from "./outbox";
import { acceptPack, versionAccepted } from "./packs";
import { applyReceipt, type Receipt, type ReleasedReceipt } from "./receipts";

// Well inside the hub's limits for a file. What does not fit goes in the next one.
const MAX_FACTS = 6000;
const MAX_RECORDING_BYTES = 20_000_000;
const MAX_INCOMING_MB = 64;
const AGE_HEADER = "age-encryption.org/";

export async function fileForSupervisor(register: Register, programme: Programme): Promise<Blob> {
  await upToDate(register);
  const message = await syncMessage(register, programme, MAX_FACTS);
  const recordings = await recordingsThatFit(register, new Set(message.facts.map(({ visit }) => visit)));
  const phone = { ...message.phone, recipient: await recipientFor(register, programme) };
  const plain = jsonBytes({ ...message, phone, credential: programme.credential, recordings });
  return new Blob([await encryptForProgramme(programme, plain)]);
}

/** The public key to which the hub encrypts its reply, so that it opens on this phone alone. */
async function recipientFor(register: Register, { joining }: Programme): Promise<string> {
  const identity = await register.change(async (change) => {
    if (!change.settings.identity) change.set({ identity: await newIdentity() });
    return joining?.identity ?? (change.settings.identity as string);
  });
  return (await import("age-encryption")).identityToRecipient(identity);
}

/** Only those of visits that are in this file, or that the hub already has. */
async function recordingsThatFit(register: Register, inFile: Set<string | undefined>) {
  const recordings = [];
  const missing: [RecordingName, "sent"][] = [];
  let bytesLeft = MAX_RECORDING_BYTES;
  for (const name of unsentRecordings(register)) {
    if (bytesLeft <= 0) break;
    if (!inFile.has(name.visit) && register.cards.value.get(name.child)?.has_unsent_facts) continue;
    const data = await register.recording(name.visit, name.sha256);
    if (data) recordings.push({ visit: name.visit, data: base64url(data) });
    else missing.push([name, "sent"]);
    bytesLeft -= data?.length ?? 0;
  }
  await register.change((change) => settleRecordings(change, missing));
  return recordings;
}

async function decrypted(bytes: Uint8Array, identity?: string) {
  if (!identity) return undefined;
  const decrypter = new (await import("age-encryption")).Decrypter();
  decrypter.addIdentity(identity);
  return decrypter.decrypt(bytes).catch(() => undefined);
}

/** A receipt is encrypted. A pack, or a receipt of version 1, is not. */
async function envelopeIn(file: Blob, { identity, programme }: Settings) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const isEncrypted = (await file.slice(0, AGE_HEADER.length).text()) === AGE_HEADER;
  const forLink = isEncrypted ? await decrypted(bytes, programme?.joining?.identity) : undefined;
  const plain = isEncrypted ? (forLink ?? (await decrypted(bytes, identity))) : bytes;
  if (!plain) throw new UserError("trouble.other_phone");
  const parse = async () => parseJson<Signed | null>(plain);
  return { envelope: await parse().catch(() => null), hadLink: forLink !== undefined };
}

/** Opens a signed file: a receipt, which may include a pack, or a pack alone. */
export async function openSupervisorsFile(register: Register, programme: Programme, file: Blob) {
  if (file.size > MAX_INCOMING_MB * 1e6) throw new UserError("trouble.too_large", { mb: MAX_INCOMING_MB });
  const { envelope, hadLink } = await envelopeIn(file, register.settings.value);
  const payload: Receipt | ReleasedReceipt | { format: "oxitriage-pack" } = JSON.parse(
    await verified(programme, envelope),
  );
  if (payload.format === "oxitriage-pack") {
    await acceptPack(register, programme, envelope);
    return "pack";
  }
  if (payload.for !== (await sha256(utf8(programme.credential)))) throw new UserError("trouble.other_phone");
  await upToDate(register);
  const records = register.newestFirst.value
    .filter((card) =>
      [card, ...card.visits].some(({ delivery }) => delivery === "unsent" || delivery === "refused"),
    )
    .map(({ child }) => child.id)
    .concat(unsentErasures(register.settings.value).children);
  await applyReceipt(register, payload, { programme, records, hadLink, fresh: false });
  if (payload.pack && payload.pack_version > versionAccepted(register)) {
    await acceptPack(register, programme, payload.pack);
  }
  return "receipt";
}
