/** A running measurement: large on its own step, and as a strip while she asks the questions. */

import { useState } from "preact/hooks";
import { localNumber, t, tOr } from "../../i18n";
import { Icon } from "../../parts/icon";
import { Notice } from "../../parts/notice";
import { Waveform } from "../../parts/waveform";
import { linkTo, usualDevice } from "../../probe/devices";
import type { Link } from "../../probe/link";
import type { Measurement } from "../../probe/measurement";
import { practiceLink } from "../../probe/practice";
import { MAX_ATTEMPTS } from "../../records/visit";
import type { OpenVisit } from "../../visit/open-visit";

/** The advice for a missing reading. A reason with no message is a probe fault. */
export const coaching = (reason: string) => tOr(`coach.${reason}`, "coach.fault");

/** Numbers only while samples are coming: an old one would look current. */
function stateOf({ phase, live }: Measurement) {
  if (phase.value !== "measuring") return { hint: t(`probe.${phase.value}`), tone: "info" as const };
  const { spo2, pulse, reason } = live.value ?? { reason: "starting" };
  const tone = !reason ? ("good" as const) : reason === "starting" ? ("info" as const) : ("warning" as const);
  return { spo2, pulse, tone, hint: reason ? coaching(reason) : t("coach.good") };
}

export const Numbers = ({ spo2, pulse }: { spo2?: string | null; pulse?: string | null }) => (
  <dl class="vitals large">
    <div data-name="spo2">
      <dt>{t("vital.spo2_pct")}</dt>
      <dd>
        {spo2 ? localNumber(spo2) : "–"} <small>%</small>
      </dd>
    </div>
    <div data-name="pulse">
      <dt>{t("vital.pulse_bpm")}</dt>
      <dd>
        {pulse ? localNumber(pulse) : "–"} <small>{t("unit./min")}</small>
      </dd>
    </div>
  </dl>
);

export function LiveView({ measurement }: { measurement: Measurement }) {
  const { hint, tone, ...numbers } = stateOf(measurement);
  return (
    <>
      <Waveform measurement={measurement} />
      <Numbers {...numbers} />
      <div class="coach">
        <Notice tone={tone}>{hint}</Notice>
      </div>
      {measurement.live.value?.battery?.low && (
        <Notice tone="warning" icon="battery">
          {t("home.charge")}
        </Notice>
      )}
    </>
  );
}

export const deviceOf = ({ register }: OpenVisit) => usualDevice(register.settings.value.device);

/** How this visit's probe is reached, if it can be. It must be called from a tap. */
export function linkOf(visit: OpenVisit): (() => Promise<Link>) | undefined {
  const [{ oximetry, practice }, device] = [visit.draft.value, deviceOf(visit)];
  if (oximetry.length >= MAX_ATTEMPTS) return undefined;
  return practice ? () => practiceLink(practice) : device && (() => linkTo(device));
}

/** A phone that has never met a probe shows the guide first. */
export const isFirstTime = (visit: OpenVisit) =>
  deviceOf(visit) === "probe" && !visit.draft.value.practice && !visit.register.settings.value.probe;

/**
 * Starts the probe from the first screens, and then shows it. It stays when the measurement ends, so that the
 * layout does not shift under a tap.
 */
export function MeasuringStrip({ visit, open }: { visit: OpenVisit; open(): void }) {
  const measurement = visit.measurement.value;
  const { answers, not_measured, step, oximetry, correction } = visit.draft.value;
  const isSettled = "spo2_pct" in answers || "spo2_pct" in not_measured;
  const [isShown] = useState(measurement?.isRunning || !isSettled);
  const link = linkOf(visit);
  if (!measurement) {
    if (!link || isSettled || oximetry.length || correction || (step !== "child" && step !== "danger"))
      return null;
    // If no probe is chosen, the oxygen step has the guide and the other ways.
    const start = () => link().then((chosen) => visit.measure(chosen), open);
    return (
      <button type="button" class="strip start" onClick={isFirstTime(visit) ? open : start}>
        <Icon name="pulse" />
        <small>{t("probe.start")}</small>
        <Icon name="more" />
      </button>
    );
  }
  if (
    !isShown ||
    (step === "result" && measurement.isRunning && visit.verdict.value?.decision.action !== "refer")
  )
    return null;
  const kept = answers.spo2_pct !== undefined && (visit.lastVerdict.value?.shown.spo2_pct ?? "…");
  const { spo2, hint, tone } = measurement.isRunning
    ? stateOf(measurement)
    : { spo2: kept, hint: t(kept ? "probe.ended" : "probe.no_reading"), tone: kept ? "info" : "warning" };
  return (
    <button type="button" class={`strip ${tone}`} onClick={open}>
      {measurement.isRunning ? (
        <Waveform measurement={measurement} />
      ) : (
        <Icon name={kept ? "pulse" : "warning"} />
      )}
      <small>{hint}</small>
      <strong>{spo2 ? `${localNumber(spo2)}%` : "–"}</strong>
    </button>
  );
}
