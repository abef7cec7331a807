/** What a child's earlier visits bring to this one: allergies, courses of medicine, and the last readings. */

import { dayOf, daysBetween } from "../calendar";
import type { Answers } from "../engine/types";
import type { Visit } from "../records/visit";
import { type Draft, IN_PROGRESS, withAnswer, withUi } from "./draft";

/** A "yes" to these holds for life. */
const LASTING = /^(allergy_.+|hiv)$/;
/** The span that the question `recent_antimalarial` asks about. */
const RECENT_COURSE_DAYS = 28;
/** For this long after a visit, a new one can be marked as the same illness. */
const SAME_ILLNESS_DAYS = 14;

/** The visit with this ID, then the one that it followed, and so on. */
function illness(visits: Visit[], id: string | undefined): Visit[] {
  const visit = visits.find((candidate) => candidate.id === id);
  const others = visits.filter((other) => other !== visit);
  return visit ? [visit, ...illness(others, visit.revisit_of)] : [];
}

/** NaN if either clock was in doubt. */
const daysSince = (visit: Visit, draft: Draft) =>
  visit.clock_doubtful || draft.clock_doubtful
    ? NaN
    : daysBetween(dayOf(visit.started_at), dayOf(draft.started_at));

function carriedAnswers(draft: Draft, visits: Visit[]): Answers {
  const carried: Answers = {};
  const sameIllness = illness(visits, draft.revisit_of);
  for (const visit of visits) {
    for (const [name, answer] of Object.entries(visit.answers)) {
      if (answer === true && LASTING.test(name)) carried[name] = true;
    }
    const days = daysSince(visit, draft);
    for (const { medicine, given, treatment, why_not } of visit.given ?? []) {
      const [question, course] = [IN_PROGRESS[medicine], given && treatment.days];
      if (!question) continue;
      if (sameIllness.includes(visit) ? course || why_not === "taking" : course && days < course)
        carried[question] = true;
      else if (course && question === "taking_antimalarial" && days - course < RECENT_COURSE_DAYS)
        carried.recent_antimalarial = true;
    }
  }
  const first = sameIllness.at(-1);
  if (first) carried.revisit = true;
  if (first && daysSince(first, draft) >= 0) carried.days_treated = daysSince(first, draft);
  return carried;
}

/** Replaces whatever was carried before, which may be another child's. Her own answers stand. */
export function withEarlierVisits(draft: Draft, all: Visit[]): Draft {
  const visits = all.filter(({ id }) => id !== draft.id);
  const followed = visits.find(({ id }) => id === draft.revisit_of);
  // A revisit is part of the follow-up to which the caregiver agreed, or did not.
  const consent = followed?.consent_unasked ? undefined : followed?.consent;
  draft = { ...draft, revisit_of: followed?.id, consent: draft.consent ?? consent };
  for (const [name, source] of Object.entries(draft.sources)) {
    if (source === "earlier") draft = withAnswer(draft, name, undefined);
  }
  for (const [name, answer] of Object.entries(carriedAnswers(draft, visits))) {
    if (!(name in draft.answers)) draft = withAnswer(draft, name, answer, "earlier");
  }
  const recent = visits.filter((visit) => daysSince(visit, draft) <= SAME_ILLNESS_DAYS);
  const last =
    followed ?? recent.toSorted((a, b) => Date.parse(a.started_at) - Date.parse(b.started_at)).at(-1);
  return withUi(draft, {
    carried_for: carryKey(draft),
    last: last && { id: last.id, started_at: last.started_at, shown: last.shown },
  });
}

/** When this changes, the earlier visits are read again. */
export const carryKey = ({ child, revisit_of }: Draft) => [child.id, revisit_of].join();
