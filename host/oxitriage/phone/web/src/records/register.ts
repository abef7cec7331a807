/**
 * The phone's store of visits, drafts and settings. Changes are serialised, and committed before they show.
 */

import { batch, computed, signal } from "@preact/signals";
import { type Bytes, jsonBytes, parseJson } from "../bytes";
import { now } from "../calendar";
import { UserError } from "../errors";
import type { Locks } from "../storage/keys";
import type { Vault, Writes } from "../storage/vault";
import type { Draft } from "../visit/draft";
import { type Card, cardOf, latestRevision } from "./card";
import { CardShards, SHARD_PREFIX } from "./card-shards";
import { firstSettings, type Pack, SETTINGS_VERSION, type Settings } from "./settings";
import { VISIT_VERSION, type Visit } from "./visit";

export const names = {
  visit: (id: string, revision: number) => `visit/${id}/${revision}`,
  recording: (visit: string, sha256: string) => `recording/${visit}/${sha256}`,
  /** The signal of a measurement that is still running. */
  partial: (visit: string) => `partial/${visit}`,
  draft: (visit: string) => `draft/${visit}`,
};

/** A transaction: the writes to commit together. Null deletes. */
export class Change {
  readonly cards = new Map<string, Card | null>();
  readonly drafts = new Map<string, Draft | null>();
  readonly files: Writes = new Map();
  settings?: Settings;
  pack?: Pack | null;
  nextPack?: Pack | null;
  locks?: Locks;

  constructor(private readonly register: Register) {}

  card = (id: string) => this.cards.get(id) ?? this.register.cards.value.get(id);

  set(settings: Partial<Settings>) {
    this.settings = { ...(this.settings ?? this.register.settings.value), ...settings };
  }

  /** Does nothing if the visit has been erased meanwhile. */
  amend(id: string, edit: (card: Card) => Partial<Card>) {
    const card = this.card(id);
    if (card) this.cards.set(id, { ...card, ...edit(card) });
  }

  add(visit: Visit) {
    this.files.set(names.visit(visit.id, visit.revision), jsonBytes(visit));
    this.cards.set(visit.id, cardOf(visit, this.card(visit.id)));
  }
}

export class Register {
  readonly cards = signal(new Map<string, Card>());
  readonly drafts = signal(new Map<string, Draft>());
  readonly settings = signal(firstSettings());
  readonly pack = signal<Pack | null>(null);
  /** Checked and accepted, and waiting until no visit is open. */
  readonly nextPack = signal<Pack | null>(null);
  readonly form = computed(() => this.pack.value?.form ?? SHIPPED.form);
  readonly newestFirst = signal<Card[]>([]);
  private queue: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly vault: Vault,
    private readonly shards: CardShards,
  ) {}

  static async open(vault: Vault): Promise<Register> {
    const named = async <T>(prefix: string) =>
      new Map(Array.from(await vault.readAll(prefix), ([name, bytes]) => [name, parseJson<T>(bytes)]));
    const all = async <T>(prefix: string) => [...(await named<T>(prefix)).values()];
    const [[settings], shards, drafts, [pack], [nextPack]] = await Promise.all([
      all<Settings>("settings"),
      named<Card[]>(SHARD_PREFIX),
      all<Draft>("draft/"),
      all<Pack>("pack"),
      all<Pack>("next-pack"),
    ]);
    if (settings && settings.format_version > SETTINGS_VERSION) throw new UserError("trouble.newer");
    const register = new Register(vault, new CardShards(shards));
    register.settings.value = settings ?? firstSettings();
    register.newestFirst.value = sortedNewestFirst([...shards.values()].flat());
    register.cards.value = new Map(register.newestFirst.value.map((card) => [card.id, card]));
    register.drafts.value = new Map(drafts.map((draft) => [draft.id, draft]));
    register.pack.value = pack ?? null;
    register.nextPack.value = nextPack ?? null;
    return register;
  }

  change<T>(edit: (change: Change) => T | Promise<T>): Promise<T> {
    const done = this.queue.then(async () => {
      const change = new Change(this);
      const result = await edit(change);
      await this.store(change);
      return result;
    });
    this.queue = done.catch(() => {
      // The caller gets the error from `done`; the queue must keep running.
    });
    return done;
  }

  private async store(change: Change) {
    const writes = new Map(change.files);
    const put = (name: string, value: object | null | undefined) =>
      value !== undefined && writes.set(name, value && jsonBytes(value));
    const cards = changed(this.cards.value, change.cards);
    for (const [name, shard] of this.shards.changedShards(change.cards.keys(), cards)) put(name, shard);
    for (const [id, draft] of change.drafts) put(names.draft(id), draft);
    put("settings", change.settings);
    put("pack", change.pack);
    put("next-pack", change.nextPack);
    if (writes.size || change.locks) await this.vault.write(writes, change.locks);
    batch(() => {
      if (change.cards.size) this.newestFirst.value = this.inOrder(change.cards);
      this.cards.value = cards;
      this.drafts.value = changed(this.drafts.value, change.drafts);
      if (change.settings) this.settings.value = change.settings;
      if (change.pack !== undefined) this.pack.value = change.pack;
      if (change.nextPack !== undefined) this.nextPack.value = change.nextPack;
    });
  }

  /** The sorted cards after these changes. Only those at least as new as an added card are sorted again. */
  private inOrder(changes: Change["cards"]): Card[] {
    const kept = this.newestFirst.value
      .map((card) => (changes.has(card.id) ? changes.get(card.id) : card))
      .filter((card) => !!card);
    const added = [...changes.values()].flatMap((card) =>
      card && !this.cards.value.has(card.id) ? card : [],
    );
    const oldest_ms = Math.min(...added.map(startedMs));
    const older = kept.findIndex((card) => startedMs(card) < oldest_ms);
    const mixed = kept.splice(0, older < 0 ? kept.length : older);
    return sortedNewestFirst([...added, ...mixed]).concat(kept);
  }

  /** By default its latest revision. */
  async visit(id: string, revision?: number): Promise<Visit> {
    const card = this.cards.value.get(id);
    const bytes = card && (await this.vault.read(names.visit(id, revision ?? latestRevision(card))));
    if (!bytes) throw new UserError("trouble.gone");
    const visit = parseJson<Visit>(bytes);
    if (visit.format_version > VISIT_VERSION) throw new UserError("trouble.newer");
    return visit;
  }

  recording(visit: string, sha256: string): Promise<Bytes | undefined> {
    return this.vault.read(names.recording(visit, sha256));
  }

  /** A new revision with a call or an outcome. The decision is carried over as it was made. */
  revise(id: string, edit: (visit: Visit) => Pick<Visit, "calls" | "outcome">) {
    return this.change(async (change) => {
      const visit = await this.visit(id);
      change.add({
        ...visit,
        ...edit(visit),
        correction: undefined,
        revision: visit.revision + 1,
        saved_at: now(),
      });
    });
  }
}

const startedMs = (card: Card) => Date.parse(card.started_at);

const sortedNewestFirst = (cards: Card[]) =>
  cards
    .map((card) => ({ card, at_ms: startedMs(card) }))
    .sort((a, b) => b.at_ms - a.at_ms)
    .map(({ card }) => card);

function changed<T>(before: Map<string, T>, changes: Map<string, T | null>): Map<string, T> {
  if (!changes.size) return before;
  const after = new Map(before);
  for (const [id, value] of changes) {
    if (value) after.set(id, value);
    else after.delete(id);
  }
  return after;
}
