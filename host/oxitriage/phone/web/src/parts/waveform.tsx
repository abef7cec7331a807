/** The last seconds of the pulse wave, on a background coloured by each second's quality. */

import { useEffect, useRef } from "preact/hooks";
import type { Grade, Live } from "../engine/types";
import { t } from "../i18n";
import type { Measurement } from "../probe/measurement";

const SHOWN_S = 4;
/** Samples arrive in bursts, so drawing lags a little to scroll smoothly. */
const LAG_S = 0.4;
const FRAME_MS = 40;
const BACKGROUND: Record<Grade, string> = {
  good: "#b9ebc6",
  fair: "#ffe59a",
  none: "#ffc9c2",
  starting: "#e6e4de",
};

function draw(context: CanvasRenderingContext2D, { trace, grades, end_s, rate_hz }: Live, right_s: number) {
  const { width, height } = context.canvas;
  const x = (time_s: number) => width * (1 - (right_s - time_s) / SHOWN_S);
  for (let second = Math.floor(right_s - SHOWN_S); second <= right_s; second++) {
    context.fillStyle = BACKGROUND[grades[Math.min(second, grades.length - 1)] ?? "starting"];
    context.fillRect(x(second), 0, width / SHOWN_S + 1, height);
  }
  const known = trace.filter((sample) => sample !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  context.beginPath();
  let startsSegment = true;
  for (const [at, sample] of trace.entries()) {
    if (sample !== null && rate_hz) {
      const y = height * (0.88 - (0.76 * (sample - low)) / (high - low || 1));
      context[startsSegment ? "moveTo" : "lineTo"](x(end_s - (trace.length - at) / rate_hz), y);
    }
    startsSegment = sample === null;
  }
  Object.assign(context, {
    strokeStyle: "#14201f",
    lineWidth: (height > 150 ? 2.5 : 1.8) * devicePixelRatio,
    lineJoin: "round",
  });
  context.stroke();
}

export function Waveform({ measurement }: { measurement: Measurement }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context) return;
    let right_s = 0;
    const timer = setInterval(() => {
      const live = measurement.live.value;
      context.canvas.width = context.canvas.clientWidth * devicePixelRatio;
      context.canvas.height = context.canvas.clientHeight * devicePixelRatio;
      if (!live || live.reason === "gap" || measurement.phase.value !== "measuring") return;
      right_s = Math.min(live.end_s, Math.max(right_s + FRAME_MS / 1000, live.end_s - LAG_S));
      draw(context, live, right_s);
    }, FRAME_MS);
    return () => clearInterval(timer);
  }, [measurement]);
  if (measurement.live.value?.rate_hz === null) return null;
  return <canvas ref={canvas} class="waveform" role="img" aria-label={t("probe.waveform")} />;
}
