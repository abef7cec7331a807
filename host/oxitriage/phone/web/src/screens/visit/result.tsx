import { useEffect, useRef, useState } from "preact/hooks";
import type { Action, Verdict } from "../../engine/types";
import { capitalise, t } from "../../i18n";
import { goHome } from "../../navigation";
import { Button, Choice, YesNo } from "../../parts/controls";
import {
  Banner,
  Details,
  isReferral,
  labelsOf,
  resultName,
  resultNameOf,
  resultOf,
} from "../../parts/decision";
import { CaregiverSheet, homeTreatments } from "../../parts/medicine";
import { ErrorNotice, Notice, useTask, Waiting } from "../../parts/notice";
import { ReferralNote } from "../../parts/referral-note";
import { Row } from "../../parts/rows";
import { betweenVisits } from "../../session";
import { unrecorded, withAnswer } from "../../visit/draft";
import type { OpenVisit } from "../../visit/open-visit";
import { useRecount, withoutCount } from "./breathing";
import { stillNeeded } from "./child";
import { DecisionCheck, Guess } from "./coaching";
import { detour, Frame, leave, type StepProps, stepsThatAsk } from "./frame";
import { LastVisit } from "./last-visit";
import { LiveView } from "./live";
import { isTestRunning, MalariaTest } from "./malaria-test";
import { BeforeTreatment, Questions, Treatments, useKept } from "./treatments";

/** While Python answers a change made on this screen, the screen stays as it was and keeps her place. */
function useVerdict(visit: OpenVisit) {
  const held = useRef<Verdict | undefined>(undefined);
  const isPending = held.current?.decision.pack !== undefined && visit.isBehind.value;
  if (!isPending) held.current = visit.verdict.value;
  return { verdict: held.current, isPending };
}

export function ResultStep({ visit }: StepProps) {
  const { verdict, isPending } = useVerdict(visit);
  const { practice, ui, raised_to } = visit.draft.value;
  const measurement = visit.measurement.value;
  if (measurement?.isRunning && !(verdict && isReferral(resultOf({ ...verdict, raised_to })))) {
    return (
      <Frame visit={visit} footer={<Button onClick={() => measurement.stop()}>{t("probe.stop")}</Button>}>
        <h2 class="centred">{t("result.waiting")}</h2>
        <LiveView measurement={measurement} />
      </Frame>
    );
  }
  if (practice && !ui?.guess) return <Guess visit={visit} />;
  if (verdict) return <Result {...{ visit, verdict, isPending }} />;
  const retry = <Button onClick={() => visit.decide()}>{t("try_again")}</Button>;
  return (
    <Frame visit={visit} footer={null}>
      <ErrorNotice error={visit.decisionError.value} action={retry} />
      {!visit.decisionError.value && <Waiting>{t("engine.starting")}</Waiting>}
    </Frame>
  );
}

type ResultProps = StepProps & { verdict: Verdict; isPending: boolean };

