/** A visit that is not finished. It is stored at every change. */

import { type AgeUnit, wholeDays } from "../ages";
import { dayOf, daysAfter, daysBetween, now } from "../calendar";
import { typedNumber } from "../digits";
import type { Answer, Decision, Form } from "../engine/types";
import type { PracticeName } from "../probe/practice";
import type { Attempt, Child, Findings, Source, Visit } from "../records/visit";

export const STEPS = ["child", "danger", "oximetry", "breathing", "questions", "result"] as const;
export type Step = (typeof STEPS)[number];

/** The pack sets the valid ages. This only stops a typing error from producing an invalid date. */
const MAX_AGE_DAYS = wholeDays(150, "year");

export interface Draft extends Findings {
  step: Step;
  consent?: boolean;
  /** Where she gives an age and not a date of birth. No unit is assumed: 20 days is not 20 months. */
  estimate?: { text: string; unit?: AgeUnit };
  /** Numbers exactly as typed, including invalid ones. */
  typed: Record<string, string>;
  practice?: PracticeName;
}

export function newDraft(child: Child, clockDoubtful: boolean): Draft {
  return withChild(
    {
      id: crypto.randomUUID(),
      started_at: now(),
      clock_doubtful: clockDoubtful,
      step: "child",
      child,
      answers: {},
      typed: {},
      confirmed: [],
      sources: {},
      oximetry: [],
      not_measured: {},
      tap_times_s: [],
    },
    child,
  );
}

export function correctionOf(visit: Visit, reason: string): Draft {
  const { id, started_at, clock_doubtful, child, consent, answers, confirmed, sources, raised_to } = visit;
  const { oximetry, not_measured, tap_times_s } = visit;
  const known = child.born_on && !clock_doubtful;
  const estimate = known ? undefined : { text: String(answers.age_days ?? ""), unit: "day" as const };
  return {
    ...{ id, started_at, clock_doubtful, child, consent, answers, confirmed, sources, raised_to, estimate },
    ...{ oximetry, not_measured, tap_times_s, correction: reason, step: "child", typed: {} },
  };
}

/** Undefined takes the answer back. A changed number is no longer the one that she confirmed. */
export function withAnswer(draft: Draft, name: string, answer: Answer | undefined, source?: Source): Draft {
  const set = <T>(record: Record<string, T>, value: T | undefined) => {
    const { [name]: _, ...others } = record;
    return value === undefined ? others : { ...others, [name]: value };
  };
  const confirmed = draft.confirmed.filter((field) => field !== name || answer === draft.answers[name]);
  return {
    ...draft,
    confirmed,
    answers: set(draft.answers, answer),
    sources: set(draft.sources, answer === undefined ? undefined : source),
    typed: set(draft.typed, undefined),
    not_measured: answer === undefined ? draft.not_measured : set(draft.not_measured, undefined),
  };
}

export const withConfirmed = (draft: Draft, name: string): Draft => ({
  ...draft,
  confirmed: [...new Set([...draft.confirmed, name])],
});

/**
 * An earlier SpO2 may be the low one. A failed attempt keeps it, and only a completed attempt can raise it.
 */
export function withAttempt(draft: Draft, result: Attempt, done: boolean): Draft {
  const earlier = draft.answers.spo2_pct;
  const keepsEarlier = !done && typeof earlier === "number" && earlier < (result.spo2_pct ?? Infinity);
  for (const name of keepsEarlier ? (["pulse_bpm"] as const) : (["spo2_pct", "pulse_bpm"] as const)) {
    if (result[name] !== null) draft = withConfirmed(withAnswer(draft, name, result[name], "probe"), name);
  }
  return { ...draft, oximetry: [...draft.oximetry, result] };
}

/** Sets `spo2_failed` while oximetry was tried and no SpO2 stands. A probe with no curve could not have given one. */
export function withSpo2Failed(draft: Draft): Draft {
  const { answers, oximetry, not_measured, practice } = draft;
  const tried = oximetry.length
    ? oximetry.some(({ device }) => device.curve || device.reports)
    : not_measured.spo2_pct === "no_signal" && !practice;
  return withAnswer(draft, "spo2_failed", (tried && !("spo2_pct" in answers)) || undefined);
}

function estimatedDays({ text, unit }: NonNullable<Draft["estimate"]>): number | undefined {
  const count = typedNumber(text);
  // "0 years" is any baby, and not a newborn.
  if (count === undefined || !unit || (count === 0 && unit !== "day")) return undefined;
  const days = wholeDays(count, unit);
  return days <= MAX_AGE_DAYS ? days : undefined;
}

/** Derives age and sex from the child's details. With a doubtful clock, no age is computed from a date. */
export function withChild(draft: Draft, child: Child, estimate = draft.estimate): Draft {
  const day = dayOf(draft.started_at);
  let age: number | undefined;
  if (estimate) {
    age = estimatedDays(estimate);
    if (!draft.clock_doubtful) {
      const born_on = age === undefined ? undefined : daysAfter(day, -age);
      child = { ...child, born_on, born_on_estimated: true };
    }
  } else if (child.born_on && !draft.clock_doubtful) {
    age = daysBetween(child.born_on, day);
  }
  const aged = withAnswer({ ...draft, child, estimate }, "age_days", Number.isNaN(age) ? undefined : age);
  return withAnswer(aged, "sex", child.sex);
}

/** The referral for a danger sign alone. It is looked up in the form, so it never waits for Python. */
export function dangerSignReferral({ answers }: Draft, form: Form): Decision | undefined {
  const keys = form.questions.flatMap(({ name, refer_now }) => (answers[name] === true ? refer_now : []));
  if (!keys.length) return undefined;
  return {
    action: "refer",
    reasons: keys.map((key) => ({ key, values: {} })),
    reason_actions: keys.map(() => "refer"),
    advice: form.referral_advice,
    missing: [],
    unconfirmed: [],
    models: {},
    hidden_models: {},
    notes: [],
  };
}
