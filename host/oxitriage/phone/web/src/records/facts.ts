/** The facts of a child's history, as stored and sent. oxitriage/history/facts.py is their definition. */

import type { Child, VisitRecord } from "./visit";

export type Details = Omit<Child, "id">;
/** Null clears a field. */
export type DetailChanges = { [Name in keyof Details]?: Details[Name] | null };
export const DETAILS = [
  "name",
  "sex",
  "born_on",
  "born_on_estimated",
  "caregiver",
  "telephone",
  "village",
] as const;

/** One account of what became of the child. A field is absent where it is not known. */
export interface News {
  known_on?: string;
  admitted?: "no" | "at_once" | "later";
  admitted_on?: string;
  stayed_over_24h?: boolean;
  admission_refused?: boolean;
  transferred?: boolean;
  died?: boolean;
  died_on?: string;
}

export const LAB_RESULTS = {
  malaria_lab: ["positive", "negative"],
  stool_lab: ["viral", "other"],
  ebola_lab: ["positive", "negative"],
} as const;
export type LabTest = keyof typeof LAB_RESULTS;
export type LabResult = (typeof LAB_RESULTS)[LabTest][number];
export type LabResults = Partial<Record<LabTest, LabResult>>;

/** "unreachable" means that she has stopped trying. */
export type CallResult = "reached" | "no_answer" | "unreachable";

/** What a fact says. The hub may send kinds that are not listed here, which are kept and not shown. */
export type Statement = { child: string; visit?: string; replaces?: string[]; at?: string } & (
  | { kind: "details"; details: DetailChanges; repeated?: string[] }
  | { kind: "visit"; visit: string; record: VisitRecord }
  | { kind: "call"; result: CallResult }
  | { kind: "arrival"; arrived: boolean; arrived_on?: string }
  | { kind: "counter_referral"; result?: string; instructions?: string; due_on?: string }
  | { kind: "done"; of: string }
  | { kind: "news"; news: News }
  | { kind: "lab"; test: LabTest; result?: LabResult }
  | { kind: "move"; to: string }
  | { kind: "merge"; into: string }
  | { kind: "retraction" }
  | { kind: "clock"; facts: string[]; error_s: number | null }
);

export type Fact = Statement & {
  id: string;
  author: { role: "worker" | "office" | "hub"; name: string };
  /** By its author's clock, however wrong. */
  at: string;
  order: number;
};

export type VisitFact = Extract<Fact, { kind: "visit" }>;
export type NewsFact = Extract<Fact, { kind: "news" }>;

export const isVisitFact = (fact: Fact): fact is VisitFact => fact.kind === "visit";

/** The IDs of the children's records that a statement names. */
export const recordsNamed = (said: Statement) => [
  said.child,
  ...(said.kind === "move" ? [said.to] : said.kind === "merge" ? [said.into] : []),
];

/** Drops the fields that are null, as Python gives those that are not known. */
export const withoutNulls = <T>(fields: object) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null)) as T;

/** The fields that differ. An empty text counts as no value. */
export function changedDetails(after: Details, before?: Details): DetailChanges {
  const value = (details: Details | undefined, name: keyof Details) =>
    details?.[name] === "" ? null : (details?.[name] ?? null);
  const changed = DETAILS.filter((name) => value(after, name) !== value(before, name));
  const changes: DetailChanges = Object.fromEntries(changed.map((name) => [name, value(after, name)]));
  // A date is always stated with whether it is an estimate, since an estimate moves with the clock.
  return changes.born_on ? { ...changes, born_on_estimated: after.born_on_estimated ?? false } : changes;
}
