import { useState } from "preact/hooks";
import { AGE_UNITS, type AgeUnit } from "../../ages";
import { dayOf } from "../../calendar";
import { mixesDigits } from "../../digits";
import { capitalise, clinical, t } from "../../i18n";
import { Button, Choice, Field, YesNo } from "../../parts/controls";
import { Notice } from "../../parts/notice";
import { isPossible, UnusualValueNotice } from "../../parts/question";
import type { Child } from "../../records/visit";
import { type Draft, withChild } from "../../visit/draft";
import type { OpenVisit } from "../../visit/open-visit";
import { Frame, goToNextStep, type StepProps } from "./frame";
import { SameIllness } from "./last-visit";
import { SaveDetails, WhichChild } from "./which-child";

function hasAge({ draft, question: named }: OpenVisit) {
  const question = named("age_days");
  return (
    question?.kind === "number" && isPossible(question, draft.value.answers.age_days as number | undefined)
  );
}

/** What registration still lacks, in words. */
export function stillNeeded(visit: OpenVisit): string[] {
  const { child, consent } = visit.draft.value;
  const given = { name: child.name.trim() !== "", age: hasAge(visit), consent: consent !== undefined };
  return (["name", "age", "consent"] as const)
    .filter((part) => !given[part])
    .map((part) => t(`child.needs_${part}`));
}

const updateChild = (visit: OpenVisit, details: Partial<Child>, estimate?: Draft["estimate"]) =>
  visit.update((draft) => withChild(draft, { ...draft.child, ...details }, estimate), { typing: true });

export function ChildStep({ visit }: StepProps) {
  const [reminded, setReminded] = useState(false);
  const { id, child, consent } = visit.draft.value;
  const text = (name: "caregiver" | "telephone" | "village") => ({
    label: t(`child.${name}`),
    value: child[name],
    onInput: (typed: string) => visit.set({ child: { ...visit.draft.value.child, [name]: typed } }),
  });
  const sexes = (["female", "male"] as const).map((sex): [Child["sex"], string] => [
    sex,
    capitalise(clinical(`choice.sex.${sex}`)),
  ]);
  const needed = stillNeeded(visit);
  const remind = () => {
    setReminded(true);
    const main = document.querySelector("main");
    const onlyConsent = consent === undefined && needed.length === 1;
    requestAnimationFrame(() => main?.scrollTo({ top: onlyConsent ? main.scrollHeight : 0 }));
  };
  const footer = (
    <>
      {reminded && needed.length > 0 && (
        <Notice tone="warning">{t("child.needs", { parts: needed.join(clinical("list.separator")) })}</Notice>
      )}
      <SaveDetails visit={visit} />
      <div class="pair">
        {needed.length > 0 && (
          <Button icon="warning" onClick={goToNextStep(visit)}>
            {t("child.emergency")}
          </Button>
        )}
        <Button look="primary" icon="next" onClick={needed.length ? remind : goToNextStep(visit)}>
          {t("next")}
        </Button>
      </div>
    </>
  );
  return (
    <Frame visit={visit} footer={footer}>
      <WhichChild visit={visit} />
      <SameIllness visit={visit} />
      <Age visit={visit} />
      <Choice
        layout="unlabelled"
        label={clinical("question.sex")}
        options={sexes}
        value={child.sex}
        onChange={(sex) => updateChild(visit, { sex })}
      />
      <Field {...text("caregiver")} />
      <Field {...text("telephone")} type="tel" />
      <Field {...text("village")} />
      {/* Last, so that she has passed the telephone number, without which there is no follow-up. */}
      {visit.register.visitCard(id)?.consent ? (
        <small>{t("child.consent_given")}</small>
      ) : (
        <div class="card">
          <YesNo
            name="consent"
            layout="under"
            label={t("child.consent")}
            hint={t("child.consent_hint")}
            value={consent}
            onChange={(given) => visit.set({ consent: given })}
          />
        </div>
      )}
    </Frame>
  );
}

/** With no date of birth yet, `quick` asks for the age, which takes less time. */
export function Age({ visit, quick }: StepProps & { quick?: boolean }) {
  const [wasChosen, setChosen] = useState(false);
  const { child, estimate, clock_doubtful, started_at, answers } = visit.draft.value;
  const { text, unit } = estimate ?? { text: "" };
  const isGiven = answers.age_days !== undefined || (text && unit);
  const fault = mixesDigits(text) ? "number.mixed" : "child.wrong_age";
  const problem = isGiven && !hasAge(visit) ? t(fault) : undefined;
  const byDate = () =>
    visit.update((draft) =>
      withChild({ ...draft, estimate: undefined }, { ...draft.child, born_on: undefined }),
    );
  const byAge = () => {
    setChosen(true);
    updateChild(visit, {}, { text, unit });
  };
  const units = AGE_UNITS.map((ageUnit): [AgeUnit, string] => [ageUnit, t(`age.${ageUnit}`)]);
  return (
    <div class="stack tight">
      {estimate || clock_doubtful || (quick && !child.born_on) ? (
        <>
          {clock_doubtful && (
            <Notice tone="warning" icon="clock">
              {t("child.ask_age")}
            </Notice>
          )}
          <Field
            label={t("child.age")}
            inputMode="decimal"
            maxLength={6}
            key="age"
            focused={wasChosen}
            hint={unit ? undefined : t("child.choose_unit")}
            {...{ value: text, problem }}
            onInput={(typed) => updateChild(visit, {}, { text: typed, unit })}
          />
          <Choice
            layout="unlabelled"
            label={t("child.age_unit")}
            options={units}
            value={unit}
            onChange={(chosen = unit) => updateChild(visit, {}, { text, unit: chosen })}
          />
          {!clock_doubtful && !quick && (
            <Button look="quiet" onClick={byDate}>
              {t("child.date_known")}
            </Button>
          )}
        </>
      ) : (
        <>
          <Field
            type="date"
            label={t("child.born_on")}
            hint={child.born_on && child.born_on_estimated ? t("child.estimated") : undefined}
            {...{ value: child.born_on, problem, max: dayOf(started_at) }}
            onInput={(day) =>
              updateChild(visit, { born_on: /^\d{4}-/.test(day) ? day : undefined, born_on_estimated: false })
            }
          />
          <Button look="quiet" onClick={byAge}>
            {t("child.date_unknown")}
          </Button>
        </>
      )}
      <UnusualValueNotice visit={visit} name="age_days" />
    </div>
  );
}
