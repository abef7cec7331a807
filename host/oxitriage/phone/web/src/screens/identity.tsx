/** Putting right who a child is: her details, a visit under the wrong child, two records, or an unnamed emergency. */

import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { now } from "../calendar";
import { t } from "../i18n";
import { go, type Route } from "../navigation";
import { KnownChild, SeenBefore, useDetails } from "../parts/child-fields";
import { Button, YesNo } from "../parts/controls";
import { Notice, Sheet, useTask } from "../parts/notice";
import { isPossible } from "../parts/question";
import { aboutChild, joinWithDots, nameOf } from "../parts/rows";
import { Screen } from "../parts/screen";
import { merge, moveVisit, registerAfterwards, saveDetails } from "../records/edits";
import { readChanges } from "../records/reading";
import type { Register } from "../records/register";
import type { Child, Visit } from "../records/visit";
import { send } from "../session";
import type { ChildProps } from "./child";
import { ChildFinder } from "./find";
import { useVersions, type VisitProps } from "./record";

/** A Save button that leaves for `next` once the cards show the edit. */
function useSave(register: Register) {
  const task = useTask();
  return (label: string, next: Route, edit: (() => Promise<unknown>) | false) => (
    <>
      {task.outcome}
      <Button
        look="primary"
        icon="check"
        disabled={!edit || task.busy}
        onClick={() =>
          task.run(async () => {
            if (edit) await edit();
            await readChanges(register).catch(() => {
              // The edit is saved. The home screen says that Python has failed.
            });
            go(next)();
            send();
          })
        }
      >
        {label}
      </Button>
    </>
  );
}

const pageOf = (child: Child): Route => ({ screen: "child", child: child.id });

export function DetailsScreen({ register, card }: ChildProps) {
  const [before] = useState(card.child);
  const [details, saveButton] = [useDetails(before, now()), useSave(register)];
  const save = details.isValid && (() => saveDetails(register, details.child, before));
  return (
    <Screen
      title={t("details.title")}
      subtitle={nameOf(before)}
      back={go(pageOf(before))}
      footer={saveButton(t("save"), pageOf(before), save)}
    >
      <p>{t("details.same_child")}</p>
      {details.nameField}
      {details.otherFields}
    </Screen>
  );
}

const Both = ({ children, of }: { of: Child[]; children: ComponentChildren }) => (
  <>
    {of.map((child) => (
      <p key={child.id} class="words">
        <strong>{nameOf(child)}</strong>
        <small>{joinWithDots(aboutChild(child), child.telephone)}</small>
      </p>
    ))}
    {children}
  </>
);

export function MergeScreen({ register, card: { child } }: ChildProps) {
  const saveButton = useSave(register);
  const [into, choose] = useState<Child>();
  return (
    <Screen title={t("merge.title")} subtitle={nameOf(child)} back={go(pageOf(child))}>
      <p>{t("merge.how")}</p>
      <ChildFinder register={register} besides={child} onChoose={choose} />
      {into && (
        <Sheet title={t("merge.sure")} onClose={() => choose(undefined)}>
          <Both of={[child, into]}>
            <p>{t("merge.means", { name: nameOf(into) })}</p>
          </Both>
          {saveButton(t("merge.do"), pageOf(into), () => merge(register, child.id, into))}
        </Sheet>
      )}
    </Screen>
  );
}

export function MoveScreen({ register, card, id, from }: VisitProps) {
  const [wrong] = useState(card.child);
  const saveButton = useSave(register);
  const details = useDetails(
    useMemo(() => ({ id: crypto.randomUUID(), name: "" }), []),
    register.visitCard(id)?.started_at ?? now(),
  );
  const [chosen, choose] = useState<Child | "new">();
  const moveButton = (to: Child, isValid = true) =>
    saveButton(
      t("move.do"),
      pageOf(to),
      isValid && (() => moveVisit(register, { child: wrong.id, visit: id }, to)),
    );
  if (chosen === "new") {
    return (
      <Screen
        title={t("find.new_child")}
        back={() => choose(undefined)}
        footer={moveButton(details.child, details.isValid)}
      >
        <Notice>{t("move.means")}</Notice>
        {details.nameField}
        {details.otherFields}
      </Screen>
    );
  }
  const footer = (
    <Button icon="plus" onClick={() => choose("new")}>
      {t("find.new_child")}
    </Button>
  );
  return (
    <Screen title={t("move.title")} back={go(from)} footer={footer}>
      <ChildFinder register={register} besides={wrong} onChoose={choose} />
      {chosen && (
        <Sheet title={t("move.sure")} onClose={() => choose(undefined)}>
          <Both of={[chosen]}>
            <p>{t("move.means")}</p>
          </Both>
          {moveButton(chosen)}
        </Sheet>
      )}
    </Screen>
  );
}

export function RegisterScreen({ register, id, from }: VisitProps) {
  const visit = useVersions(register, id).find(({ fact }) => fact === register.visitCard(id)?.fact);
  return visit ? <Registration {...{ register, visit, from }} /> : null;
}

/** No answer is preset, and the decision is not made again. */
function Registration({ register, visit, from }: { register: Register; visit: Visit; from: Route }) {
  const saveButton = useSave(register);
  const details = useDetails(visit.child, register.visitCard(visit.id)?.started_at ?? visit.started_at);
  const [consent, setConsent] = useState<boolean | undefined>(visit.consent || undefined);
  const [typed, setTyped] = useState(visit.child);
  const { child } = details;
  const isKnown = child.id !== visit.child.id;
  const matches = useMemo(
    () => (isKnown ? [] : register.search.nearMatches(register.newestFirst.value, child)),
    [child],
  );
  const choose = (known: Child) => {
    setTyped(child);
    details.replace(known);
  };
  const { age_days, ...others } = details.answers;
  const ageQuestion = register.form.value.questions.find(({ name }) => name === "age_days");
  const isAgePossible =
    ageQuestion?.kind === "number" && isPossible(ageQuestion, age_days as number | undefined);
  const answers = { ...(isAgePossible ? details.answers : others), ...visit.answers };
  const save =
    details.isValid &&
    consent !== undefined &&
    (() => registerAfterwards(register, visit, child, { consent, answers }));
  const footer = (
    <>
      {details.isValid && consent === undefined && (
        <small class="centred">{t("child.needs", { parts: t("child.needs_consent") })}</small>
      )}
      {saveButton(t("save"), pageOf(child), save)}
    </>
  );
  return (
    <Screen title={t("register.title")} back={go(from)} footer={footer}>
      {isKnown ? <KnownChild child={child} onWrong={() => details.replace(typed)} /> : details.nameField}
      <SeenBefore matches={matches} onChoose={choose} />
      {details.otherFields}
      {!visit.consent && (
        <div class="card">
          <YesNo
            name="consent"
            layout="under"
            label={t("child.consent")}
            hint={t("child.consent_hint")}
            value={consent}
            onChange={setConsent}
          />
        </div>
      )}
    </Screen>
  );
}
