/** Sync by file, carried by the supervisor. Only a receipt marks records as sent, not making the file. */

import { base64url, jsonBytes, sha256, utf8 } from "../bytes";
import { UserError } from "../errors";
import type { Signed } from "../python-types";
import type { Register } from "../records/register";
import type { Programme } from "../records/settings";
import { encryptForProgramme } from "./enrolment";
import { verified } from "./envelope";
import {
  forgetRecording,
  type RecordingName,
  syncMessage,
  unsentRecordings,
  unsentRevisions,
} from "./outbox";
import { acceptPack, versionAccepted } from "./packs";
import { applyReceipt, type Receipt } from "./receipts";

// Well inside the hub's limits for a file. What does not fit goes in the next one.
const MAX_VISITS = 2000;
const MAX_RECORDING_BYTES = 20_000_000;
const MAX_INCOMING_MB = 16;

export async function fileForSupervisor(register: Register, programme: Programme): Promise<Blob> {
  const unsent = unsentRevisions(register);
  const left = unsent.slice(MAX_VISITS);
  const summaries = await syncMessage(register, programme, unsent.slice(0, MAX_VISITS), left);
  const recordings = left.length ? [] : await recordingsThatFit(register);
  const plain = jsonBytes({ ...summaries, credential: programme.credential, recordings });
  return new Blob([await encryptForProgramme(programme, plain)]);
}

async function recordingsThatFit(register: Register) {
  const recordings = [];
  const missing: RecordingName[] = [];
  let bytesLeft = MAX_RECORDING_BYTES;
  for (const name of unsentRecordings(register)) {
    if (bytesLeft <= 0) break;
    const data = await register.recording(name.visit, name.sha256);
    if (data) recordings.push({ visit: name.visit, data: base64url(data) });
    else missing.push(name);
    bytesLeft -= data?.length ?? 0;
  }
  await register.change((change) => {
    for (const name of missing) forgetRecording(change, name);
  });
  return recordings;
}

/** Opens a signed file: a receipt, which may include a pack, or a pack alone. */
export async function openSupervisorsFile(register: Register, programme: Programme, file: Blob) {
  if (file.size > MAX_INCOMING_MB * 1e6) throw new UserError("trouble.too_large", { mb: MAX_INCOMING_MB });
  const read = async (): Promise<Signed | null> => JSON.parse(await file.text());
  const envelope = await read().catch(() => null);
  const payload: Receipt | { format: "oxitriage-pack" } = JSON.parse(await verified(programme, envelope));
  if (payload.format === "oxitriage-pack") {
    await acceptPack(register, programme, envelope);
    return "pack";
  }
  if (payload.for !== (await sha256(utf8(programme.credential)))) throw new UserError("trouble.other_phone");
  await applyReceipt(register, programme, payload, { fresh: false });
  if (payload.pack && payload.pack_version > versionAccepted(register)) {
    await acceptPack(register, programme, payload.pack);
  }
  return "receipt";
}
