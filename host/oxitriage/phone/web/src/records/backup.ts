/**
 * The phone's records in one file, still encrypted.
 *
 * A backup gets passed around and can be attacked offline, so its key is wrapped with a random code rather
 * than the passcode.
 */

import { batches } from "../batches";
import { type ByteRange, bufferedReader, bundle, type Index, type Reader, readIndex } from "../bundle";
import { type Bytes, concatBytes } from "../bytes";
import { now } from "../calendar";
import { UserError } from "../errors";
import { database } from "../storage/database";
import { decrypt, keyByCode, type Lock, type Locks, newCode, plainCode, wrapKey } from "../storage/keys";
import type { Vault } from "../storage/vault";
import { type Change, type Register, readSettingsAndDrafts } from "./register";

const FORMAT = "oxitriage-backup";
const VERSION = 3;
/** It holds revisions of visits, which are converted as they are restored. */
const RELEASED_VERSION = 2;
const CODE_LETTERS = 12;
const BATCH_SIZE = 500;

interface Header {
  format: string;
  format_version: number;
  locks: { backup: Lock; recovery?: Locks["recovery"] };
}

export async function backup(register: Register, key: CryptoKey): Promise<{ file: Blob; code: string }> {
  const code = register.settings.value.backup_code ?? newCode(CODE_LETTERS);
  const lock = await wrapKey(plainCode(code), key);
  // Save the code first, so that the backup holds it and a restored phone keeps the code that she wrote down.
  await saveSettings(register, { backup_code: code });
  // Run in the write queue, so that nothing changes while the records are read.
  const file = await register.change(async () => {
    const db = await database;
    const entries: Index["entries"] = [];
    const contents: Blob[] = [];
    // Batch into Blobs, which the browser may spill to disk: a year of recordings does not fit in memory.
    for (const names of batches(oldestFirst(await db.getAllKeys("sealed"), register), BATCH_SIZE)) {
      const { store } = db.transaction("sealed");
      const records = (await Promise.all(names.map((name) => store.get(name)))) as Bytes[];
      for (const [at, { length }] of records.entries()) entries.push([names[at] as string, length]);
      contents.push(await verifiedBlob(new Blob([concatBytes(records)])));
    }
    const locks = { backup: lock, recovery: (await db.get("locks", "locks"))?.recovery };
    return verifiedBlob(
      bundle({ format: FORMAT, format_version: VERSION, made_at: now(), locks, entries }, contents),
    );
  });
  await saveSettings(register, { backed_up_at: now() });
  return { file, code };
}

const saveSettings = (register: Register, settings: Parameters<Change["set"]>[0]) =>
  register
    .change((change) => change.set(settings))
    .catch(() => {
      // Full storage must not block a backup. The code is shown even if it was not saved.
    });

/** Groups each child's records in restore order, so that the file is read sequentially. */
function oldestFirst(names: string[], register: Register): string[] {
  const age = new Map(
    register.newestFirst.value.flatMap(({ child, visits }, index) =>
      [child, ...visits].map(({ id }) => [id, index] as const),
    ),
  );
  return names
    .map((name) => ({ name, age: age.get(name.split("/")[1] ?? "") ?? -1 }))
    .sort((a, b) => b.age - a.age)
    .map(({ name }) => name);
}

/** Reads the last byte, since a Blob for which the browser has no room fails only when read. */
async function verifiedBlob(blob: Blob): Promise<Blob> {
  const lastByte = blob.slice(-1).arrayBuffer();
  await lastByte.catch(() => Promise.reject(new UserError("trouble.full")));
  return blob;
}

export type Backup = Awaited<ReturnType<typeof openBackup>>;

async function readHeader(file: Blob, read: Reader) {
  const index = await readIndex<Header>(file.size, read);
  const { format, format_version } = index.header;
  if (format !== FORMAT) throw new TypeError("This is another bundle.");
  if (format_version > VERSION) throw new UserError("trouble.newer");
  if (!(format_version >= RELEASED_VERSION)) throw new TypeError("No release wrote this version.");
  return index;
}

/** A damaged history or recording is detected only when it is read. */
export async function openBackup(file: Blob, secret: string) {
  try {
    const read = bufferedReader(file);
    const { header, places } = await readHeader(file, read);
    const vault = readOnlyVault(read, places, await keyOf(header, secret));
    return { vault, ...(await readSettingsAndDrafts(vault)) };
  } catch (error) {
    throw error instanceof UserError ? error : new UserError("trouble.not_backup");
  }
}

/** The recovery code of the day when the backup was made, encrypted so that only the supervisor can read it. */
export const recoveryCodeIn = (file: Blob) =>
  readHeader(file, bufferedReader(file))
    .then(({ header }) => header.locks.recovery?.code)
    .catch(() => undefined);

async function keyOf({ locks: { backup, recovery } }: Header, secret: string) {
  const key = (await keyByCode(backup, secret)) ?? (await keyByCode(recovery, secret));
  if (!key) throw new UserError("trouble.backup_code");
  return key;
}

function readOnlyVault(read: Reader, places: Map<string, ByteRange>, key: CryptoKey): Vault {
  const readRecord = async (name: string, range: ByteRange) => decrypt(key, name, await read(range));
  return {
    async read(name) {
      const range = places.get(name);
      return range && readRecord(name, range);
    },
    names: async (prefix) => [...places.keys()].filter((name) => name.startsWith(prefix)),
    async readAll(prefix) {
      const wanted = [...places].filter(([name]) => name.startsWith(prefix));
      return new Map(
        await Promise.all(wanted.map(async (entry) => [entry[0], await readRecord(...entry)] as const)),
      );
    },
    write: () => Promise.reject(new Error("A backup is only read.")),
  };
}
