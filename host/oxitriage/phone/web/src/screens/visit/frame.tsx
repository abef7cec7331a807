/** What every step of a visit shares: progress, the running measurement, and "refer now" as soon as it holds. */

import type { ComponentChildren } from "preact";
import { dayOf, today } from "../../calendar";
import type { Question } from "../../engine/types";
import { capitalise, clinical, showAge, showDay, t, translate } from "../../i18n";
import { goHome } from "../../navigation";
import { Button, IconButton } from "../../parts/controls";
import { RESULT_ICONS, resultName, resultOf } from "../../parts/decision";
import { Icon } from "../../parts/icon";
import { ErrorNotice, Notice } from "../../parts/notice";
import { isRefused } from "../../parts/question";
import { joinWithDots, nameOf } from "../../parts/rows";
import { Screen } from "../../parts/screen";
import { onReserve } from "../../storage/database";
import { STEPS, type Step, withUi } from "../../visit/draft";
import type { OpenVisit } from "../../visit/open-visit";
import { MeasuringStrip } from "./live";
import { TestTimer } from "./malaria-test";

const LIMIT_IN_BRACKETS = /\s\(.*\)$/;

export interface StepProps {
  visit: OpenVisit;
}

/** These have their own screens. */
export const STEP_OF: Record<string, Step | undefined> = {
  age_days: "child",
  sex: "child",
  spo2_pct: "oximetry",
  pulse_bpm: "oximetry",
  breaths_per_min: "breathing",
};

/** The steps on which these are asked, in order. */
export function stepsThatAsk(visit: OpenVisit, names: string[]): Step[] {
  const steps = names.map(
    (name) => STEP_OF[name] ?? (visit.question(name)?.section === "danger" ? "danger" : "questions"),
  );
  return STEPS.filter((step) => steps.includes(step));
}

const goTo = (visit: OpenVisit, step: Step, return_to?: Step) => () =>
  visit.update((draft) => withUi({ ...draft, step }, { return_to }));

/** Goes to a step, and from there comes back to this one. */
export const detour = (visit: OpenVisit, step: Step) => () => {
  const { ui, step: from } = visit.draft.value;
  goTo(visit, step, ui?.return_to ?? from)();
};

export const goToNextStep = (visit: OpenVisit) => () => {
  const { step, ui, answers, not_measured } = visit.draft.value;
  const later = STEPS.slice(STEPS.indexOf(step) + 1);
  const isMeasured = visit.measurement.value?.isRunning || "spo2_pct" in answers;
  if (ui?.return_to === "result") {
    // On the way back, only the steps that still lack an answer. An emergency waits for none.
    const { missing = [], result } = visit.lastVerdict.value?.decision ?? {};
    const open = missing.filter((name) => result !== "refer_now" && !(name in not_measured));
    const next = stepsThatAsk(visit, open).find((asking) => later.includes(asking));
    return goTo(visit, next ?? "result", next && "result")();
  }
  goTo(visit, ui?.return_to ?? later.find((next) => next !== "oximetry" || !isMeasured) ?? "result")();
};

/** Stays on the screen while an answer is unsaved, since it exists only in memory. */
export const leave = (visit: OpenVisit) => visit.suspend().then(() => visit.saveError.value || goHome());

/** The way on. While a number is refused it leads to that number, where the reason is. */
export function Next({
  visit,
  questions = [],
  unanswered = 0,
}: StepProps & { questions?: Question[]; unanswered?: number }) {
  const refused = questions.find((question) => isRefused(visit, question));
  if (refused) {
    const show = () => {
      const row = document.querySelector(`[data-name="${refused.name}"]`);
      row?.querySelector("input")?.focus();
      row?.scrollIntoView({ block: "center" });
    };
    return (
      <Button icon="warning" onClick={show}>
        {t("number.correct", { field: clinical(refused.label) })}
      </Button>
    );
  }
  return unanswered ? (
    <Button look="quiet" onClick={goToNextStep(visit)}>
      {t("questions.skip", { count: unanswered })}
    </Button>
  ) : (
    <Button look="primary" icon="next" onClick={goToNextStep(visit)}>
      {t("next")}
    </Button>
  );
}

export function Frame({
  visit,
  footer,
  children,
}: StepProps & { footer: ComponentChildren; children: ComponentChildren }) {
  const { id, ui, step, child, answers, practice, started_at, correction } = visit.draft.value;
  const index = STEPS.indexOf(step);
  const earlier = ui?.return_to ?? STEPS[index - 1];
  const others = [...visit.register.drafts.value.values()].filter((other) => other.id !== id);
  const age = typeof answers.age_days === "number" && answers.age_days >= 0 && showAge(answers.age_days);
  const pinned = (
    <>
      <div class="progress" role="img" aria-label={t("step.of", { place: index + 1, count: STEPS.length })}>
        {STEPS.map((name, at) => (
          <i key={name} class={at <= index ? "reached" : undefined} />
        ))}
      </div>
      {step !== "oximetry" && <MeasuringStrip visit={visit} open={detour(visit, "oximetry")} />}
    </>
  );
  return (
    <Screen
      title={t(`step.${step}`)}
      subtitle={joinWithDots(nameOf(child), age)}
      back={earlier ? goTo(visit, earlier) : () => leave(visit)}
      tools={<IconButton icon="close" label={t("step.leave")} onClick={() => leave(visit)} />}
      pinned={pinned}
      busy={visit.isBehind.value}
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
      {others.map((other) => (
        <TestTimer key={other.id} draft={other} named />
      ))}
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
  const result = decision?.action === "refer" && resultOf({ decision });
  return (
    <div role="alert" class="contents">
      {result && (
        <button type="button" class={`refer-now ${result}`} onClick={goTo(visit, "result")}>
          <Icon name={RESULT_ICONS[result]} />
          <span class="words">
            <strong>{resultName(result)}</strong>
            <small>{first && capitalise(translate(first)).replace(LIMIT_IN_BRACKETS, "")}</small>
          </span>
          <Icon name="more" />
        </button>
      )}
    </div>
  );
}
