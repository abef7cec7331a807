/** One question of the pack's form. Its kind, range and wording are all the pack's. */

import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { mixesDigits, typedNumber } from "../digits";
import type { NumberQuestion, Question } from "../engine/types";
import { capitalise, clinical, localNumber, t, tOr } from "../i18n";
import { type Draft, withAnswer, withConfirmed, withTyped } from "../visit/draft";
import type { OpenVisit } from "../visit/open-visit";
import { Button, Choice, YesNo } from "./controls";
import { Notice, Sheet } from "./notice";
import { ShowSign } from "./sign-pictures";

const MEASURED = ["spo2_pct", "pulse_bpm", "breaths_per_min"];
/** Most illnesses are this new, so these take one tap. A longer one is typed. */
const QUICK_DAYS = [1, 2, 3, 4];

/** The symptom whose duration this question asks, as `cough_days` does for `cough`. */
export const symptomOf = (visit: OpenVisit, { name }: Question) =>
  name.endsWith("_days") ? visit.question(name.slice(0, -"_days".length))?.name : undefined;

export const unitOf = ({ unit }: NumberQuestion) => tOr(`unit.${unit}`, "unit.other").replace("{unit}", unit);

export function isPossible({ range: [lowest, highest], whole }: NumberQuestion, value: number | undefined) {
  return value !== undefined && value >= lowest && value <= highest && (!whole || Number.isInteger(value));
}

/** Whether the text typed for this question is not a valid answer. */
export const isRefused = ({ draft }: OpenVisit, question: Question) => {
  const text = draft.value.typed[question.name]?.trim();
  return question.kind === "number" && Boolean(text) && !isPossible(question, typedNumber(text ?? ""));
};

/** The keyboard's "next" key goes to the next empty measurement, if one follows at once. */
function leaveField(input: HTMLInputElement) {
  const next = input.closest(".choice")?.nextElementSibling?.querySelector("input");
  if (next && !next.value) next.focus();
  else input.blur();
}

export function QuestionField({ visit, question }: { visit: OpenVisit; question: Question }) {
  if (question.kind === "number") return <NumberField visit={visit} question={question} />;
  const { name } = question;
  const value = visit.draft.value.answers[name];
  const shared = {
    name,
    label: clinical(question.question),
    hint: visit.draft.value.sources[name] === "earlier" ? t("revisit.carried") : undefined,
    help: <ShowSign name={name} />,
    onChange: (answer?: boolean | string) => visit.update((draft) => withAnswer(draft, name, answer)),
  };
  if (question.kind === "yes_no") {
    const Answers = question.refer_now.length ? DangerSign : YesNo;
    return <Answers {...shared} value={value as boolean} />;
  }
  const options = Object.entries(question.choices).map(([choice, key]): [string, string] => [
    choice,
    capitalise(clinical(key)),
  ]);
  return <Choice {...shared} options={options} value={value as string} />;
}

interface DangerSignProps {
  name: string;
  label: string;
  help: ComponentChildren;
  value: boolean | undefined;
  onChange(answer?: boolean): unknown;
}

/** A "yes" here refers the child, so it is taken back only after a confirmation. */
function DangerSign({ onChange, ...props }: DangerSignProps) {
  const [pending, setPending] = useState<{ answer?: boolean }>();
  const keep = () => setPending(undefined);
  const takeBack = () => {
    onChange(pending?.answer);
    setPending(undefined);
  };
  // Yes and No are on the right, so a further tap in the same place hits "keep".
  const footer = (
    <div class="pair">
      <Button onClick={takeBack}>{t("danger.take_back")}</Button>
      <Button look="primary" onClick={keep}>
        {t("danger.keep")}
      </Button>
    </div>
  );
  return (
    <>
      <YesNo {...props} alarming onChange={props.value ? (answer) => setPending({ answer }) : onChange} />
      {pending && (
        <Sheet title={t("danger.take_back_sure")} onClose={keep} footer={footer}>
          <p>{props.label}</p>
          <Notice tone="warning">{t("danger.take_back_means")}</Notice>
        </Sheet>
      )}
    </>
  );
}

function NumberField({ visit, question }: { visit: OpenVisit; question: NumberQuestion }) {
  const id = useId();
  const typing = useSignal(false);
  const { name, range } = question;
  const { answers, typed, sources } = visit.draft.value;
  const symptom = symptomOf(visit, question);
  // To give the days of a symptom is to say that the child has it.
  const withSymptom = (draft: Draft) =>
    symptom && name in draft.answers && !(symptom in draft.answers)
      ? withAnswer(draft, symptom, true)
      : draft;
  const choose = (days: number) =>
    visit.update((draft) => withSymptom(withAnswer(draft, name, days === answers[name] ? undefined : days)));
  const isOnButton = symptom && QUICK_DAYS.includes(answers[name] as number);
  const shown = sources[name] === "probe" || isOnButton ? "" : localNumber(String(answers[name] ?? ""));
  const onInput = (text: string) => {
    const number = typedNumber(text);
    const answer = isPossible(question, number) ? number : undefined;
    const source = MEASURED.includes(name) ? "typed" : undefined;
    typing.value = true;
    visit.update((draft) => withSymptom(withTyped(draft, name, text, answer, source)), { typing: true });
  };
  // A number that is too small may only be unfinished.
  const unfinished = typing.value && (typedNumber(typed[name] ?? "") ?? Infinity) < range[0];
  const refused = isRefused(visit, question) && !unfinished;
  const row = useRef<HTMLDivElement>(null);
  // Scroll the error into view, since the keyboard covers the space under the field.
  useEffect(() => {
    if (refused) row.current?.scrollIntoView({ block: "nearest" });
  }, [refused]);
  const outOfRange = question.whole ? "number.not_whole" : "number.impossible";
  const span = { lowest: localNumber(range[0]), highest: localNumber(range[1]), unit: unitOf(question) };
  return (
    <div ref={row} class={symptom ? "choice days" : "choice beside"} data-name={name}>
      <div class="asking">
        <label for={id}>{clinical(question.question)}</label>
        <ShowSign name={name} />
      </div>
      {symptom && (
        <div class="options">
          {QUICK_DAYS.map((days) => (
            <button
              key={days}
              type="button"
              aria-pressed={days === answers[name]}
              onClick={() => choose(days)}
            >
              {localNumber(days)}
            </button>
          ))}
        </div>
      )}
      <div class="number">
        <input
          id={id}
          inputMode="decimal"
          enterKeyHint="enter"
          autocomplete="off"
          maxLength={8}
          value={typed[name] ?? shown}
          placeholder={symptom && `${localNumber(QUICK_DAYS.length + 1)}+`}
          aria-invalid={refused}
          aria-describedby={`${id}-unit`}
          onInput={(event) => onInput(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && leaveField(event.currentTarget)}
          onBlur={() => {
            typing.value = false;
          }}
        />
        <span id={`${id}-unit`} hidden={Boolean(symptom)}>
          {unitOf(question)}
        </span>
      </div>
      {refused && (
        <Notice tone="bad">{t(mixesDigits(typed[name]) ? "number.mixed" : outOfRange, span)}</Notice>
      )}
      <UnusualValueNotice visit={visit} name={name} />
    </div>
  );
}

export function UnusualValueNotice({ visit, name }: { visit: OpenVisit; name: string }) {
  if (!visit.verdict.value?.decision.unconfirmed.includes(name)) return null;
  const confirm = () => visit.update((draft) => withConfirmed(draft, name));
  return (
    <Notice tone="warning" action={<Button onClick={confirm}>{t("number.confirm")}</Button>}>
      {t("number.unusual")}
    </Notice>
  );
}
