import { useState } from "preact/hooks";
import { AGE_UNITS, type AgeUnit } from "../ages";
import { dayOf } from "../calendar";
import { capitalise, clinical, t } from "../i18n";
import type { Child } from "../records/visit";
import { type Draft, newDraft, withChild } from "../visit/draft";
import { Button, Choice, Field } from "./controls";
import { Notice } from "./notice";
import { aboutChild, nameOf, Row } from "./rows";

const MATCHES_SHOWN = 3;

export function SeenBefore({
  matches,
  onChoose,
}: {
  matches: { child: Child }[];
  onChoose(child: Child): void;
}) {
  if (!matches.length) return null;
  return (
    <div class="card matches">
      <Notice tone="warning">{t("child.seen_before")}</Notice>
      {matches.slice(0, MATCHES_SHOWN).map(({ child }) => (
        <Row
          key={child.id}
          title={nameOf(child)}
          detail={aboutChild(child)}
          onClick={() => onChoose(child)}
        />
      ))}
    </div>
  );
}

export const KnownChild = ({ child, onWrong }: { child: Child; onWrong(): void }) => (
  <section class="card padded" data-name="known">
    <h2>{nameOf(child)}</h2>
    <Button onClick={onWrong}>{t("child.not_this")}</Button>
  </section>
);

/** The details outside a visit. A stated age is the child's at `time`. */
export function useDetails(first: Child, time: string) {
  const [draft, setDraft] = useState(() => withChild({ ...newDraft(first, false), started_at: time }, first));
  const { child, estimate, answers } = draft;
  const set = (details: Partial<Child>, stated?: Draft["estimate"]) =>
    setDraft(withChild({ ...draft, estimate: stated }, { ...child, ...details }));
  const text = (name: "name" | "caregiver" | "telephone" | "village") => ({
    label: t(`child.${name}`),
    value: child[name],
    onInput: (typed: string) => set({ [name]: typed }, estimate),
  });
  const age_days = answers.age_days as number | undefined;
  const isAgeWrong = estimate ? Boolean(estimate.text) && age_days === undefined : (age_days ?? 0) < 0;
  const problem = isAgeWrong
    ? t(estimate && !estimate.unit ? "child.choose_unit" : "child.wrong_age")
    : undefined;
  const age = estimate ? (
    <>
      <Field
        label={t("child.age")}
        inputMode="decimal"
        maxLength={6}
        {...{ value: estimate.text, problem }}
        onInput={(typed) => set({}, { ...estimate, text: typed })}
      />
      <Choice
        layout="unlabelled"
        label={t("child.age_unit")}
        options={AGE_UNITS.map((unit): [AgeUnit, string] => [unit, t(`age.${unit}`)])}
        value={estimate.unit}
        onChange={(unit) => set({}, { ...estimate, unit })}
      />
      <Button look="quiet" onClick={() => set({ born_on: undefined })}>
        {t("child.date_known")}
      </Button>
    </>
  ) : (
    <>
      <Field
        type="date"
        label={t("child.born_on")}
        hint={child.born_on && child.born_on_estimated ? t("child.estimated") : undefined}
        {...{ value: child.born_on, problem, max: dayOf(time) }}
        onInput={(day) => set({ born_on: /^\d{4}-/.test(day) ? day : undefined, born_on_estimated: false })}
      />
      <Button look="quiet" onClick={() => set({}, { text: "" })}>
        {t("child.date_unknown")}
      </Button>
    </>
  );
  return {
    child,
    /** Her age and sex, as a visit's answers. */
    answers,
    isValid: child.name.trim() !== "" && !isAgeWrong,
    replace: (other: Child) => setDraft(withChild({ ...draft, estimate: undefined }, other)),
    nameField: <Field {...text("name")} />,
    otherFields: (
      <>
        <div class="stack tight">{age}</div>
        <Choice
          layout="unlabelled"
          label={clinical("question.sex")}
          options={(["female", "male"] as const).map((sex): [Child["sex"], string] => [
            sex,
            capitalise(clinical(`choice.sex.${sex}`)),
          ])}
          value={child.sex}
          onChange={(sex) => set({ sex }, estimate)}
        />
        <Field {...text("caregiver")} />
        <Field {...text("telephone")} type="tel" />
        <Field {...text("village")} />
      </>
    ),
  };
}
