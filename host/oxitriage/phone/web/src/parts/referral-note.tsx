/** The note that goes with the child, on paper or as a message. */

import type { Form } from "../engine/types";
import { capitalise, clinical, showAge, showTime, t, translate } from "../i18n";
import type { Findings } from "../records/visit";
import { practice, register } from "../session";
import { share } from "../sharing";
import { Button } from "./controls";
import { actionOf, type Decided, measured, Reasons, reasonsOf } from "./decision";
import { useTask } from "./notice";
import { Facts, joinWithDots, nameOf } from "./rows";
import { Screen } from "./screen";

type NoteData = Decided & Pick<Findings, "child" | "started_at" | "clock_doubtful">;
type Fact = [name: string, value: string | undefined];

/** Every number and choice that was given, and the signs that were found. */
export function findingsOf(decided: Decided, form: Form): Fact[] {
  const { answers } = decided;
  const asked = form.questions.filter(({ name }) => name !== "age_days" && name !== "sex");
  const values = asked.map(({ name, label, kind }): Fact => {
    const value = measured(decided, name, form);
    const choice =
      kind === "choice" && answers[name] ? clinical(`choice.${name}.${answers[name]}`) : undefined;
    return [capitalise(clinical(label)), value ? `${value.number} ${value.unit}` : choice];
  });
  const listed = (names: string[]) =>
    names.map((name) => clinical(`label.${name}`)).join(clinical("list.separator"));
  return [
    ...values,
    [t("note.signs"), listed(Object.keys(answers).filter((name) => answers[name] === true))],
    [t("note.not_checked"), listed(decided.decision.missing)],
  ];
}

export function ReferralNote({ noted, form, back }: { noted: NoteData; form: Form; back(): void }) {
  const task = useTask();
  const { child, answers, decision } = noted;
  const age = typeof answers.age_days === "number" && showAge(answers.age_days);
  const heading = joinWithDots(practice.value !== null && t("practice.band"), t(`action.${actionOf(noted)}`));
  const who = joinWithDots(
    age && (child.born_on && !child.born_on_estimated ? age : t("child.about", { age })),
    child.sex && clinical(`choice.sex.${child.sex}`),
  );
  const facts: Fact[] = [
    ...findingsOf(noted, form),
    [t("child.caregiver"), joinWithDots(child.caregiver, child.telephone)],
    [t("child.village"), child.village],
    [t("note.seen"), joinWithDots(showTime(noted.started_at), noted.clock_doubtful && t("note.clock"))],
    [t("note.by"), register.value?.settings.value.programme?.worker],
  ];
  const admission = decision.models.admission?.advice.map(translate) ?? [];
  const lines = [
    heading,
    joinWithDots(nameOf(child), who),
    ...reasonsOf(noted).map((reason) => `- ${reason.text}`),
    ...admission,
  ];
  const text = [...lines, ...facts.flatMap(([name, value]) => (value ? `${name}: ${value}` : []))].join("\n");
  const shareNote = async () => ((await share(text)) === "copied" ? t("note.copied") : undefined);
  const footer = (
    <>
      {task.outcome}
      <div class="pair">
        <Button icon="print" onClick={() => print()}>
          {t("note.print")}
        </Button>
        <Button look="primary" icon="send" onClick={() => task.run(shareNote)}>
          {t("note.share")}
        </Button>
      </div>
    </>
  );
  return (
    <Screen title={t("note.title")} back={back} footer={footer}>
      <article class="card padded note">
        <p class="heading">{heading}</p>
        <h2>{nameOf(child)}</h2>
        <p>{who}</p>
        <Reasons decided={noted} />
        <p>{admission.join(" ")}</p>
        <Facts facts={facts} />
      </article>
    </Screen>
  );
}
