/** The same messages as by network, carried by the supervisor. Making a file marks nothing as sent. */

import { base64url, jsonBytes, sha256, utf8 } from "../bytes";
import type { Signed } from "../python-types";
import type { Register } from "../records/register";
import type { Programme } from "../records/settings";
import { Trouble } from "../trouble";
import { forProgramme } from "./enrolment";
import { verified } from "./envelope";
import { forgetRecording, message, type RecordingName, unsentRecordings, unsentRevisions } from "./outbox";
import { acceptPack, versionAccepted } from "./packs";
import { type Receipt, takeReceipt } from "./receipts";

// Well inside the hub's limits for a file. What does not fit goes in the next one.
const MOST_VISITS = 2000;
const MOST_RECORDING_BYTES = 20_000_000;
const LARGEST_INCOMING_MB = 16;

export async function fileForSupervisor(register: Register, programme: Programme): Promise<Blob> {
  const unsent = unsentRevisions(register);
  const left = unsent.slice(MOST_VISITS);
  const summaries = await message(register, programme, unsent.slice(0, MOST_VISITS), left);
  const recordings = left.length ? [] : await recordingsThatFit(register);
  const plain = jsonBytes({ ...summaries, credential: programme.credential, recordings });
  return new Blob([await forProgramme(programme, plain)]);
}

async function recordingsThatFit(register: Register) {
  const recordings = [];
  const missing: RecordingName[] = [];
  let room = MOST_RECORDING_BYTES;
  for (const name of unsentRecordings(register)) {
    if (room <= 0) break;
    const data = await register.recording(name.visit, name.sha256);
    if (data) recordings.push({ visit: name.visit, data: base64url(data) });
    else missing.push(name);
    room -= data?.length ?? 0;
  }
  await register.change((change) => {
    for (const name of missing) forgetRecording(change, name);
  });
  return recordings;
}

/** Takes a receipt, which may bring a pack, or a pack alone. */
export async function openSupervisorsFile(register: Register, programme: Programme, file: Blob) {
  if (file.size > LARGEST_INCOMING_MB * 1e6)
    throw new Trouble("trouble.too_large", { mb: LARGEST_INCOMING_MB });
  const read = async (): Promise<Signed | null> => JSON.parse(await file.text());
  const envelope = await read().catch(() => null);
  const payload: Receipt | { format: "oxitriage-pack" } = JSON.parse(await verified(programme, envelope));
  if (payload.format === "oxitriage-pack") {
    await acceptPack(register, programme, envelope);
    return "pack";
  }
  if (payload.for !== (await sha256(utf8(programme.credential)))) throw new Trouble("trouble.other_phone");
  await takeReceipt(register, programme, payload, { fresh: false });
  if (payload.pack && payload.pack_version > versionAccepted(register)) {
    await acceptPack(register, programme, payload.pack);
  }
  return "receipt";
}
