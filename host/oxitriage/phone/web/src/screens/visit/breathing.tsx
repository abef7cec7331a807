/** Breathing rate by one tap per breath. The page records the times, and Python estimates the rate. */

import { useSignal } from "@preact/signals";
import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../../engine/engine";
import type { TapRate } from "../../engine/types";
import { clinical, localNumber, t } from "../../i18n";
import { Button } from "../../parts/controls";
import { Notice } from "../../parts/notice";
import { BreathingChild } from "../../parts/pictures";
import { isPossible, QuestionField } from "../../parts/question";
import type { PracticeName } from "../../probe/practice";
import { type Draft, withAnswer, withConfirmed } from "../../visit/draft";
import type { OpenVisit } from "../../visit/open-visit";
import { CountCheck, usePracticeRate } from "./coaching";
import { Frame, goToNextStep, Next, type StepProps } from "./frame";
import { LastVisit } from "./last-visit";

const NAME = "breaths_per_min";
const MINUTE_S = 60;
const MAX_TAPS = 1000;
const BUZZ_MS = 30;
const DONE_BUZZ_MS = [60, 60, 160];

type Method = "taps" | "count" | "typed";
type TapStatus = TapRate["state"] | "too_slow" | "engine";

/** Whether the pulse wave disagrees with her count. The probe often ends after she has gone on. */
export function useRecount({ draft }: OpenVisit): boolean {
  const [recount, setRecount] = useState(false);
  const counted_per_min = draft.value.answers[NAME];
  const waveform_per_min = draft.value.oximetry.findLast(
    (attempt) => attempt.breaths_per_min,
  )?.breaths_per_min;
  useEffect(() => {
    setRecount(false);
    if (typeof counted_per_min !== "number" || !waveform_per_min) return;
    call("measuring.recount", { counted_per_min, waveform_per_min }).then(setRecount, () => {
      // The engine failed, so keep the count and suggest no recount.
    });
  }, [counted_per_min, waveform_per_min]);
  return recount;
}

export const withoutCount = (draft: Draft): Draft => ({
  ...withAnswer(draft, NAME, undefined),
  tap_times_s: [],
});

export function BreathingStep({ visit }: StepProps) {
  const { answers, sources, typed } = visit.draft.value;
  const [method, setMethod] = useState((sources[NAME] ?? (NAME in typed ? "typed" : "taps")) as Method);
  const use = (next: Method) => () => {
    visit.update(withoutCount);
    setMethod(next);
  };
  const rate = answers[NAME];
  const question = visit.question(NAME);
  if (method === "typed" && question) {
    return (
      <Frame visit={visit} footer={<Next visit={visit} questions={[question]} />}>
        <div class="card">
          <QuestionField visit={visit} question={question} />
        </div>
        <Button look="quiet" onClick={use("taps")}>
          {t("breathing.by_taps")}
        </Button>
      </Frame>
    );
  }
  if (typeof rate === "number") return <RateCheck visit={visit} rate={rate} again={use(method)} />;
  const footer = (
    <div class="pair">
      <Button look="quiet" onClick={use(method === "taps" ? "count" : "taps")}>
        {t(method === "taps" ? "breathing.by_count" : "breathing.by_taps")}
      </Button>
      <Button look="quiet" onClick={use("typed")}>
        {t("breathing.type")}
      </Button>
      <Button look="quiet" onClick={goToNextStep(visit)}>
        {t("breathing.skip")}
      </Button>
    </div>
  );
  return (
    <Frame visit={visit} footer={footer}>
      {visit.draft.value.practice && <PracticeBreaths name={visit.draft.value.practice} />}
      <Tapping key={method} visit={visit} forMinute={method === "count"} />
    </Frame>
  );
}

function PracticeBreaths({ name }: { name: PracticeName }) {
  const rate = usePracticeRate(name);
  return <div class="story">{rate && <BreathingChild perMinute={rate} />}</div>;
}

