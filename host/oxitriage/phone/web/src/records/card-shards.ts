/** Cards are stored in shards, filled in turn: a few large reads load them all, and a change rewrites one. */

import type { Card } from "./card";

export const SHARD_PREFIX = "children/";
const CARDS_PER_SHARD = 250;

interface Shard {
  name: string;
  ids: string[];
}

export class CardShards {
  private readonly shardOf = new Map<string, Shard>();
  private openShard?: Shard;

  constructor(stored: Map<string, Card[]>) {
    for (const [name, cards] of stored) {
      const shard = { name, ids: cards.map(({ child }) => child.id) };
      for (const id of shard.ids) this.shardOf.set(id, shard);
      if (cards.length < CARDS_PER_SHARD) this.openShard = shard;
    }
  }

  /** The shards to write after these cards change, each with its current cards from `all`. */
  changedShards(changed: Iterable<string>, all: Map<string, Card>): [name: string, cards: Card[]][] {
    const touched = new Set(Array.from(changed, (id) => this.shardOf.get(id) ?? this.assign(id)));
    return Array.from(touched, ({ name, ids }) => [name, ids.flatMap((id) => all.get(id) ?? [])]);
  }

  private assign(id: string): Shard {
    if (!this.openShard || this.openShard.ids.length >= CARDS_PER_SHARD) {
      this.openShard = { name: SHARD_PREFIX + crypto.randomUUID(), ids: [] };
    }
    this.openShard.ids.push(id);
    this.shardOf.set(id, this.openShard);
    return this.openShard;
  }
}
