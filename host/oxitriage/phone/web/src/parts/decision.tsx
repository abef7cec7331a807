/** A decision as she reads it: the action, why, what to tell the caregiver, and then the figures. */

import type { Action, Answers, Assessment, Decision, Form, Message } from "../engine/types";
import { capitalise, clinical, localNumber, t, translate } from "../i18n";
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

export const actionOf = ({ decision, raised_to }: Decided) => higher(decision.action, raised_to);

/** `decisive` marks the reasons that call for the final action, rather than a lower one. */
export function reasonsOf(decided: Decided) {
  const { reasons, reason_actions, action } = decided.decision;
  const final = actionOf(decided);
  const engineReasons = reasons.map((reason, at) => ({
    text: capitalise(translate(reason)),
    decisive: reason_actions[at] === final,
  }));
  if (final === action) return engineReasons;
  return [{ text: t("result.raised"), decisive: true }, ...(action === "home" ? [] : engineReasons)];
}

export const Reasons = ({ decided }: { decided: Decided }) => (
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

export function Banner({ decided }: { decided: Decided }) {
  const action = actionOf(decided);
  return (
    <section class={`banner ${action}`}>
      <div class="verdict">
        <Icon name={action} />
        <div>
          <h2>{t(`action.${action}`)}</h2>
          <p>{t(`action.${action}.means`)}</p>
        </div>
      </div>
      <Reasons decided={decided} />
    </section>
  );
}

export function Details({ decided, form }: { decided: Decided; form: Form }) {
  const { advice, models, hidden_models, notes, treatments = [], withheld = [] } = decided.decision;
  return (
    <>
      <section class="card padded">
        <h2>{t("result.advice")}</h2>
        <Sentences messages={[...[...treatments, ...withheld].map(({ text }) => text), ...advice]} />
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
      {Object.entries(models).map(([name, assessment]) => (
        <Model key={name} assessment={assessment} />
      ))}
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

const Sentences = ({ messages }: { messages: Message[] }) => (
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
