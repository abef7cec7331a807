/** The visit as it is stored and sent. oxitriage/hub/formats/records.py is the definition that the hub checks. */

import {
  ACTIONS,
  type Action,
  type Answers,
  type Decision,
  type Oximetry,
  type Treatment,
} from "../engine/types";

export const VISIT_VERSION = 1;
export const MAX_TEXT_LENGTH = 200;
export const MAX_ATTEMPTS = 20;
export const MAX_CALLS = 100;

export interface Child {
  id: string;
  name: string;
  sex?: "female" | "male";
  born_on?: string;
  born_on_estimated?: boolean;
  caregiver?: string;
  telephone?: string;
  village?: string;
}

export interface Call {
  at: string;
  /** "unreachable" means that she has given up. */
  result: "reached" | "no_answer" | "unreachable";
}

/** Facts only, and absent where not known. The hub derives the study's labels from them. */
export interface Outcome {
  known_on?: string;
  admitted?: "no" | "at_once" | "later";
  admitted_on?: string;
  stayed_over_24h?: boolean;
  admission_refused?: boolean;
  transferred?: boolean;
  died?: boolean;
  died_on?: string;
  malaria_lab?: "positive" | "negative";
  stool_lab?: "viral" | "other";
  ebola_lab?: "positive" | "negative";
}

export type Source = "probe" | "typed" | "taps" | "count" | "earlier";
/** `recording` is the SHA-256 of the raw signal, which is stored and sent apart. */
export type Attempt = Oximetry & { recording: string };

export const WHY_NOT = ["allergy", "out_of_stock", "taking", "refused"] as const;
export type WhyNot = (typeof WHY_NOT)[number];

/** Her record of one medicine. `treatment` is the dose as it stood then, whatever is decided afterwards. */
export interface Given {
  medicine: string;
  given: boolean;
  at: string;
  why_not?: WhyNot;
  treatment: Treatment;
}

/** What is collected during the visit. */
export interface Findings {
  id: string;
  started_at: string;
  clock_doubtful: boolean;
  child: Child;
  answers: Answers;
  confirmed: string[];
  sources: Record<string, Source>;
  oximetry: Attempt[];
  not_measured: Record<string, string>;
  tap_times_s: number[];
  raised_to?: Action;
  given?: Given[];
  /** The ID of the last visit for the same illness. */
  revisit_of?: string;
  /** When she started the rapid test's timer. */
  malaria_test_at?: string;
  /** The probe's readings that she has typed over. */
  probe_values?: Answers;
  correction?: string;
}

/** One revision. A correction, a call or an outcome makes another, and none is ever rewritten. */
export interface Visit extends Findings {
  format: "oxitriage-visit";
  format_version: number;
  revision: number;
  saved_at: string;
  finished_at: string;
  consent: boolean;
  simulated: boolean;
  decision: Decision;
  shown: Record<string, string>;
  app_version: string;
  calls?: Call[];
  outcome?: Outcome;
}

export const higher = (action: Action, other?: Action) =>
  other && ACTIONS.indexOf(other) > ACTIONS.indexOf(action) ? other : action;