function Result(props: ResultProps) {
  const { visit, verdict } = props;
  const [handout, show] = useState<"note" | "medicines">();
  const [draft, form, { decision }] = [visit.draft.value, visit.register.form.value, verdict];
  const decided = { ...draft, ...verdict };
  const result = resultOf(decided);
  const recount = useRecount(visit);
  const isTestDue = result !== "refer_now" && decision.unfinished?.includes("malaria_test");
  const [asksTest] = useKept(isTestDue ? ["malaria_test"] : []);
  const unusual = useKept(decision.unconfirmed);
  if (handout === "note") return <ReferralNote noted={decided} form={form} back={() => show(undefined)} />;
  if (handout === "medicines") return <CaregiverSheet decided={decided} back={() => show(undefined)} />;
  const countAgain = () => {
    visit.update(withoutCount);
    detour(visit, "breathing")();
  };
  const lacking = decision.missing.filter((name) => name !== asksTest);
  const [firstLacking] = stepsThatAsk(visit, lacking);
  const before = decision !== draft.corrects?.decision && visit.register.visitCard(draft.id);
  return (
    <Frame visit={visit} footer={<Finish {...props} />}>
      <DecisionCheck visit={visit} result={decision.result} />
      <Banner decided={decided} hospital={form.hospital} />
      {before && <Notice icon="edit">{t("result.corrects", { action: resultNameOf(before) })}</Notice>}
      {/* A referral never waits for another count. */}
      {recount && !isReferral(result) && (
        <Notice tone="warning" action={<Button onClick={countAgain}>{t("breathing.again")}</Button>}>
          {t("breathing.recount")}
        </Notice>
      )}
      {asksTest && <MalariaTest visit={visit} />}
      <Questions visit={visit} names={unusual} />
      <LastVisit visit={visit} />
      <BeforeTreatment visit={visit} decision={decision} />
      <Treatments visit={visit} decision={decision} />
      <div class="card">
        {firstLacking && (
          <Row
            icon="edit"
            title={t("result.complete")}
            detail={result === "refer_now" ? t("result.no_delay") : capitalise(labelsOf(lacking))}
            onClick={detour(visit, firstLacking)}
          />
        )}
        {stillNeeded(visit).length > 0 && (
          <Row icon="edit" title={t("result.register")} onClick={detour(visit, "child")} />
        )}
        {homeTreatments(decided).length > 0 && (
          <Row icon="print" title={t("medicine.sheet")} onClick={() => show("medicines")} />
        )}
        <Row icon="file" title={t("note.title")} onClick={() => show("note")} />
        {result === "refer_today" && (
          <YesNo
            name="cannot_go"
            label={t("result.cannot_go")}
            value={draft.answers.cannot_go as boolean | undefined}
            onChange={(answer) => visit.update((draft) => withAnswer(draft, "cannot_go", answer))}
          />
        )}
      </div>
      <Details decided={decided} form={form} />
      <Raise {...props} />
    </Frame>
  );
}

function Finish({ visit, verdict, isPending }: ResultProps) {
  const task = useTask();
  useEffect(task.forget, [visit.saveError.value === null]); // "Not saved" goes when there is room again.
  const [draft, measurement] = [visit.draft.value, visit.measurement.value];
  if (measurement?.isRunning) return <Button onClick={() => measurement.stop()}>{t("probe.stop")}</Button>;
  const finish = async () => {
    await visit.finish(verdict);
    goHome();
    betweenVisits();
  };
  const isUnfinished = verdict.decision.result === "not_finished";
  const toRecord = unrecorded(verdict.decision, draft.given).length;
  return (
    <>
      {!visit.saveError.value && task.outcome}
      {isUnfinished && isTestRunning(draft) && (
        <Button look="primary" onClick={() => leave(visit)}>
          {t("malaria.another_child")}
        </Button>
      )}
      {toRecord > 0 && <small class="centred">{t("given.to_record", { count: toRecord })}</small>}
      <Button
        look={isUnfinished ? "quiet" : "primary"}
        icon={isUnfinished ? undefined : "check"}
        disabled={isPending || task.busy}
        onClick={() => task.run(finish)}
      >
        {t("result.finish")}
      </Button>
    </>
  );
}

function Raise({ visit, verdict: { decision } }: ResultProps) {
  const options: [Action, string][] = [];
  if (decision.action === "home") options.push(["review", resultName("treat_at_home")]);
  if (decision.action !== "refer" || decision.urgency === "today")
    options.push(["refer", resultName("refer_now")]);
  const raise = (raised_to?: Action) => {
    visit.set({ raised_to });
    document.querySelector("main")?.scrollTo({ top: 0 }); // To the result, which has just changed.
  };
  if (!options.length) return null;
  return (
    <div class="card">
      <Choice
        name="raise"
        label={t("result.raise")}
        options={options}
        value={visit.draft.value.raised_to}
        alarming="refer"
        onChange={raise}
      />
    </div>
  );
}
