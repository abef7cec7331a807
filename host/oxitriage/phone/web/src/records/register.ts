/**
 * The phone's store of facts, drafts and settings. Changes are serialised, and committed before they show.
 */

import { batch, computed, signal } from "@preact/signals";
import { type Bytes, jsonBytes, parseJson } from "../bytes";
import { UserError } from "../errors";
import type { Locks } from "../storage/keys";
import type { Vault, Writes } from "../storage/vault";
import type { Draft } from "../visit/draft";
import { type Card, lastSeen } from "./card";
import { CardShards, SHARD_PREFIX } from "./card-shards";
import { isVisitFact } from "./facts";
import { factsIn, HISTORY_PREFIX, Histories } from "./histories";
import { ChildSearch } from "./search";
import { type Pack, SETTINGS_VERSION, type Settings, settingsFrom } from "./settings";
import type { Visit } from "./visit";

export const names = {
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
  readonly histories: Histories;
  /** Whether Python must read each record again. An edited history must, unless it is listed as false. */
  readonly unread = new Map<string, boolean>();
  settings: Settings;
  pack?: Pack | null;
  nextPack?: Pack | null;
  locks?: Locks;

  constructor(private readonly register: Register) {
    this.settings = register.settings.value;
    const childOf = (visit: string) => register.cardOfVisit(visit)?.child.id;
    this.histories = new Histories(register.vault, () => this.settings.round, childOf);
  }

  card = (child: string) => this.cards.get(child) ?? this.register.cards.value.get(child);

  set(settings: Partial<Settings>) {
    this.settings = { ...this.settings, ...settings };
  }

  /** Drops an unfinished visit, with the recordings that no finished version of it holds. */
  async dropDraft(id: string) {
    const draft = this.register.drafts.value.get(id);
    if (!draft) return;
    const kept = this.register.visitCard(id) ? (await this.register.visit(id)).oximetry : [];
    this.drafts.set(id, null);
    this.files.set(names.partial(id), null);
    for (const { recording } of draft.oximetry) {
      if (!kept.some((attempt) => attempt.recording === recording))
        this.files.set(names.recording(id, recording), null);
    }
  }
}

/** The entries that the phone and a backup both need at once. */
export async function readSettingsAndDrafts(vault: Vault) {
  const [[stored], drafts] = await Promise.all([
    all<Settings>(vault, "settings"),
    all<Draft>(vault, "draft/"),
  ]);
  if (stored && stored.format_version > SETTINGS_VERSION) throw new UserError("trouble.newer");
  return { settings: settingsFrom(stored), drafts, isCurrent: stored?.format_version === SETTINGS_VERSION };
}

const named = async <T>(vault: Vault, prefix: string) =>
  new Map(Array.from(await vault.readAll(prefix), ([name, bytes]) => [name, parseJson<T>(bytes)]));
const all = async <T>(vault: Vault, prefix: string) => [...(await named<T>(vault, prefix)).values()];

