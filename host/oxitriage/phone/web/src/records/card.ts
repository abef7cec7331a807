/**
 * A card is a visit's summary: the fields that lists and sync need, so that startup need not read every
 * visit.
 */

import { dayOf, daysBetween } from "../calendar";
import type { Action } from "../engine/types";
import { type Child, higher, type Outcome, type Visit } from "./visit";

/** Raihana et al. 2015 called 96 to 120 hours after the visit. A call is listed from that day's morning. */
const CALL_ON_DAY = 4;
const LATE_FROM_DAY = 6;

export type Delivery = "private" | "unsent" | "sent" | "refused";

export interface Card {
  id: string;
  child: Child;
  started_at: string;
  action: Action;
  consent: boolean;
  follow_up: "open" | "known" | "lost";
  calls: number;
  called_on?: string;
  /** The outcome entered during a call but not yet saved. */
  outcome_so_far?: Outcome;
  revisions: { revision: number; saved_at: string; delivery: Delivery }[];
  recordings: { sha256: string; delivery: Delivery }[];
  /** The viral diarrhoea model's patient-only probability, which feeds its estimate of recent prevalence. */
  patient_probability?: number;
}

/** Whether follow-up is complete. "Not admitted" before the call day says nothing of the days that follow. */
function isSettled({ started_at, outcome = {} }: Visit): boolean {
  const { died, stayed_over_24h, admitted, known_on } = outcome;
  const isLateEnough = known_on !== undefined && daysBetween(dayOf(started_at), known_on) >= CALL_ON_DAY;
  return Boolean(died || stayed_over_24h || (admitted && isLateEnough));
}

/** The card once this revision is added. */
export function cardOf(visit: Visit, before?: Card): Card {
  const { id, child, started_at, consent, revision, saved_at, decision, calls = [] } = visit;
  const delivery: Delivery = consent ? "unsent" : "private";
  const recordings = visit.oximetry.map(({ recording: sha256 }) => {
    const known = before?.recordings.find(
      (recording) => recording.sha256 === sha256 && recording.delivery !== "private",
    );
    return known ?? { sha256, delivery };
  });
  const last = calls.at(-1);
  const scores = Object.values({ ...decision.models, ...decision.hidden_models });
  return {
    id,
    child,
    started_at,
    consent,
    action: higher(decision.action, visit.raised_to),
    follow_up: isSettled(visit) ? "known" : last?.result === "unreachable" ? "lost" : "open",
    calls: calls.length,
    called_on: last && dayOf(last.at),
    revisions: [...(before?.revisions ?? []), { revision, saved_at, delivery }],
    recordings,
    patient_probability: scores
      .map(({ details }) => details.patient_probability)
      .find((p) => p !== undefined),
  };
}

export const latestRevision = (card: Card) => card.revisions.at(-1)?.revision ?? 0;

/** The whole visit's state: "sent" only when the hub has acknowledged every part that has consent. */
export function deliveryOf(card: Card): Delivery {
  const has = (wanted: Delivery) =>
    card.revisions.some(({ delivery }) => delivery === wanted) ||
    card.recordings.some(({ delivery }) => delivery === wanted);
  return has("refused") ? "refused" : has("unsent") ? "unsent" : has("sent") ? "sent" : "private";
}

function requeued(card: Card, which: Delivery[]): Card {
  const again = <Part extends { delivery: Delivery }>(part: Part): Part =>
    which.includes(part.delivery) ? { ...part, delivery: "unsent" } : part;
  return { ...card, revisions: card.revisions.map(again), recordings: card.recordings.map(again) };
}

export const requeueAll = (card: Card) => requeued(card, ["sent", "refused"]);
export const requeueRefused = (card: Card) => requeued(card, ["refused"]);

export const daysSince = (card: Card, day: string) => daysBetween(dayOf(card.started_at), day);
export const isLate = (card: Card, day: string) => daysSince(card, day) >= LATE_FROM_DAY;

/** From cards with the newest first. Those already tried today go last. */
export function callsDue(cards: Card[], day: string): Card[] {
  const due = cards.filter((card) => card.follow_up === "open" && daysSince(card, day) >= CALL_ON_DAY);
  return due.sort((a, b) => Number(a.called_on === day) - Number(b.called_on === day));
}
