import { useState } from "preact/hooks";
import { t } from "../../i18n";
import { Button, Choice } from "../../parts/controls";
import { ErrorNotice, Notice, Sheet, useTask } from "../../parts/notice";
import { ProbeLabel, ProbeOnToe } from "../../parts/pictures";
import { QuestionField } from "../../parts/question";
import { hasBluetooth } from "../../probe/bluetooth";
import { linkTo } from "../../probe/devices";
import type { Link } from "../../probe/link";
import { hasSerial } from "../../probe/serial";
import { withTyped } from "../../visit/draft";
import { DeviceList } from "./device-list";
import { Frame, goToNextStep, Next, type StepProps } from "./frame";
import { coaching, deviceOf, isFirstTime, LiveView, linkOf, Numbers } from "./live";

const SKIP_REASONS = ["no_probe", "no_signal", "child_upset", "too_urgent"] as const;

export function OximetryStep({ visit }: StepProps) {
  const { sources, typed } = visit.draft.value;
  const [typing, setTyping] = useState(sources.spo2_pct === "typed" || Boolean(typed.spo2_pct));
  const measurement = visit.measurement.value;
  if (measurement?.isRunning) {
    return (
      <Frame visit={visit} footer={<Next visit={visit} />}>
        {measurement.phase.value === "pairing" ? <Passkey /> : <LiveView measurement={measurement} />}
        <small class="centred">{t("probe.goes_on")}</small>
        <Button look="quiet" onClick={() => measurement.stop()}>
          {t("probe.stop")}
        </Button>
      </Frame>
    );
  }
  if (!typing) return <IdleView visit={visit} type={() => setTyping(true)} />;
  const questions = visit.register.form.value.questions.filter(
    ({ name }) => name === "spo2_pct" || name === "pulse_bpm",
  );
  const { answers, probe_values } = visit.draft.value;
  const ofProbe = sources.spo2_pct === "probe" ? answers.spo2_pct : probe_values?.spo2_pct;
  const stopTyping = () => {
    if (ofProbe !== undefined)
      visit.update((draft) => questions.reduce((so_far, { name }) => withTyped(so_far, name, ""), draft));
    setTyping(false);
  };
  const probeInstead = hasBluetooth() || hasSerial() ? "probe.use_instead" : "back";
  return (
    <Frame visit={visit} footer={<Next {...{ visit, questions }} />}>
      <p>{t("probe.type_how")}</p>
      <div class="card">
        {questions.map((question) => (
          <QuestionField key={question.name} visit={visit} question={question} />
        ))}
      </div>
      <Button look="quiet" onClick={stopTyping}>
        {ofProbe === undefined ? t(probeInstead) : t("probe.restore", { spo2: Math.floor(Number(ofProbe)) })}
      </Button>
    </Frame>
  );
}

const Passkey = () => (
  <>
    <ProbeLabel />
    <Notice icon="bluetooth">{t("probe.pairing")}</Notice>
  </>
);

const FirstTime = () => (
  <>
    <ol class="steps">
      <li>{t("probe.guide_place")}</li>
      <li>{t("probe.guide_choose")}</li>
      <li>{t("probe.guide_passkey")}</li>
    </ol>
    <ProbeLabel />
  </>
);

/** Before a measurement, or after one. */
function IdleView({ visit, type }: StepProps & { type(): void }) {
  const task = useTask();
  const [givingUp, setGivingUp] = useState(false);
  const { answers, sources, oximetry, practice, not_measured } = visit.draft.value;
  const [last, error] = [oximetry.at(-1), visit.measurement.value?.error.value];
  const hasReading = "spo2_pct" in answers;
  const wasNotUsed =
    last?.spo2_pct === null || (sources.spo2_pct === "probe" && last?.spo2_pct !== answers.spo2_pct);
  const shown = visit.lastVerdict.value?.shown;
  const measure = (link: () => Promise<Link>) => () => task.run(async () => visit.measure(await link()));
  const [device, defaultLink] = [deviceOf(visit), linkOf(visit)];
  const start = defaultLink && (
    <Button
      look={hasReading ? "plain" : "primary"}
      icon={last ? "again" : "pulse"}
      onClick={measure(defaultLink)}
    >
      {t(last ? "probe.again" : "probe.measure")}
    </Button>
  );
  const typeIt = (
    <Button look={defaultLink ? "quiet" : "primary"} onClick={type}>
      {t("probe.type")}
    </Button>
  );
  const giveUp = (reason?: string) => {
    visit.set({ not_measured: reason ? { spo2_pct: reason } : {} });
    if (reason) goToNextStep(visit)();
  };
  const footer = hasReading ? (
    <Next visit={visit} />
  ) : (
    <>
      {start}
      <div class="pair">
        {typeIt}
        <Button look="quiet" onClick={() => setGivingUp(true)}>
          {t("probe.could_not")}
        </Button>
      </div>
    </>
  );
  return (
    <Frame visit={visit} footer={footer}>
      {task.outcome}
      <ErrorNotice error={error} />
      {!practice && !hasBluetooth() && (
        <Notice icon="bluetooth">{t(hasSerial() ? "probe.cable_only" : "probe.no_bluetooth")}</Notice>
      )}
      {hasReading || last ? (
        <Numbers spo2={shown?.spo2_pct} pulse={shown?.pulse_bpm} />
      ) : (
        defaultLink &&
        (isFirstTime(visit) ? (
          <FirstTime />
        ) : (
          <PlacementGuide
            practice={practice !== undefined}
            isOurs={device === "probe" || device === "cable"}
          />
        ))
      )}
      {last && wasNotUsed && (
        <Notice tone="warning">
          {t(hasReading ? "probe.earlier_stands" : "probe.no_reading")} {coaching(last.reason ?? "too_short")}
        </Notice>
      )}
      {hasReading && start}
      {hasReading && typeIt}
      {!practice && defaultLink && (
        <DeviceList
          register={visit.register}
          onPick={(name) => measure(() => linkTo(name, { another: true }))()}
        />
      )}
      {givingUp && (
        <Sheet title={t("probe.could_not")} onClose={() => setGivingUp(false)}>
          <Choice
            layout="stacked"
            label={t("probe.why_not")}
            options={SKIP_REASONS.map((reason) => [reason, t(`probe.because.${reason}`)])}
            value={not_measured.spo2_pct}
            onChange={(reason = not_measured.spo2_pct) => giveUp(reason)}
          />
        </Sheet>
      )}
    </Frame>
  );
}

const PlacementGuide = ({ practice, isOurs }: { practice: boolean; isOurs: boolean }) => (
  <div class="hero">
    <ProbeOnToe />
    <p>{t(practice ? "practice.probe" : isOurs ? "probe.guide_place" : "oximeter.guide_place")}</p>
  </div>
);
