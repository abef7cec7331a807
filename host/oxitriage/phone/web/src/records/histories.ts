/** Stores facts under the record that they name, with what the hub has not yet acknowledged. */

import { parseJson } from "../bytes";
import type { Vault } from "../storage/vault";
import { type Fact, isVisitFact, recordsNamed } from "./facts";

export const HISTORY_PREFIX = "history/";

export interface History {
  facts: Fact[];
  /** The records that a move or a merge has ever joined to this one. Each names the other. */
  links: string[];
  /** By fact ID or by `recordingKey`. Whatever is not listed has been acknowledged. */
  pending: Record<string, "unsent" | "refused">;
  /** If this is not the settings' `round`, the acknowledgements no longer count. */
  round: number;
  /** The child is now a colleague's, so the facts go once they have all been sent. */
  handed_over?: boolean;
}

/** Histories by record ID, including every record that is linked to one of them. */
export type Group = Map<string, History>;

export const factsIn = (group: Group) => [...group.values()].flatMap(({ facts }) => facts);
export const pendingIn = (group: Group) =>
  new Map([...group.values()].flatMap(({ pending }) => Object.entries(pending)));

export const recordingKey = (visit: string, sha256: string) => `${visit}/${sha256}`;
export const recordingsOf = (fact: Fact): [visit: string, sha256: string][] =>
  isVisitFact(fact) ? (fact.record.oximetry ?? []).map(({ recording }) => [fact.visit, recording]) : [];

/** The histories that one transaction has read or edited. */
export class Histories {
  readonly edited: Group = new Map();
  private readonly loaded = new Map<string, Promise<History>>();
  private readonly recordOfVisit = new Map<string, string>();

  constructor(
    private readonly vault: Vault,
    private readonly round: () => number,
    private readonly childOfVisit: (visit: string) => string | undefined,
  ) {}

  get(record: string): Promise<History> {
    const history = this.loaded.get(record) ?? this.load(record);
    this.loaded.set(record, history);
    return history;
  }

  private async load(record: string): Promise<History> {
    const [bytes, round] = [await this.vault.read(HISTORY_PREFIX + record), this.round()];
    const history = bytes ? parseJson<History>(bytes) : { facts: [], links: [], pending: {}, round };
    if (history.round === round) return history;
    const keys = history.facts.flatMap((fact) => [
      fact.id,
      ...recordingsOf(fact).map((name) => recordingKey(...name)),
    ]);
    return { ...history, round, pending: Object.fromEntries(keys.map((key) => [key, "unsent"])) };
  }

  /** The history to change in place. It is written with the transaction. */
  async edit(record: string): Promise<History> {
    const history = await this.get(record);
    this.edited.set(record, history);
    return history;
  }

  async group(records: Iterable<string>): Promise<Group> {
    const group: Group = new Map();
    for (let wanted = [...records]; wanted.length; ) {
      const found = await Promise.all(
        wanted.map(async (record) => [record, await this.get(record)] as const),
      );
      for (const entry of found) group.set(...entry);
      wanted = found.flatMap(([, { links }]) => links).filter((record) => !group.has(record));
    }
    return group;
  }

  /** Adds the facts that are not yet held, and returns those. */
  async add(facts: Fact[], delivery: "unsent" | "sent"): Promise<Fact[]> {
    await Promise.all(facts.map(({ child }) => this.get(child)));
    const added = [];
    for (const fact of facts) {
      const isNew = !(await this.get(fact.child)).facts.some(({ id }) => id === fact.id);
      if (!isNew && delivery === "unsent") continue;
      const history = await this.edit(fact.child);
      if (delivery === "unsent") history.pending[fact.id] = "unsent";
      else delete history.pending[fact.id];
      if (!isNew) continue;
      history.facts.push(fact);
      added.push(fact);
      for (const record of recordsNamed(fact)) await this.link(fact.child, record);
      if (fact.visit) {
        await this.link(fact.child, this.recordOfVisit.get(fact.visit) ?? this.childOfVisit(fact.visit));
        this.recordOfVisit.set(fact.visit, fact.child);
      }
    }
    return added;
  }

  private async link(one: string, other = one) {
    if (one === other || (await this.get(one)).links.includes(other)) return;
    (await this.edit(one)).links.push(other);
    (await this.edit(other)).links.push(one);
  }

  /** Notes the hub's answers, by fact ID or `recordingKey`, in these records and those linked to them. */
  async settle(records: Iterable<string>, answers: Map<string, "sent" | "refused" | "unsent">) {
    for (const [record, history] of await this.group(records)) {
      for (const key in history.pending) {
        const answer = answers.get(key);
        if (!answer) continue;
        if (answer === "sent") delete history.pending[key];
        else history.pending[key] = answer;
        this.edited.set(record, history);
      }
    }
  }
}
