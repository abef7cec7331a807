/** The phone's records in one file, sealed as they are on the phone.
 *
 * Such a file is passed around, and a passcode can be guessed from it at leisure. So a random code locks it.
 */

import { batches } from "../batches";
import { bundle, type Index, type Place, type Reader, readIndex, readingAhead } from "../bundle";
import { type Bytes, joined } from "../bytes";
import { now } from "../calendar";
import { database } from "../storage/database";
import { keyByCode, type Lock, lockedWith, newCode, plainCode, unseal } from "../storage/keys";
import type { Vault } from "../storage/vault";
import { Trouble } from "../trouble";
import { type Change, Register } from "./register";

const FORMAT = "oxitriage-backup";
const VERSION = 2;
const CODE_LETTERS = 12;
const PIECES_AT_ONCE = 500;

interface Header {
  format: string;
  format_version: number;
  locks: { backup: Lock; recovery?: Lock };
}

export async function backup(register: Register, key: CryptoKey): Promise<{ file: Blob; code: string }> {
  const code = register.settings.value.backup_code ?? newCode(CODE_LETTERS);
  const lock = await lockedWith(plainCode(code), key);
  // First, so that the backup holds the code and a phone restored from it goes on using the one on her paper.
  await remember(register, { backup_code: code });
  // As a change, so that nothing is written while the pieces are read.
  const file = await register.change(async () => {
    const db = await database;
    const entries: Index["entries"] = [];
    const contents: Blob[] = [];
    // A few at a time, into a Blob that the browser may keep on disk: a year of waveforms outgrows memory.
    for (const names of batches(oldestFirst(await db.getAllKeys("sealed"), register), PIECES_AT_ONCE)) {
      const { store } = db.transaction("sealed");
      const pieces = (await Promise.all(names.map((name) => store.get(name)))) as Bytes[];
      for (const [at, { length }] of pieces.entries()) entries.push([names[at] as string, length]);
      contents.push(await stored(new Blob([joined(pieces)])));
    }
    const locks = { backup: lock, recovery: (await db.get("locks", "locks"))?.recovery };
    return stored(
      bundle({ format: FORMAT, format_version: VERSION, made_at: now(), locks, entries }, contents),
    );
  });
  await remember(register, { backed_up_at: now() });
  return { file, code };
}

const remember = (register: Register, settings: Parameters<Change["set"]>[0]) =>
  register
    .change((change) => change.set(settings))
    .catch(() => "A full phone needs its backup most, and she is shown the code all the same.");

/** Each visit's pieces together, and in the order of restoring, so that the file is read straight through. */
function oldestFirst(names: string[], register: Register): string[] {
  const age = new Map(register.newestFirst.value.map(({ id }, place) => [id, place]));
  return names
    .map((name) => ({ name, age: age.get(name.split("/")[1] ?? "") ?? -1 }))
    .sort((one, other) => other.age - one.age)
    .map(({ name }) => name);
}

/** A Blob for which the browser has no room fails only when it is read. */
async function stored(blob: Blob): Promise<Blob> {
  const lastByte = blob.slice(-1).arrayBuffer();
  await lastByte.catch(() => Promise.reject(new Trouble("trouble.full")));
  return blob;
}

/** The register as it was. A damaged piece of it is found only when it is read. */
export async function openBackup(file: Blob, secret: string): Promise<Register> {
  try {
    const read = readingAhead(file);
    const { header, places } = await readIndex<Header>(file.size, read);
    if (header.format !== FORMAT) throw new TypeError("This is another bundle.");
    if (header.format_version > VERSION) throw new Trouble("trouble.newer");
    if (header.format_version !== VERSION) throw new TypeError("No release wrote this version.");
    return await Register.open(vaultIn(read, places, await keyOf(header, secret)));
  } catch (error) {
    throw error instanceof Trouble ? error : new Trouble("trouble.not_backup");
  }
}

async function keyOf({ locks: { backup, recovery } }: Header, secret: string) {
  const key = (await keyByCode(backup, secret)) ?? (await keyByCode(recovery, secret));
  if (!key) throw new Trouble("trouble.backup_code");
  return key;
}

function vaultIn(read: Reader, places: Map<string, Place>, key: CryptoKey): Vault {
  const piece = async (name: string, place: Place) => unseal(key, name, await read(place));
  return {
    async read(name) {
      const place = places.get(name);
      return place && piece(name, place);
    },
    async readAll(prefix) {
      const wanted = [...places].filter(([name]) => name.startsWith(prefix));
      return new Map(await Promise.all(wanted.map(async (each) => [each[0], await piece(...each)] as const)));
    },
    write: () => Promise.reject(new Error("A backup is only read.")),
  };
}