export class Register {
  /** By child. */
  readonly cards = signal(new Map<string, Card>());
  /** The records whose cards are out of date, until Python has read them. */
  readonly unread = signal(new Set<string>());
  /** Rises whenever a history may read differently. */
  readonly version = signal(0);
  readonly drafts = signal(new Map<string, Draft>());
  readonly settings = signal(settingsFrom());
  readonly pack = signal<Pack | null>(null);
  /** Checked and accepted, and waiting until no visit is open. */
  readonly nextPack = signal<Pack | null>(null);
  readonly form = computed(() => this.pack.value?.form ?? SHIPPED.form);
  readonly newestFirst = signal<Card[]>([]);
  /** These children have no card yet. */
  readonly unfinishedFirstVisits = computed(() =>
    [...this.drafts.value.values()].filter(({ child }) => child.name && !this.cards.value.has(child.id)),
  );
  /** A backup is partly restored. */
  isRestoring = false;
  readonly search = new ChildSearch();
  private readonly cardsByVisit = computed(() => {
    const cards = new Map<string, Card>();
    for (const card of this.newestFirst.value) for (const { id } of card.visits) cards.set(id, card);
    return cards;
  });
  private queue: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly vault: Vault,
    private readonly shards: CardShards,
    /** False until the first write, which stores the version so that an older app refuses the records. */
    private isVersionStored: boolean,
  ) {}

  static async open(vault: Vault): Promise<Register> {
    const [{ settings, drafts, isCurrent }, shards, [unread], [pack], [nextPack]] = await Promise.all([
      readSettingsAndDrafts(vault),
      named<Card[]>(vault, SHARD_PREFIX),
      all<string[]>(vault, "unread"),
      all<Pack>(vault, "pack"),
      all<Pack>(vault, "next-pack"),
    ]);
    const register = new Register(vault, new CardShards(shards), isCurrent);
    register.settings.value = settings;
    register.unread.value = new Set(unread);
    register.newestFirst.value = sortedNewestFirst([...shards.values()].flat());
    register.cards.value = new Map(register.newestFirst.value.map((card) => [card.child.id, card]));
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
    for (const [id, card] of change.cards) if (!card && !this.cards.value.has(id)) change.cards.delete(id);
    for (const [record, history] of change.histories.edited) {
      put(HISTORY_PREFIX + record, history.facts.length || history.links.length ? history : null);
      if (!change.unread.has(record)) change.unread.set(record, true);
    }
    const unread = change.unread.size ? new Set(this.unread.value) : this.unread.value;
    for (const [record, isUnread] of change.unread) {
      if (isUnread) unread.add(record);
      else unread.delete(record);
    }
    if (change.unread.size) put("unread", unread.size ? [...unread] : null);
    const cards = changed(this.cards.value, change.cards);
    for (const [name, shard] of this.shards.changedShards(change.cards.keys(), cards)) put(name, shard);
    for (const [id, draft] of change.drafts) put(names.draft(id), draft);
    put("pack", change.pack);
    put("next-pack", change.nextPack);
    if (change.settings !== this.settings.value || (writes.size && !this.isVersionStored))
      put("settings", change.settings);
    if (!writes.size && !change.locks) return;
    await this.vault.write(writes, change.locks);
    this.isVersionStored ||= writes.has("settings");
    batch(() => {
      if (change.cards.size) this.newestFirst.value = this.inOrder(change.cards);
      this.cards.value = cards;
      this.drafts.value = changed(this.drafts.value, change.drafts);
      this.settings.value = change.settings;
      this.unread.value = unread;
      if ([...change.unread.values()].includes(true)) this.version.value++;
      if (change.pack !== undefined) this.pack.value = change.pack;
      if (change.nextPack !== undefined) this.nextPack.value = change.nextPack;
    });
  }

  /** The sorted cards after these changes. Only those at least as new as a moved card are sorted again. */
  private inOrder(changes: Change["cards"]): Card[] {
    const isInPlace = (card: Card, before?: Card) => before && lastSeen(before) === lastSeen(card);
    const added = [...changes].flatMap(([id, card]) =>
      card && !isInPlace(card, this.cards.value.get(id)) ? card : [],
    );
    const kept: Card[] = [];
    for (const before of this.newestFirst.value) {
      const card = changes.get(before.child.id);
      if (card === undefined) kept.push(before);
      else if (card && isInPlace(card, before)) kept.push(card);
    }
    const oldest_ms = Math.min(...added.map(startedMs));
    const older = kept.findIndex((card) => startedMs(card) < oldest_ms);
    const mixed = kept.splice(0, older < 0 ? kept.length : older);
    return sortedNewestFirst([...added, ...mixed]).concat(kept);
  }

  cardOfVisit = (visit: string) => this.cardsByVisit.value.get(visit);
  visitCard = (visit: string) => this.cardOfVisit(visit)?.visits.find(({ id }) => id === visit);

  /** A visit as first given, and each correction of it. */
  async versions(id: string): Promise<Visit[]> {
    const child = this.cardOfVisit(id)?.child;
    if (!child) return [];
    return factsIn(await new Change(this).histories.group([child.id]))
      .filter(isVisitFact)
      .filter(({ visit }) => visit === id)
      .sort((a, b) => a.order - b.order)
      .map(({ record, id: fact, at }) => ({ ...record, id, child, fact, saved_at: at }));
  }

  /** The version that stands. */
  async visit(id: string): Promise<Visit> {
    const standing = this.visitCard(id)?.fact;
    const visit = (await this.versions(id)).find(({ fact }) => fact === standing);
    if (!visit) throw new UserError("trouble.gone");
    return visit;
  }

  visitsOf(child: string): Promise<Visit[]> {
    return Promise.all(this.cards.value.get(child)?.visits.map(({ id }) => this.visit(id)) ?? []);
  }

  recording(visit: string, sha256: string): Promise<Bytes | undefined> {
    return this.vault.read(names.recording(visit, sha256));
  }
}

const startedMs = (card: Card) => Date.parse(lastSeen(card));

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
