/** A child's facts in words. What stands, and what it adds up to, is read by Python. */

import { useEffect, useState } from "preact/hooks";
import { engineState } from "../engine/engine";
import type { Entry, Outcome, Child as Present } from "../engine/types";
import { asUserError, type UserError } from "../errors";
import { capitalise, clinical, showDay, showTime, t } from "../i18n";
import { DETAILS, type Fact, LAB_RESULTS, type LabTest, type News } from "../records/facts";
import { read } from "../records/reading";
import type { Register } from "../records/register";
import { joinWithDots } from "./rows";

export type StoryEntry = Entry & { fact: Fact };
export type Story = Present & { entries: StoryEntry[] };

/** Undefined until Python has started. It is read again whenever a history changes. */
export function useStory(register: Register, child: string): { story?: Story; error?: UserError } {
  const [result, setResult] = useState<{ story?: Story; error?: UserError }>({});
  const isReady = engineState.value === "ready";
  useEffect(() => {
    let isWanted = true;
    read(register, [child])
      .then(({ children, facts }) => {
        const present = children.find(({ records }) => records.includes(child));
        const withFact = (entry: Entry) => ({ ...entry, fact: facts.get(entry.id) as Fact });
        return { story: present && { ...present, entries: present.story.map(withFact) } };
      })
      .catch((error) => ({ error: asUserError(error) }))
      .then((found) => isWanted && setResult(found));
    return () => {
      isWanted = false;
    };
  }, [register, child, register.version.value, isReady]);
  return result;
}

const dated = (text: string, day?: string | null) => (day ? `${text}, ${showDay(day)}` : text);

export const deathInWords = (day?: string | null) => dated(t("story.died"), day);

export const newsInWords = (news: News | Outcome) =>
  joinWithDots(
    typeof news.died === "boolean" &&
      (news.died ? deathInWords(news.died_on) : dated(t("story.alive"), news.known_on)),
    !!news.admitted && dated(t(`story.admitted.${news.admitted}`), news.admitted_on),
    news.stayed_over_24h === true && t("story.stayed_over_24h"),
    news.admission_refused === true && t("story.admission_refused"),
    news.transferred === true && t("story.transferred"),
  );

const labInWords = (test: LabTest, result?: string | null) =>
  result ? joinWithDots(t(`outcome.${test}`), t(`outcome.is.${result as "positive"}`)) : undefined;

export const outcomeInWords = (outcome: Outcome) =>
  joinWithDots(
    newsInWords(outcome),
    ...(Object.keys(LAB_RESULTS) as LabTest[]).map((test) => labInWords(test, outcome[test])),
  );

function detailsInWords({ details }: Extract<Fact, { kind: "details" }>) {
  const { sex, born_on } = details;
  const shown = {
    ...details,
    sex: sex && clinical(`choice.sex.${sex}`),
    born_on: born_on && showDay(born_on),
  };
  const values = DETAILS.map((name) => shown[name]).filter((value) => typeof value === "string");
  return joinWithDots(t("story.details"), ...values);
}

/** Undefined for the facts that are shown through their effect on others. */
export function factInWords(fact: Fact): string | undefined {
  if (fact.kind === "call") return t(`call.${fact.result}`);
  if (fact.kind === "arrival") return dated(t(fact.arrived ? "arrival.yes" : "arrival.no"), fact.arrived_on);
  if (fact.kind === "counter_referral") return joinWithDots(t("reply.title"), fact.result, fact.instructions);
  if (fact.kind === "done") return t("reply.was_done");
  if (fact.kind === "news") return capitalise(newsInWords(fact.news) || t("story.no_news"));
  if (fact.kind === "lab") return labInWords(fact.test, fact.result);
  if (fact.kind === "move") return t("story.moved");
  if (fact.kind === "merge") return t("story.merged");
  if (fact.kind === "visit" && fact.record.correction)
    return joinWithDots(t("story.corrected"), fact.record.correction);
  if (fact.kind === "details" && !fact.visit) return detailsInWords(fact);
}

/** When, and by whom if it was not a health worker's phone. */
export const sourceOf = ({ at, timing, fact: { author } }: StoryEntry) =>
  joinWithDots(
    timing === "unknown" ? t("story.time_unknown") : showTime(at),
    author.role !== "worker" && t("story.office"),
    author.name,
  );
