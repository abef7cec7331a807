/** The medicines on the result: what must be asked first, a card for each, and her record of what she gave. */

import { useRef, useState } from "preact/hooks";
import type { Decision, Question, Treatment } from "../../engine/types";
import { clinical, t, translate } from "../../i18n";
import { Button } from "../../parts/controls";
import { givenText, MedicineCard, medicineName } from "../../parts/medicine";
import { Notice, Sheet } from "../../parts/notice";
import { QuestionField } from "../../parts/question";
import { type Given, WHY_NOT, type WhyNot } from "../../records/visit";
import { answerFor, unrecorded, withGiven, withNo, withoutGiven } from "../../visit/draft";
import { Age } from "./child";
import type { StepProps } from "./frame";

type Props = StepProps & { decision: Decision };

/** With the age, these choose an emergency's first doses. */
const COMPLAINTS = ["fever", "cough", "diarrhoea"];

/** Every name that has been wanted on this screen, so that an answered question stays and can be changed. */
export function useKept(wanted: string[]): string[] {
  const kept = useRef(new Set<string>()).current;
  for (const name of wanted) kept.add(name);
  return [...kept];
}

export function Questions({ visit, title, names }: StepProps & { title?: string; names: string[] }) {
  const questions = names.flatMap((name): Question | [] => visit.question(name) ?? []);
  const open = questions.filter(
    ({ name, kind }) => kind === "yes_no" && !(name in visit.draft.value.answers),
  );
  if (!names.length) return null;
  return (
    <section class="stack tight">
      {title && <h2>{title}</h2>}
      <div class="card">
        {questions.map((question) =>
          question.name === "age_days" ? (
            <Age key={question.name} visit={visit} quick />
          ) : (
            <QuestionField key={question.name} visit={visit} question={question} />
          ),
        )}
      </div>
      {open.length > 1 && (
        <Button icon="check" onClick={() => visit.update((draft) => withNo(draft, open))}>
          {t(open.length === questions.length ? "danger.none" : "danger.no_others")}
        </Button>
      )}
    </section>
  );
}

export function BeforeTreatment({ visit, decision }: Props) {
  const { result, unfinished = [], treatments = [], swallowing_questions = [] } = decision;
  const swallowing = useKept(result === "not_finished" ? [] : swallowing_questions);
  const doses = useKept([
    ...["age_days", ...COMPLAINTS].filter((name) => result === "refer_now" && unfinished.includes(name)),
    ...(treatments.some(({ dose, amount }) => dose === null && amount) ? ["weight_kg"] : []),
  ]);
  return (
    <>
      <Questions visit={visit} title={t("result.swallow")} names={swallowing} />
      <Questions visit={visit} title={t("result.first_doses")} names={doses} />
    </>
  );
}

export function Treatments({ visit, decision }: Props) {
  const [asking, setAsking] = useState<Treatment>();
  const { given = [], started_at, answers } = visit.draft.value;
  const form = visit.register.form.value;
  const { treatments = [], withheld = [] } = decision.result === "not_finished" ? {} : decision;
  const record = (treatment: Treatment, why_not?: WhyNot) => () => {
    visit.update((draft) => withGiven(draft, form, treatment, why_not));
    setAsking(undefined);
  };
  const show = (entry: Given) => {
    const undo = (
      <Button look="quiet" onClick={() => visit.update((draft) => withoutGiven(draft, form, entry))}>
        {t("given.undo")}
      </Button>
    );
    return (
      <Notice key={entry.at} tone={entry.given ? "good" : "warning"} action={undo}>
        {givenText(entry, started_at)}
      </Notice>
    );
  };
  const isAllergyOpen = ({ medicine }: Treatment) => {
    const name = answerFor(form, medicine, "allergy");
    return name && !(name in answers);
  };
  const buttons = (treatment: Treatment) => (
    <>
      {isAllergyOpen(treatment) && <small>{t("given.ask_allergy")}</small>}
      <div class="pair">
        <Button onClick={() => setAsking(treatment)}>{t("given.no")}</Button>
        <Button
          look="primary"
          disabled={treatment.after_sip || visit.isBehind.value}
          onClick={record(treatment)}
        >
          {t("given.yes")}
        </Button>
      </div>
    </>
  );
  // A dose that was given stays on record, even if later answers no longer call for it.
  const notDue = given.filter((entry) => !treatments.some(({ medicine }) => medicine === entry.medicine));
  if (!treatments.length && !withheld.length && !notDue.length) return null;
  return (
    <section class="stack tight">
      <h2>{clinical("heading.treatments")}</h2>
      {treatments.map((treatment) => (
        <MedicineCard key={treatment.name} treatment={treatment}>
          {given.filter(({ medicine }) => medicine === treatment.medicine).map(show)}
          {unrecorded(decision, given).includes(treatment) && buttons(treatment)}
        </MedicineCard>
      ))}
      {withheld.map(({ medicine, text }) => (
        <Notice key={medicine} tone="bad">
          {translate(text)}
        </Notice>
      ))}
      {notDue.map(show)}
      {asking && (
        <Sheet title={t("probe.why_not")} onClose={() => setAsking(undefined)}>
          <p>{medicineName(asking)}</p>
          {WHY_NOT.filter((why) => why === "refused" || answerFor(form, asking.medicine, why)).map((why) => (
            <Button key={why} onClick={record(asking, why)}>
              {t(`given.why.${why}`)}
            </Button>
          ))}
        </Sheet>
      )}
    </section>
  );
}
