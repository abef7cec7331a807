/** What every step of a visit shares: progress, the running measurement, and "refer now" as soon as it holds. */

import type { ComponentChildren } from "preact";
import { dayOf, today } from "../../calendar";
import { capitalise, showAge, showDay, t, translate } from "../../i18n";
import { goHome } from "../../navigation";
import { Button, IconButton } from "../../parts/controls";
import { Icon } from "../../parts/icon";
import { ErrorNotice, Notice } from "../../parts/notice";
import { joinWithDots, nameOf } from "../../parts/rows";
import { Screen } from "../../parts/screen";
import { onReserve } from "../../storage/database";
import { STEPS, type Step } from "../../visit/draft";
import type { OpenVisit } from "../../visit/open-visit";
import { MeasuringStrip } from "./live";

const LIMIT_IN_BRACKETS = /\s\(.*\)$/;

export interface StepProps {
  visit: OpenVisit;
}

export const goTo = (visit: OpenVisit, step: Step) => () => visit.set({ step });
export const goToNextStep = (visit: OpenVisit) =>
  goTo(visit, STEPS[STEPS.indexOf(visit.draft.value.step) + 1] ?? "result");

export const Next = ({ visit, disabled }: StepProps & { disabled?: boolean }) => (
  <Button look="primary" icon="next" disabled={disabled} onClick={goToNextStep(visit)}>
    {t("next")}
  </Button>
);

export function Frame({
  visit,
  footer,
  children,
}: StepProps & { footer: ComponentChildren; children: ComponentChildren }) {
  const { step, child, answers, practice, started_at, correction } = visit.draft.value;
  const index = STEPS.indexOf(step);
  const earlier = STEPS[index - 1];
  // Stay on this screen while an answer is unsaved, since it exists only in memory.
  const leave = () => visit.suspend().then(() => visit.saveError.value || goHome());
  const age = typeof answers.age_days === "number" && answers.age_days >= 0 && showAge(answers.age_days);
  const pinned = (
    <>
      <div class="progress" role="img" aria-label={t("step.of", { place: index + 1, count: STEPS.length })}>
        {STEPS.map((name, at) => (
          <i key={name} class={at <= index ? "reached" : undefined} />
        ))}
      </div>
      {step !== "oximetry" && <MeasuringStrip visit={visit} onClick={goTo(visit, "oximetry")} />}
    </>
  );
  return (
    <Screen
      title={t(`step.${step}`)}
      subtitle={joinWithDots(nameOf(child), age)}
      back={earlier ? goTo(visit, earlier) : leave}
      tools={<IconButton icon="close" label={t("step.leave")} onClick={leave} />}
      pinned={pinned}
      footer={
        <>
          <ErrorNotice error={visit.saveError.value} />
          {step !== "result" && <ReferNow visit={visit} />}
          {footer}
        </>
      }
    >
      {onReserve.value && !visit.saveError.value && (
        <Notice tone="warning">{t("storage.nearly_full")}</Notice>
      )}
      {!correction && dayOf(started_at) !== today() && (
        <Notice tone="warning" icon="clock">
          {t("step.old", { day: showDay(started_at) })}
        </Notice>
      )}
      {practice && (step === "danger" || step === "questions") && (
        <p class="story">{t(`practice.story.${practice}`)}</p>
      )}
      {children}
    </Screen>
  );
}

function ReferNow({ visit }: StepProps) {
  const decision = (visit.verdict.value ?? visit.lastVerdict.value)?.decision;
  const [first] = decision?.reasons ?? [];
  return (
    <div role="alert" class="contents">
      {decision?.action === "refer" && (
        <button type="button" class="refer-now" onClick={goTo(visit, "result")}>
          <Icon name="refer" />
          <span class="words">
            <strong>{t("action.refer")}</strong>
            <small>{first && capitalise(translate(first)).replace(LIMIT_IN_BRACKETS, "")}</small>
          </span>
          <Icon name="more" />
        </button>
      )}
    </div>
  );
}
