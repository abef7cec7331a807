/** The note that goes with the child: how urgent, why, the measurements and what was given, then the rest. */

import { Fragment } from "preact";
import type { Form } from "../engine/types";
import { capitalise, clinical, showAge, showTime, t, translate } from "../i18n";
import type { Findings } from "../records/visit";
import { practice, register } from "../session";
import { unrecorded } from "../visit/draft";
import {
  classificationsOf,
  type Decided,
  labelsOf,
  measured,
  reasonsOf,
  resultName,
  resultOf,
  VITALS,
} from "./decision";
import { Handout } from "./handout";
import { givenText, medicineName } from "./medicine";
import { Facts, joinWithDots, nameOf } from "./rows";

type NoteData = Decided & Pick<Findings, "child" | "started_at" | "clock_doubtful" | "given">;
type Fact = [name: string, value: string | undefined];

const MEASUREMENTS: readonly string[] = [...VITALS, "muac_mm", "weight_kg", "malaria_test"];
/** A "yes" in any other section, such as breastfeeding, is not a sign of illness. */
const SIGN_SECTIONS = ["danger", "history"];
/** An emergency's note names no more unchecked items than this. */
const MOST_UNCHECKED = 4;

function valuesOf(decided: Decided, form: Form, names: readonly string[]): Fact[] {
  return names.flatMap((name): Fact[] => {
    const [answer, number] = [decided.answers[name], measured(decided, name, form)];
    if (answer === undefined || answer === false) return [];
    const word = answer === true ? t("yes") : clinical(`choice.${name}.${answer}`);
    return [[capitalise(clinical(`label.${name}`)), number ? `${number.number} ${number.unit}` : word]];
  });
}

/** The signs that were found, and every other answer but the measurements. */
function otherFindings(decided: Decided, form: Form): Fact[] {
  const asked = form.questions.filter(({ name }) => ![...MEASUREMENTS, "age_days", "sex"].includes(name));
  const signs = asked.filter(({ kind, section }) => kind === "yes_no" && SIGN_SECTIONS.includes(section));
  const others = asked.filter((question) => !signs.includes(question)).map(({ name }) => name);
  const found = signs.map(({ name }) => name).filter((name) => decided.answers[name] === true);
  return [[t("note.signs"), labelsOf(found)], ...valuesOf(decided, form, others)];
}

export const findingsOf = (decided: Decided, form: Form): Fact[] => [
  ...valuesOf(decided, form, MEASUREMENTS),
  ...otherFindings(decided, form),
  [t("note.not_checked"), labelsOf(decided.decision.missing)],
];

/** Also what was due and has no record, so that the hospital does not take it as given or as not given. */
export function treatmentLines({ given = [], decision, started_at }: NoteData): string[] {
  const withheld = decision.withheld?.filter(
    ({ medicine }) => !given.some((entry) => entry.medicine === medicine),
  );
  return [
    ...given.map((entry) => givenText(entry, started_at)),
    ...unrecorded(decision, given).map((due) => t("given.unrecorded", { medicine: medicineName(due) })),
    ...(withheld ?? []).map(({ text }) => translate(text)),
  ];
}

export function ReferralNote({ noted, form, back }: { noted: NoteData; form: Form; back(): void }) {
  const { child, answers, decision } = noted;
  const result = resultOf(noted);
  const age = typeof answers.age_days === "number" && showAge(answers.age_days);
  const heading = joinWithDots(practice.value !== null && t("practice.band"), resultName(result));
  const who = joinWithDots(
    nameOf(child),
    age && (child.born_on && !child.born_on_estimated ? age : t("child.about", { age })),
    child.sex && clinical(`choice.sex.${child.sex}`),
  );
  const treated = treatmentLines(noted);
  const measurements = valuesOf(noted, form, MEASUREMENTS).map(([name, value]) => `${name}: ${value}`);
  const sections: [title: string, lines: string[]][] = [
    [t("note.why"), reasonsOf(noted).map(({ text }) => text)],
    [t("note.measurements"), measurements.length ? measurements : [t("note.none_taken")]],
    [t("given.title"), treated.length ? treated : [t("given.nothing")]],
  ];
  const { admission } = decision.models;
  const isCutShort = result === "refer_now" && (!decision.pack || decision.missing.length > MOST_UNCHECKED);
  const facts: Fact[] = [
    [clinical("heading.classifications"), classificationsOf(decision)],
    ...otherFindings(noted, form),
    [t("note.not_checked"), isCutShort ? t("note.cut_short") : labelsOf(decision.missing)],
    [t("note.risk"), admission?.risk === null ? undefined : admission?.advice.map(translate).join(" ")],
    [t("child.caregiver"), joinWithDots(child.caregiver, child.telephone)],
    [t("child.village"), child.village],
    [t("note.seen"), joinWithDots(showTime(noted.started_at), noted.clock_doubtful && t("note.clock"))],
    [t("note.hospital"), form.hospital],
    [t("note.by"), register.value?.settings.value.programme?.worker],
  ];
  const text = [
    heading,
    who,
    ...sections.flatMap(([title, lines]) => ["", title, ...lines.map((line) => `- ${line}`)]),
    "",
    ...facts.flatMap(([name, value]) => (value ? `${name}: ${value}` : [])),
  ].join("\n");
  return (
    <Handout title={t("note.title")} {...{ back, text }}>
      <article class="card padded note">
        <p class="heading">{heading}</p>
        <h2>{who}</h2>
        {sections.map(([title, lines]) => (
          <Fragment key={title}>
            <h3>{title}</h3>
            <ul class="sentences">
              {lines.map((line) => (
                <li key={line}>{line}</li>
              ))}
            </ul>
          </Fragment>
        ))}
        <Facts facts={facts} />
      </article>
    </Handout>
  );
}
