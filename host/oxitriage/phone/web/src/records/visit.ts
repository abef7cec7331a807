/** The visit as it is stored and sent. oxitriage/hub/formats/records.py is the definition that the hub checks. */

import {
  ACTIONS,
  type Action,
  type Answers,
  type Decision,
  type Oximetry,
  type Treatment,
} from "../engine/types";

export const MAX_TEXT_LENGTH = 200;
export const MAX_ATTEMPTS = 20;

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

/** What a `visit` fact holds. A correction is another fact, and none is ever rewritten. */
export interface VisitRecord extends Omit<Findings, "id" | "child"> {
  finished_at: string;
  consent: boolean;
  consent_unasked?: true;
  simulated: boolean;
  decision: Decision;
  shown: Record<string, string>;
  app_version: string;
}

/** One version of a visit, with the child's present details. */
export interface Visit extends VisitRecord, Findings {
  fact: string;
  saved_at: string;
}

export const higher = (action: Action, other?: Action) =>
  other && ACTIONS.indexOf(other) > ACTIONS.indexOf(action) ? other : action;