function Tapping({ visit, forMinute }: StepProps & { forMinute: boolean }) {
  const taps = useSignal<number[]>([]);
  const left_s = useSignal(MINUTE_S);
  const status = useSignal<TapStatus | undefined>(undefined);
  /** The current run of taps. A result that arrives for an earlier run is ignored. */
  const run = useRef<{ began_ms: number; timer?: number } | undefined>(undefined);
  const end = () => {
    clearInterval(run.current?.timer);
    run.current = undefined;
  };
  useEffect(() => end, []);

  async function estimateRate(tap_times_s: number[], elapsed_s: number | null) {
    const currentRun = run.current;
    const found = await call("measuring.breathing", { tap_times_s, elapsed_s }).catch(() => undefined);
    if (run.current !== currentRun || found?.state === "keep_tapping") return;
    end();
    navigator.vibrate?.(DONE_BUZZ_MS);
    [taps.value, left_s.value, status.value] = [[], MINUTE_S, found?.state ?? "engine"];
    const [rate, question] = [found?.breaths_per_min, visit.question(NAME)];
    if (!rate || question?.kind !== "number") return;
    if (!isPossible(question, rate)) status.value = rate < question.range[0] ? "too_slow" : "too_fast";
    else
      visit.update((draft) => ({
        ...withAnswer(draft, NAME, rate, forMinute ? "count" : "taps"),
        tap_times_s,
      }));
  }

  function countDown(began_ms: number) {
    const elapsed_s = (performance.now() - began_ms) / 1000;
    left_s.value = Math.max(0, Math.ceil(MINUTE_S - elapsed_s));
    if (elapsed_s >= MINUTE_S) estimateRate(taps.value, elapsed_s);
  }

  /** Uses the event's timestamp, so that a busy phone does not skew the intervals. */
  function tap({ timeStamp: at_ms }: Event) {
    navigator.vibrate?.(BUZZ_MS);
    run.current ??= {
      began_ms: at_ms,
      timer: forMinute ? setInterval(() => countDown(at_ms), 250) : undefined,
    };
    taps.value = [...taps.value, Math.round(at_ms - run.current.began_ms) / 1000].slice(0, MAX_TAPS);
    status.value = undefined;
    visit.set({ tap_times_s: taps.value });
    if (!forMinute) estimateRate(taps.value, null);
  }

  const refer = () => visit.set({ raised_to: "refer", step: "result" });
  const failed = status.value === "start_again" || status.value === "too_fast" ? status.value : undefined;
  return (
    <>
      {failed && <Notice tone="warning">{t(`breathing.${failed}`)}</Notice>}
      {status.value === "too_slow" && (
        <Notice tone="warning" action={<Button onClick={refer}>{clinical("result.refer_now")}</Button>}>
          {t("breathing.too_slow")}
        </Notice>
      )}
      {status.value === "engine" && <Notice tone="bad">{t("trouble.engine")}</Notice>}
      <button
        type="button"
        class="tap-target"
        data-repeatable
        onPointerDown={tap}
        onClick={(event) => event.detail === 0 && tap(event)} // From a keyboard.
      >
        <strong>{t("breathing.tap")}</strong>
        {forMinute ? (
          <span>{t("breathing.seconds_left", { count: left_s.value })}</span>
        ) : (
          <span class="taps">
            {taps.value.map((time_s) => (
              <i key={time_s} />
            ))}
          </span>
        )}
      </button>
    </>
  );
}

function RateCheck({ visit, rate, again }: StepProps & { rate: number; again(): void }) {
  const recount = useRecount(visit);
  const agree = () => {
    visit.update((draft) => withConfirmed(draft, NAME));
    goToNextStep(visit)();
  };
  const footer = (
    <div class="pair">
      <Button look={recount ? "primary" : "plain"} icon="again" onClick={again}>
        {t("breathing.again")}
      </Button>
      <Button look={recount ? "plain" : "primary"} icon="check" onClick={agree}>
        {t("yes")}
      </Button>
    </div>
  );
  return (
    <Frame visit={visit} footer={footer}>
      {recount && <Notice tone="warning">{t("breathing.recount")}</Notice>}
      <CountCheck visit={visit} />
      <div class="hero">
        <p class="rate" data-name="rate">
          {localNumber(visit.verdict.value?.shown[NAME] ?? "…")} <small>{t("unit./min")}</small>
        </p>
        <BreathingChild perMinute={rate} />
        <p>{t("breathing.compare")}</p>
      </div>
      <LastVisit visit={visit} />
    </Frame>
  );
}
