/** A decision as she reads it: the action, why, what to tell the caregiver, and then the figures. */

import type { Action, Answers, Assessment, Decision, Form, Message, Result } from "../engine/types";
import { capitalise, clinical, localNumber, t, translate } from "../i18n";
import type { VisitCard } from "../records/card";
import { higher } from "../records/visit";
import { Icon } from "./icon";
import { Notice } from "./notice";
import { unitOf } from "./question";

export const VITALS = ["spo2_pct", "pulse_bpm", "breaths_per_min", "temp_c"] as const;

export interface Decided {
  decision: Decision;
  answers: Answers;
  shown: Record<string, string>;
  raised_to?: Action;
}

/** The least urgent first. */
export const RESULTS: Result[] = ["not_finished", "home_care", "treat_at_home", "refer_today", "refer_now"];
/** "review" is only in visits that were stored before there were treatments. */
export type ShownResult = Result | "review";

const RESULT_OF_ACTION = { refer: "refer_now", review: "review", home: "home_care" } as const;
export const RESULT_ICONS = {
  refer_now: "refer",
  refer_today: "clinic",
  treat_at_home: "medicine",
  home_care: "home",
  not_finished: "unfinished",
  review: "review",
} as const;

export function resultOf({
  decision,
  raised_to,
}: {
  decision: Pick<Decision, "action" | "result">;
  raised_to?: Action;
}): ShownResult {
  return decision.result ?? RESULT_OF_ACTION[higher(decision.action, raised_to)];
}

export const resultName = (result: ShownResult) =>
  result === "review" ? t("action.review") : clinical(`result.${result}`);

export const resultNameOf = ({ result, action }: VisitCard) => resultName(result ?? RESULT_OF_ACTION[action]);

export const isReferral = (result: ShownResult) => result === "refer_now" || result === "refer_today";

const listed = (keys: string[]) => keys.map(clinical).join(clinical("list.separator"));
export const labelsOf = (names: string[]) => listed(names.map((name) => `label.${name}`));
export const classificationsOf = ({ classifications = [] }: Decision) =>
  listed(classifications.map((name) => `classification.${name}`));

/** The reasons, without the list of all that an emergency left unchecked. `decisive` ones call for the result. */
export function reasonsOf({ decision, raised_to }: Decided) {
  const { reasons, reason_actions, reason_urgencies, action, urgency } = decision;
  const isRaised = higher(action, raised_to) !== action || (raised_to === "refer" && urgency === "today");
  const engineReasons = reasons.flatMap((reason, at) =>
    reason.key === "reason.not_assessed"
      ? []
      : {
          text: capitalise(translate(reason)),
          decisive: !isRaised && reason_actions[at] === action && reason_urgencies?.[at] === urgency,
        },
  );
  if (!isRaised) return engineReasons;
  return [{ text: t("result.raised"), decisive: true }, ...(action === "home" ? [] : engineReasons)];
}

const Reasons = ({ decided }: { decided: Decided }) => (
  <ul class="sentences" aria-label={t("result.reasons")}>
    {reasonsOf(decided).map(({ text, decisive }) => (
      <li key={text}>{decisive ? <strong>{text}</strong> : text}</li>
    ))}
  </ul>
);

/** A number with its unit, or undefined if it was not measured. */
export function measured({ answers, shown }: Pick<Decided, "answers" | "shown">, name: string, form: Form) {
  const question = form.questions.find((candidate) => candidate.name === name);
  if (answers[name] === undefined || question?.kind !== "number") return undefined;
  return { number: localNumber(shown[name] ?? String(answers[name])), unit: unitOf(question) };
}

export function Banner({ decided, hospital }: { decided: Decided; hospital?: string }) {
  const result = resultOf(decided);
  const illnesses = result !== "not_finished" && classificationsOf(decided.decision);
  return (
    <section class={`banner ${result}`}>
      <div class="verdict">
        <Icon name={RESULT_ICONS[result]} />
        <div>
          <h2>{resultName(result)}</h2>
          <p>{t(`result.means.${result}`)}</p>
          {hospital && result.startsWith("refer") && <p>{`${t("note.hospital")}: ${hospital}`}</p>}
        </div>
      </div>
      {illnesses && (
        <p class="illnesses">
          <small>{clinical("heading.classifications")}</small> <strong>{capitalise(illnesses)}</strong>
        </p>
      )}
      <Reasons decided={decided} />
    </section>
  );
}

export function Details({ decided, form }: { decided: Decided; form: Form }) {
  const { advice, models, hidden_models, notes } = decided.decision;
  return (
    <>
      <section class="card padded">
        <h2>{t("result.advice")}</h2>
        <Sentences messages={advice} />
      </section>
      <dl class="vitals">
        {VITALS.map((name) => {
          const value = measured(decided, name, form);
          return (
            <div key={name}>
              <dt>{t(`vital.${name}`)}</dt>
              <dd>
                {value?.number} <small>{value?.unit ?? t("result.not_measured")}</small>
              </dd>
            </div>
          );
        })}
      </dl>
      {Object.entries(models).map(
        ([name, assessment]) =>
          // An emergency does not wait for the answers that a score lacks.
          (assessment.risk !== null || resultOf(decided) !== "refer_now") && (
            <Model key={name} assessment={assessment} />
          ),
      )}
      {Object.keys(hidden_models).length > 0 && <Notice>{t("result.hidden")}</Notice>}
      {notes.length > 0 && (
        <section class="card padded">
          <h2>{clinical("heading.notes")}</h2>
          <Sentences messages={notes} />
        </section>
      )}
    </>
  );
}

export const Sentences = ({ messages }: { messages: Message[] }) => (
  <ul class="sentences">
    {messages.map((message) => (
      <li key={translate(message)}>{capitalise(translate(message))}</li>
    ))}
  </ul>
);

function Model({ assessment }: { assessment: Assessment }) {
  const { title, advice, guidance } = assessment;
  const [start, ...findings] = assessment.findings;
  return (
    <section class="card padded">
      <h2>{translate(title)}</h2>
      {[...advice, ...guidance].map((message) => (
        <p key={translate(message)}>{translate(message)}</p>
      ))}
      {start && <Contributions start={start} findings={findings} />}
    </section>
  );
}

/**
 * Each finding's contribution to the risk: a bar to the right if it raises it, to the left if it lowers it.
 */
function Contributions({ start, findings }: { start: Message; findings: Message[] }) {
  const largest = Math.max(...findings.map(({ values }) => Number(values.points)));
  return (
    <div class="shares">
      <small>{translate(start)}</small>
      {findings.map((finding) => {
        const adds = finding.key === "finding.adds";
        const { finding: labels = [], points } = finding.values as { finding?: Message[]; points: string };
        return (
          <div
            key={translate(finding)}
            role="img"
            aria-label={translate(finding)}
            class={adds ? "adds" : "takes"}
          >
            <span>{capitalise(labels.map(translate).join(", "))}</span>
            <i style={{ "--share": Number(points) / largest }} />
            <b>
              {adds ? "+" : "−"}
              {localNumber(points)}
            </b>
          </div>
        );
      })}
    </div>
  );
}
