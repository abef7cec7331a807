/** One question of the pack's form. Its kind, range and wording are all the pack's. */

import { useSignal } from "@preact/signals";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { mixesDigits, typedNumber } from "../digits";
import type { NumberQuestion, Question } from "../engine/types";
import { capitalise, clinical, localNumber, t, tOr } from "../i18n";
import { withAnswer, withConfirmed } from "../visit/draft";
import type { OpenVisit } from "../visit/open-visit";
import { Button, Choice, YesNo } from "./controls";
import { Notice, Sheet } from "./notice";

const MEASURED = ["spo2_pct", "pulse_bpm", "breaths_per_min"];

export const unitOf = ({ unit }: NumberQuestion) => tOr(`unit.${unit}`, "unit.other").replace("{unit}", unit);

export function isPossible({ range: [lowest, highest], whole }: NumberQuestion, value: number | undefined) {
  return value !== undefined && value >= lowest && value <= highest && (!whole || Number.isInteger(value));
}

/** Whether the text typed for this question is not a valid answer. */
export const isRefused = ({ draft }: OpenVisit, { name }: Question) =>
  Boolean(draft.value.typed[name]?.trim()) && draft.value.answers[name] === undefined;

export function QuestionField({ visit, question }: { visit: OpenVisit; question: Question }) {
  if (question.kind === "number") return <NumberField visit={visit} question={question} />;
  const { name } = question;
  const value = visit.draft.value.answers[name];
  const shared = {
    name,
    label: clinical(question.question),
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
  const { answers, typed } = visit.draft.value;
  const onInput = (text: string) => {
    const number = typedNumber(text);
    const answer = isPossible(question, number) ? number : undefined;
    const source = MEASURED.includes(name) ? "typed" : undefined;
    typing.value = true;
    visit.update(
      (draft) => ({ ...withAnswer(draft, name, answer, source), typed: { ...draft.typed, [name]: text } }),
      {
        typing: true,
      },
    );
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
    <div ref={row} class="choice beside" data-name={name}>
      <label class="asking" for={id}>
        {clinical(question.question)}
      </label>
      <div class="number">
        <input
          id={id}
          inputMode="decimal"
          enterKeyHint="done"
          autocomplete="off"
          maxLength={8}
          value={typed[name] ?? localNumber(String(answers[name] ?? ""))}
          aria-invalid={refused}
          aria-describedby={`${id}-unit`}
          onInput={(event) => onInput(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && event.currentTarget.blur()}
          onBlur={() => {
            typing.value = false;
          }}
        />
        <span id={`${id}-unit`}>{unitOf(question)}</span>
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
