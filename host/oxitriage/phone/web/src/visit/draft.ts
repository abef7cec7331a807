/** A visit that is not finished. It is stored at every change. */

import { type AgeUnit, wholeDays } from "../ages";
import { dayOf, daysAfter, daysBetween, now } from "../calendar";
import { typedNumber } from "../digits";
import type { Answer, Decision, Form, Result, Treatment } from "../engine/types";
import type { PracticeName } from "../probe/practice";
import type { Attempt, Child, Findings, Given, Source, Visit, WhyNot } from "../records/visit";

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
  /** What only the screens need. It is not kept with the finished visit. */
  ui?: {
    /** The step that she left to mend something, and comes back to. */
    return_to?: Step;
    /** The child and revisit whose earlier visits have been read. */
    carried_for?: string;
    last?: Pick<Visit, "id" | "started_at" | "shown">;
    same_illness?: boolean;
    /** In practice, the result that she chose before she saw the app's. */
    guess?: Result;
  };
  /** In a correction: the details and the decision when she began it. */
  corrects?: Pick<Visit, "child" | "decision" | "shown"> & { findings: string };
  /** What she had typed before she chose a known child, in case that was a mistake. */
  unmatched?: Pick<Draft, "child" | "estimate">;
}

export const withUi = (draft: Draft, ui: Draft["ui"]): Draft => ({ ...draft, ui: { ...draft.ui, ...ui } });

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

/** The same for two drafts that must get the same decision. */
export const findingsKey = ({ answers, confirmed, raised_to }: Findings) =>
  JSON.stringify([Object.entries(answers).sort(), confirmed, raised_to]);

export function correctionOf(visit: Visit, reason: string): Draft {
  const { fact, saved_at, finished_at, simulated, app_version, ...rest } = visit;
  const { decision, shown, consent, consent_unasked, ...findings } = rest;
  const { child, answers, clock_doubtful } = findings;
  const age =
    answers.age_days === undefined ? { text: "" } : { text: String(answers.age_days), unit: "day" as const };
  const draft: Draft = {
    ...findings,
    consent: consent_unasked ? undefined : consent,
    estimate: child.born_on && !clock_doubtful ? undefined : age,
    corrects: { child, decision, shown, findings: findingsKey(findings) },
    ...{ correction: reason, step: "child", typed: {} },
  };
  return age.text ? draft : withChild(draft, child);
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

export const withNo = (draft: Draft, questions: { name: string }[]) =>
  questions.reduce((so_far, { name }) => withAnswer(so_far, name, false), draft);

/** A typed number covers the probe's reading, which stands again whenever the text is no answer. */
export function withTyped(draft: Draft, name: string, text: string, answer?: number, source?: Source): Draft {
  const covered = draft.sources[name] === "probe" ? draft.answers[name] : draft.probe_values?.[name];
  if (covered !== undefined) draft = { ...draft, probe_values: { ...draft.probe_values, [name]: covered } };
  const answered =
    answer === undefined && covered !== undefined
      ? withConfirmed(withAnswer(draft, name, covered, "probe"), name)
      : withAnswer(draft, name, answer, source);
  return { ...answered, typed: { ...answered.typed, [name]: text } };
}

/** The answer that says that a course of this medicine has been started. */
export const IN_PROGRESS: Record<string, string | undefined> = {
  amoxicillin: "taking_amoxicillin",
  artemether_lumefantrine: "taking_antimalarial",
  zinc: "taking_zinc",
};

/** The answer that tells the engine why a medicine was not given, if the reason changes the decision. */
export function answerFor(form: Form, medicine: string, why?: WhyNot) {
  if (why === "taking") return IN_PROGRESS[medicine];
  return why === "allergy" || why === "out_of_stock" ? form.medicines[medicine]?.[why] : undefined;
}

/** A course that was started covers a first dose, but a first dose does not cover the course. */
function isRecordOf({ medicine, given, treatment }: Given, due: Treatment): boolean {
  const isSameDose = treatment.dose === due.dose && (due.once || !treatment.once);
  return medicine === due.medicine && (!given || isSameDose);
}

/** What is due, and has no record yet. */
export const unrecorded = ({ result, treatments = [] }: Decision, given: Given[] = []) =>
  treatments.filter((due) => result !== "not_finished" && !given.some((entry) => isRecordOf(entry, due)));

export function withoutGiven(draft: Draft, form: Form, entry: Given): Draft {
  const name = answerFor(form, entry.medicine, entry.why_not);
  const given = draft.given?.filter((other) => other !== entry);
  return { ...(name ? withAnswer(draft, name, undefined) : draft), given };
}

export function withGiven(draft: Draft, form: Form, treatment: Treatment, why_not?: WhyNot): Draft {
  const { medicine } = treatment;
  const name = answerFor(form, medicine, why_not);
  const given = [...(draft.given ?? []), { medicine, given: !why_not, at: now(), why_not, treatment }];
  return { ...(name ? withAnswer(draft, name, true) : draft), given };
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
