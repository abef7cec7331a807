/** A card is what Python last read from a child's facts, kept so that lists and search need not wait for it. */

import type { Action, Decision, Child as Present, Task } from "../engine/types";
import { type Details, type Fact, type VisitFact, withoutNulls } from "./facts";
import { type History, recordingKey, recordingsOf } from "./histories";
import { type Child, higher } from "./visit";

export type Delivery = "private" | "unsent" | "sent" | "refused";

export interface VisitCard {
  id: string;
  /** The fact that holds its present version. */
  fact: string;
  /** The record that holds it, if that has been merged into the child's. */
  filed_under?: string;
  /** Corrected for the phone's clock, where its error is known. */
  started_at: string;
  action: Action;
  /** Absent if the decision was made on sight, or by version 0.1.0. */
  result?: Decision["result"];
  consent: boolean;
  /** An emergency, in which the caregiver was not asked. */
  consent_unasked?: true;
  /** "sent" only when the hub has acknowledged every part that has consent. */
  delivery: Delivery;
  /** The SHA-256 of each recording that is still to be sent. */
  recordings?: string[];
  /** The viral diarrhoea model's patient-only probability, which feeds its estimate of recent prevalence. */
  patient_probability?: number;
}

export type TaskCard = Task & { calls: number; called_on: string | null };

export const taskKey = ({ kind, visit, fact }: Task) => fact ?? kind + visit;

/** Fields that are empty for most children are left out, since every card is parsed at each start. */
export interface Card {
  child: Child;
  /** Oldest first. */
  visits: VisitCard[];
  tasks?: TaskCard[];
  died?: true;
  /** Of the facts about the child that belong to no visit, unless they are all sent. */
  delivery?: "unsent" | "refused";
  has_unsent_facts?: true;
}

export function visitCardOf({ id: fact, visit: id, record }: VisitFact): VisitCard {
  const { started_at, consent, decision, raised_to } = record;
  const scores = Object.values({ ...decision.models, ...decision.hidden_models });
  return {
    ...{ id, fact, started_at, consent },
    action: higher(decision.action, raised_to),
    result: decision.result,
    consent_unasked: record.consent_unasked,
    delivery: consent ? "unsent" : "private",
    patient_probability: scores
      .map(({ details }) => details?.patient_probability)
      .find((probability) => probability !== undefined),
  };
}

type Pending = History["pending"][string];

const worstOf = (states: (Pending | undefined)[]) =>
  (["refused", "unsent"] as const).find((state) => states.includes(state));

/** The child's facts that may leave the phone. */
export const sharedFacts = (present: Present, facts: Map<string, Fact>) =>
  present.story.flatMap(({ id }) => (present.private.includes(id) ? [] : (facts.get(id) ?? [])));

export function cardOf(present: Present, facts: Map<string, Fact>, pending: Map<string, Pending>): Card {
  const shared = sharedFacts(present, facts);
  const statesAt = (visit?: string) =>
    shared.filter((fact) => (fact.visit ?? undefined) === visit).map(({ id }) => pending.get(id));
  const visits = present.visits.map(({ id, fact, filed_under, started_at, consent }): VisitCard => {
    const version = facts.get(fact) as VisitFact;
    const card = {
      ...visitCardOf(version),
      started_at,
      filed_under: filed_under === present.id ? undefined : filed_under,
    };
    if (!consent) return card;
    const states = new Map(
      recordingsOf(version).map((name) => [name[1], pending.get(recordingKey(...name))]),
    );
    const unsent = [...states.keys()].filter((sha256) => states.get(sha256) === "unsent");
    return {
      ...card,
      delivery: worstOf([...statesAt(id), ...states.values()]) ?? "sent",
      // The hub would refuse the recordings of a visit that it has refused.
      recordings: unsent.length && pending.get(fact) !== "refused" ? unsent : undefined,
    };
  });
  const tasks = present.tasks.map((task) => {
    const { calls = 0, called_on = null } = present.visits.find(({ id }) => id === task.visit) ?? {};
    return { ...task, calls, called_on };
  });
  return {
    child: { id: present.id, ...withoutNulls<Details>(present.details) },
    visits,
    tasks: tasks.length ? tasks : undefined,
    died: present.died || undefined,
    delivery: worstOf(statesAt(undefined)),
    has_unsent_facts: shared.some(({ id }) => pending.get(id) === "unsent") || undefined,
  };
}

/** Counts visits. A change to a child's details or records counts as one more until it is sent. */
export function countDeliveries(cards: Card[]): Record<Delivery, number> {
  const counts = { unsent: 0, sent: 0, private: 0, refused: 0 };
  for (const { visits, delivery } of cards) {
    for (const visit of visits) counts[visit.delivery]++;
    if (delivery && !visits.some((visit) => visit.delivery === delivery)) counts[delivery]++;
  }
  return counts;
}

export const lastSeen = (card: Card) => card.visits.at(-1)?.started_at ?? "1970-01-01";

/** The latest visit that an emergency left without the child's name or an answer on consent. */
export const unregisteredVisit = ({ child, visits }: Card) =>
  visits.findLast(({ consent_unasked }) => consent_unasked || !child.name.trim());

export interface DueTask {
  card: Card;
  task: TaskCard;
}

/** From cards with the newest first. Python's most pressing go first, and those already tried today last. */
export function tasksDue(cards: Card[], day: string): DueTask[] {
  const due: DueTask[] = [];
  for (const card of cards) {
    for (const task of card.tasks ?? []) {
      if (task.due_on <= day && day < (task.ends_on ?? "9999")) due.push({ card, task });
    }
  }
  const isTried = ({ task }: DueTask) => Number(task.called_on === day);
  return due.sort((a, b) => isTried(a) - isTried(b) || a.task.rank - b.task.rank);
}
