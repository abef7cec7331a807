import { useEffect, useState } from "preact/hooks";
import { ACTIONS, type Action, type Verdict } from "../../engine/types";
import { t } from "../../i18n";
import { goHome } from "../../navigation";
import { Button, Choice } from "../../parts/controls";
import { Banner, Details } from "../../parts/decision";
import { ErrorNotice, Notice, useTask, Waiting } from "../../parts/notice";
import { ReferralNote } from "../../parts/referral-note";
import { Row } from "../../parts/rows";
import { betweenVisits } from "../../session";
import { useRecount, withoutCount } from "./breathing";
import { stillNeeded } from "./child";
import { Frame, goTo, type StepProps } from "./frame";
import { stepThatAsks } from "./questions";

export function ResultStep({ visit }: StepProps) {
  const task = useTask();
  const [noting, setNoting] = useState(false);
  const [draft, verdict, form] = [visit.draft.value, visit.verdict.value, visit.register.form.value];
  useEffect(task.forget, [visit.saveError.value === null]); // "Not saved" goes when there is room again.
  const recount = useRecount(visit);
  const measurement = visit.measurement.value;
  const retry = <Button onClick={() => visit.decide()}>{t("try_again")}</Button>;
  if (!verdict) {
    return (
      <Frame visit={visit} footer={null}>
        <ErrorNotice error={visit.decisionError.value} action={retry} />
        {!visit.decisionError.value && <Waiting>{t("engine.starting")}</Waiting>}
      </Frame>
    );
  }
  const decided = { ...draft, ...verdict };
  if (noting) return <ReferralNote noted={decided} form={form} back={() => setNoting(false)} />;
  const finish = async (shown: Verdict) => {
    await visit.finish(shown);
    goHome();
    betweenVisits();
  };
  const footer = measurement?.isRunning ? (
    <Button onClick={() => measurement.stop()}>{t("probe.stop")}</Button>
  ) : (
    <>
      {!visit.saveError.value && task.outcome}
      <Button look="primary" icon="check" onClick={() => task.run(() => finish(verdict))}>
        {t("result.finish")}
      </Button>
    </>
  );
  const raise = (raised_to?: Action) => {
    visit.set({ raised_to });
    document.querySelector("main")?.scrollTo({ top: 0 }); // To the action, which has just changed.
  };
  const countAgain = () => visit.update((draft) => ({ ...withoutCount(draft), step: "breathing" }));
  const { action, missing } = verdict.decision;
  const lacking = form.questions.find(({ name }) => name === missing[0]);
  const above = ACTIONS.slice(ACTIONS.indexOf(action) + 1).map((higherAction): [Action, string] => [
    higherAction,
    t(`action.${higherAction}`),
  ]);
  const before = visit.register.cards.value.get(draft.id)?.action;
  return (
    <Frame visit={visit} footer={footer}>
      <Banner decided={decided} />
      {before && <Notice icon="edit">{t("result.corrects", { action: t(`action.${before}`) })}</Notice>}
      {/* A referral never waits for another count. */}
      {recount && action !== "refer" && (
        <Notice tone="warning" action={<Button onClick={countAgain}>{t("breathing.again")}</Button>}>
          {t("breathing.recount")}
        </Notice>
      )}
      <div class="card">
        {lacking && (
          <Row icon="edit" title={t("result.complete")} onClick={goTo(visit, stepThatAsks(lacking))} />
        )}
        {stillNeeded(visit).length > 0 && (
          <Row icon="edit" title={t("result.register")} onClick={goTo(visit, "child")} />
        )}
        <Row icon="file" title={t("note.title")} onClick={() => setNoting(true)} />
      </div>
      <Details decided={decided} form={form} />
      {above.length > 0 && (
        <div class="card">
          <Choice
            name="raise"
            label={t("result.raise")}
            options={above}
            value={draft.raised_to}
            alarming="refer"
            onChange={raise}
          />
        </div>
      )}
    </Frame>
  );
}
