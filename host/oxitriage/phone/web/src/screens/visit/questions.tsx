/** The two steps that are made from the pack's form: the danger signs, and everything else. */

import type { Question } from "../../engine/types";
import { t } from "../../i18n";
import { Button } from "../../parts/controls";
import { ErrorNotice, Waiting } from "../../parts/notice";
import { isRefused, QuestionField, symptomOf } from "../../parts/question";
import { withNo } from "../../visit/draft";
import type { OpenVisit } from "../../visit/open-visit";
import { Frame, goToNextStep, Next, STEP_OF, type StepProps } from "./frame";
import { MalariaTest } from "./malaria-test";

/** The groups of the questions step, in order. The signs come last, so that "no to the others" ends the step. */
const GROUPS = ["revisit", "measurement", "history", "malaria", "further"] as const;
type Group = (typeof GROUPS)[number];

function groupOf({ name, kind, section }: Question): Group | undefined {
  if (section === "danger" || name === "sip_test") return undefined;
  if (name === "malaria_test") return "malaria";
  if (name === "temp_c" || section === "growth") return "measurement";
  if (kind === "yes_no" && (section === "malaria" || section === "medicines")) return "history";
  return GROUPS.find((group) => group === section) ?? "further";
}

/**
 * Until Python says which questions apply to this child, those that apply to every child. The days of a symptom
 * are offered until it is denied, so that one tap can give both.
 */
function applicable(visit: OpenVisit): Question[] {
  const asked = visit.lastVerdict.value?.asked;
  const { answers } = visit.draft.value;
  const isAsked = (name: string) =>
    asked?.includes(name) ?? (visit.question(name)?.always || name in answers);
  const questions = visit.register.form.value.questions.filter((question) => {
    const symptom = symptomOf(visit, question);
    const isOffered = symptom && isAsked(symptom) && answers[symptom] !== false;
    return !STEP_OF[question.name] && (isOffered || isAsked(question.name));
  });
  const durationsOf = ({ name }: Question) => questions.filter((other) => symptomOf(visit, other) === name);
  const durations = questions.flatMap(durationsOf);
  return questions.flatMap((question) =>
    durations.includes(question) ? [] : [question, ...durationsOf(question)],
  );
}

const List = ({ visit, questions }: StepProps & { questions: Question[] }) => (
  <div class="card">
    {questions.map((question) => (
      <QuestionField key={question.name} visit={visit} question={question} />
    ))}
  </div>
);

const openSigns = ({ draft }: OpenVisit, questions: Question[]) =>
  questions.filter(({ name, kind }) => kind === "yes_no" && !(name in draft.value.answers));

/** Under the list and not in the footer, so that she has passed every sign before she can deny them all. */
function NoToTheRest({ visit, signs, goesOn }: StepProps & { signs: Question[]; goesOn: boolean }) {
  const open = openSigns(visit, signs);
  const deny = () => {
    visit.update((draft) => withNo(draft, open));
    if (goesOn) goToNextStep(visit)();
  };
  if (!open.length) return null;
  return (
    <Button look="primary" icon="check" onClick={deny}>
      {t(signs.some(({ name }) => name in visit.draft.value.answers) ? "danger.no_others" : "danger.none")}
    </Button>
  );
}

export function DangerStep({ visit }: StepProps) {
  const signs = applicable(visit).filter(({ section }) => section === "danger");
  const unanswered = openSigns(visit, signs).filter(({ optional }) => !optional).length;
  return (
    <Frame visit={visit} footer={<Next {...{ visit, unanswered }} />}>
      <List visit={visit} questions={signs} />
      <NoToTheRest {...{ visit, signs }} goesOn />
    </Frame>
  );
}

export function QuestionsStep({ visit }: StepProps) {
  const { answers } = visit.draft.value;
  const questions = applicable(visit).filter(groupOf);
  const missing = visit.lastVerdict.value?.decision.missing;
  const open = questions.filter(
    ({ name, optional }) =>
      !(name in answers) && (name === "progress" || (missing?.includes(name) ?? !optional)),
  );
  // The result has the malaria test too. Anything else that is left keeps her here.
  const signs = openSigns(visit, questions).filter((question) => groupOf(question) === "history");
  const goesOn = questions.every((question) => {
    const group = groupOf(question);
    const isLeft = open.includes(question) || (group === "further" && !(question.name in answers));
    return !isRefused(visit, question) && (!isLeft || signs.includes(question) || group === "malaria");
  });
  return (
    <Frame visit={visit} footer={<Next {...{ visit, questions }} unanswered={open.length} />}>
      {GROUPS.map((group) => {
        const asked = questions.filter((question) => groupOf(question) === group);
        return (
          asked.length > 0 && (
            <section key={group} class="stack tight">
              <h2>{t(`section.${group}`)}</h2>
              {group === "malaria" ? <MalariaTest visit={visit} /> : <List visit={visit} questions={asked} />}
              {group === "history" && <NoToTheRest {...{ visit, goesOn }} signs={asked} />}
            </section>
          )
        );
      })}
      <ErrorNotice error={visit.decisionError.value} />
      {!missing && !visit.decisionError.value && <Waiting>{t("engine.starting")}</Waiting>}
    </Frame>
  );
}
