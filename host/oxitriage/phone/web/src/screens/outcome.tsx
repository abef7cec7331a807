/** What became of the child, as the family tells it. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { dayOf, today } from "../calendar";
import { t } from "../i18n";
import { Button, Choice, Field, YesNo } from "../parts/controls";
import { nameOf } from "../parts/rows";
import { Screen } from "../parts/screen";
import type { Change, Register } from "../records/register";
import type { Outcome, Visit } from "../records/visit";

interface OutcomeProps {
  register: Register;
  visit: Visit;
  status: ComponentChildren;
  back(): void;
  save(outcome: Outcome): void;
}

export function OutcomeForm({ register, visit, status, back, save }: OutcomeProps) {
  const [outcome, show] = useState(register.cards.value.get(visit.id)?.outcome_so_far ?? visit.outcome ?? {});
  // Save each change, since a low-memory phone may kill the app during the call.
  const setOutcome = (outcome_so_far: Outcome) => {
    show(outcome_so_far);
    const keep = (change: Change) => change.amend(visit.id, () => ({ outcome_so_far }));
    register.change(keep).catch(() => {
      // A storage error is reported when the outcome is saved.
    });
  };
  const fact = <Name extends keyof Outcome>(name: Name) => ({
    name,
    label: t(`outcome.${name as Exclude<Name, "known_on">}`),
    value: outcome[name],
    onChange: (value: Outcome[Name]) => setOutcome({ ...outcome, [name]: value }),
  });
  const [min, max] = visit.clock_doubtful ? [] : [dayOf(visit.started_at), today()];
  const isWrong = (day?: string) => Boolean(day && min && max && (day < min || day > max));
  const date = (name: "admitted_on" | "died_on") => (
    <Field
      type="date"
      {...{ min, max, label: t(`outcome.${name}`), value: outcome[name] }}
      problem={isWrong(outcome[name]) ? t("outcome.wrong_day") : undefined}
      onInput={(day) => setOutcome({ ...outcome, [name]: day || undefined })}
    />
  );
  const options = <T extends string>(...values: T[]) =>
    values.map((value): [T, string] => [value, t(`outcome.is.${value as "no"}`)]);
  const admitted = outcome.admitted === "at_once" || outcome.admitted === "later";
  // Drop the details of any answer that has since been changed.
  const cleaned: Outcome = {
    ...outcome,
    admitted_on: outcome.admitted === "later" ? outcome.admitted_on : undefined,
    stayed_over_24h: admitted ? outcome.stayed_over_24h : undefined,
    died_on: outcome.died ? outcome.died_on : undefined,
  };
  const footer = (
    <>
      {status}
      <Button
        look="primary"
        icon="check"
        disabled={isWrong(cleaned.admitted_on) || isWrong(cleaned.died_on)}
        onClick={() => save(cleaned)}
      >
        {t("save")}
      </Button>
    </>
  );
  return (
    <Screen title={t("outcome.title")} subtitle={nameOf(visit.child)} back={back} footer={footer}>
      <div class="card">
        <Choice layout="stacked" {...fact("admitted")} options={options("no", "at_once", "later")} />
        {outcome.admitted === "later" && date("admitted_on")}
        {admitted && <YesNo {...fact("stayed_over_24h")} />}
        <YesNo {...fact("admission_refused")} />
        <YesNo {...fact("transferred")} />
        <YesNo {...fact("died")} />
        {outcome.died && date("died_on")}
      </div>
      <h2>{t("outcome.laboratory")}</h2>
      <div class="card">
        <Choice {...fact("malaria_lab")} options={options("positive", "negative")} />
        <Choice {...fact("stool_lab")} options={options("viral", "other")} />
        <Choice {...fact("ebola_lab")} options={options("positive", "negative")} />
      </div>
    </Screen>
  );
}
