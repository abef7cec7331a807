/** A key-value store of bytes. Keys are not encrypted, so they hold only random IDs. */

import type { Bytes } from "../bytes";
import { UserError } from "../errors";
import { database, writeWithReserve } from "./database";
import { decrypt, encrypt, type Locks } from "./keys";

/** Null deletes. */
export type Writes = Map<string, Bytes | null>;

export interface Vault {
  read(name: string): Promise<Bytes | undefined>;
  names(prefix: string): Promise<string[]>;
  readAll(prefix: string): Promise<Map<string, Bytes>>;
  /** Atomic, and on disk when it returns. */
  write(writes: Writes, locks?: Locks): Promise<void>;
}

const startingWith = (prefix: string) => IDBKeyRange.bound(prefix, `${prefix}\uffff`);

/** Tells other tabs that this one has taken over. */
export const tabs = new BroadcastChannel("oxitriage");

export class EncryptedVault implements Vault {
  private readonly tab = crypto.randomUUID();

  private constructor(readonly key: CryptoKey) {}

  /**
   * Makes this tab the only writer. Other tabs' writes are refused, even if they slept through the broadcast.
   */
  static async takeOver(key: CryptoKey): Promise<EncryptedVault> {
    const vault = new EncryptedVault(key);
    const db = await database;
    // Deleting works even when storage is full. The next tab that manages to write becomes the owner.
    await db.delete("owner", "tab");
    await writeWithReserve(async () => void (await db.put("owner", vault.tab, "tab"))).catch(() => {
      // Storage is full: the first successful write records the owner instead.
    });
    tabs.postMessage("taken");
    return vault;
  }

  async read(name: string) {
    const encrypted = await (await database).get("sealed", name);
    return encrypted && decrypt(this.key, name, encrypted);
  }

  async names(prefix: string) {
    return (await database).getAllKeys("sealed", startingWith(prefix));
  }

  async readAll(prefix: string) {
    const range = startingWith(prefix);
    const { store } = (await database).transaction("sealed");
    const [names, encrypted] = await Promise.all([store.getAllKeys(range), store.getAll(range)]);
    const plain = names.map(
      async (name, at) => [name, await decrypt(this.key, name, encrypted[at] as Bytes)] as const,
    );
    return new Map(await Promise.all(plain));
  }

  async write(writes: Writes, locks?: Locks) {
    const encrypting = Array.from(
      writes,
      async ([name, plain]) => [name, plain && (await encrypt(this.key, name, plain))] as const,
    );
    const encrypted = await Promise.all(encrypting);
    await writeWithReserve(async () => {
      const all = (await database).transaction(["locks", "owner", "sealed"], "readwrite", {
        durability: "strict",
      });
      const owner = await all.objectStore("owner").get("tab");
      if (owner && owner !== this.tab) throw new UserError("trouble.other_tab");
      const store = all.objectStore("sealed");
      await Promise.all([
        ...encrypted.map(([name, bytes]) => (bytes ? store.put(bytes, name) : store.delete(name))),
        owner ?? all.objectStore("owner").put(this.tab, "tab"),
        locks && all.objectStore("locks").put(locks, "locks"),
        all.done,
      ]);
    });
  }
}

/** The vault for practice mode: in memory only, and discarded when practice ends. */
export class MemoryVault implements Vault {
  private readonly records = new Map<string, Bytes>();

  async read(name: string) {
    return this.records.get(name);
  }

  async names(prefix: string) {
    return [...(await this.readAll(prefix)).keys()];
  }

  async readAll(prefix: string) {
    return new Map([...this.records].filter(([name]) => name.startsWith(prefix)));
  }

  async write(writes: Writes) {
    for (const [name, bytes] of writes) {
      if (bytes) this.records.set(name, bytes);
      else this.records.delete(name);
    }
  }
}
