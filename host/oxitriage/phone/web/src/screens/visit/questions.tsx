/** The two steps that are made from the pack's form: the danger signs, and everything else. */

import type { Question } from "../../engine/types";
import { t, tOr } from "../../i18n";
import { Button } from "../../parts/controls";
import { ErrorNotice, Waiting } from "../../parts/notice";
import { isRefused, QuestionField } from "../../parts/question";
import { withAnswer } from "../../visit/draft";
import type { OpenVisit } from "../../visit/open-visit";
import { Frame, goToNextStep, Next, type StepProps } from "./frame";

/** These have their own screens. */
const ASKED_ELSEWHERE = ["age_days", "sex", "spo2_pct", "pulse_bpm", "breaths_per_min"];

/** Until Python says which questions apply to this child, those that apply to every child. */
function applicable(visit: OpenVisit): Question[] {
  const asked = visit.lastVerdict.value?.asked;
  const { answers } = visit.draft.value;
  return visit.register.form.value.questions.filter(
    ({ name, always }) =>
      !ASKED_ELSEWHERE.includes(name) && (asked?.includes(name) ?? (always || name in answers)),
  );
}

export const stepThatAsks = ({ name, section }: Question) =>
  section === "danger"
    ? "danger"
    : (({ age_days: "child", spo2_pct: "oximetry", breaths_per_min: "breathing" } as const)[name] ??
      "questions");

const List = ({ visit, questions }: StepProps & { questions: Question[] }) => (
  <div class="card">
    {questions.map((question) => (
      <QuestionField key={question.name} visit={visit} question={question} />
    ))}
  </div>
);

export function DangerStep({ visit }: StepProps) {
  const { answers } = visit.draft.value;
  const signs = applicable(visit).filter(({ section }) => section === "danger");
  const open = signs.filter(({ name, kind }) => kind === "yes_no" && !(name in answers));
  const noneOfThem = () => {
    visit.update((draft) => open.reduce((so_far, { name }) => withAnswer(so_far, name, false), draft));
    goToNextStep(visit)();
  };
  return (
    <Frame
      visit={visit}
      footer={open.length ? <Skip visit={visit} count={open.length} /> : <Next visit={visit} />}
    >
      <List visit={visit} questions={signs} />
      {/* Under the list and not in the footer, so that she has passed every sign before she can deny them all. */}
      {open.length > 0 && (
        <Button look="primary" icon="check" onClick={noneOfThem}>
          {t(open.length === signs.length ? "danger.none" : "danger.no_others")}
        </Button>
      )}
    </Frame>
  );
}

const Skip = ({ visit, count, disabled }: StepProps & { count: number; disabled?: boolean }) => (
  <Button look="quiet" disabled={disabled} onClick={goToNextStep(visit)}>
    {t("questions.skip", { count })}
  </Button>
);

export function QuestionsStep({ visit }: StepProps) {
  const { answers } = visit.draft.value;
  const questions = applicable(visit).filter(({ section }) => section !== "danger");
  const missing = visit.lastVerdict.value?.decision.missing;
  const open = questions.filter(({ name }) => !(name in answers) && (missing?.includes(name) ?? true));
  const disabled = questions.some((question) => isRefused(visit, question));
  const footer = open.length ? (
    <Skip {...{ visit, disabled }} count={open.length} />
  ) : (
    <Next {...{ visit, disabled }} />
  );
  return (
    <Frame visit={visit} footer={footer}>
      {[...new Set(questions.map(({ section }) => section))].map((section) => (
        <section key={section} class="stack tight">
          <h2>{tOr(`section.${section}`, "section.further")}</h2>
          <List visit={visit} questions={questions.filter((question) => question.section === section)} />
        </section>
      ))}
      <ErrorNotice error={visit.decisionError.value} />
      {!missing && !visit.decisionError.value && <Waiting>{t("engine.starting")}</Waiting>}
    </Frame>
  );
}
