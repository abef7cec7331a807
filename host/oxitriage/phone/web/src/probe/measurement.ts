/** One oximetry attempt: it connects, feeds bytes to Python, reconnects, and stops once there is a result. */

import { signal } from "@preact/signals";
import { type Bytes, base64, concatBytes, fromBase64 } from "../bytes";
import { now, pause } from "../calendar";
import { call, InputRejected } from "../engine/engine";
import type { Live } from "../engine/types";
import { asUserError, UserError } from "../errors";
import type { Link, Listener } from "./link";

const FEED_MS = 250;
const SAVE_MS = 2000;
const RECONNECT_MS = 1000;
const MAX_DURATION_MS = 90_000;
/** Reconnect after this long without data. */
const SILENCE_TIMEOUT_MS = 6000;
/** A device that has sent no identity by then is off, or is not a probe. */
const IDENTITY_TIMEOUT_MS = 20_000;
/** Restart a probe that has sent no identity by then: it may be asleep. */
const WAKE_AFTER_MS = 3000;
/** If the probe has lost its bond, each reconnection asks her for the passkey. */
const MAX_PAIRING_FAILURES = 2;

export type Phase = "connecting" | "pairing" | "measuring" | "reconnecting" | "ended";

interface MeasurementCallbacks {
  onProbeStatus(probe: Pick<Live, "serial" | "battery">): void;
  onProgress(recording: Bytes): void;
  onEnd(recording: Bytes): Promise<void>;
}

/** Holds a wake lock. The browser releases it whenever the page is hidden, so it is requested again. */
function keepScreenOn(until: AbortSignal) {
  const hold = async () => {
    const lock = await navigator.wakeLock?.request("screen").catch(() => undefined);
    if (until.aborted) lock?.release();
    else until.addEventListener("abort", () => lock?.release());
  };
  document.addEventListener("visibilitychange", hold, { signal: until });
  hold();
}

export class Measurement implements Listener {
  readonly phase = signal<Phase>("connecting");
  readonly live = signal<Live | null>(null);
  readonly error = signal<UserError | null>(null);

  private readonly recording: Bytes[] = [];
  private arrived: [characteristic: string, value: string][] = [];
  private lastDataAt = 0;
  private writing = false;
  private readonly stopping = new AbortController();
  private readonly finished: Promise<void>;

  constructor(
    private readonly link: Link,
    private readonly callbacks: MeasurementCallbacks,
  ) {
    this.finished = this.run();
  }

  get isRunning() {
    return this.phase.value !== "ended";
  }

  stop() {
    this.stopping.abort();
    return this.finished;
  }

  pairing() {
    if (this.phase.value === "connecting") this.phase.value = "pairing";
  }

  received(bytes: Uint8Array, characteristic = "") {
    this.lastDataAt = performance.now();
    this.arrived.push([characteristic, base64(bytes)]);
  }

  async dropped() {
    if (this.phase.value !== "measuring") return;
    this.phase.value = "reconnecting";
    for (let failures = 0; !this.stopping.signal.aborted; await pause(RECONNECT_MS)) {
      try {
        return await this.connect();
      } catch (error) {
        if (asUserError(error).key !== "probe.not_paired" || ++failures < MAX_PAIRING_FAILURES) continue;
        this.error.value = asUserError(error);
        this.stopping.abort();
      }
    }
  }

  private async connect() {
    await this.link.open(this);
    if (this.stopping.signal.aborted) await this.link.close();
    else this.phase.value = "measuring";
    this.lastDataAt = performance.now();
  }

  private async run() {
    keepScreenOn(this.stopping.signal);
    const stopped = new Promise((resolve) => this.stopping.signal.addEventListener("abort", resolve));
    const attempt = (work: () => Promise<unknown>) =>
      work().catch((error) => {
        this.error.value ??=
          error instanceof InputRejected ? new UserError("probe.refused") : asUserError(error);
      });
    await attempt(async () => {
      const { simulated, oximeter } = this.link;
      await Promise.race([
        call("measuring.begin", {
          started: now(),
          simulated,
          oximeter: oximeter?.kind ?? null,
          advertised_name: oximeter?.name ?? "",
        }),
        stopped,
      ]);
      if (!this.stopping.signal.aborted) await Promise.race([this.connect(), stopped]);
      await this.stream();
    });
    this.stopping.abort();
    await attempt(() => this.link.close());
    await attempt(() => this.saveResult());
    this.phase.value = "ended";
  }

  private async stream() {
    const began = performance.now();
    let savedAt = began;
    let woken = false;
    while (!this.stopping.signal.aborted && !this.live.value?.done) {
      await this.feed();
      const moment = performance.now();
      if (moment - began > (this.recording.length ? MAX_DURATION_MS : IDENTITY_TIMEOUT_MS)) break;
      // An oximeter that makes spot checks is silent until it has a result.
      const mustStream = !this.link.simulated && this.link.oximeter?.kind !== "plx";
      if (moment - this.lastDataAt > SILENCE_TIMEOUT_MS && mustStream) this.dropped();
      if (moment - began > WAKE_AFTER_MS && !this.recording.length && !woken) {
        woken = true;
        await this.link.wake?.().catch(() => {
          // Some ports have no reset lines.
        });
        this.lastDataAt = performance.now();
      }
      if (moment - savedAt > SAVE_MS && this.recording.length) {
        savedAt = moment;
        this.callbacks.onProgress(concatBytes(this.recording));
      }
      await pause(FEED_MS);
    }
    if (!this.recording.length && !this.stopping.signal.aborted)
      throw new UserError(this.link.oximeter ? "oximeter.not_found" : "probe.silent");
  }

  private async feed() {
    const { outgoing, recording, live } = await call("measuring.feed", {
      values: this.arrived.splice(0),
      now_s: performance.now() / 1000,
      now: now(),
    });
    if (recording) this.recording.push(fromBase64(recording));
    this.live.value = live;
    // Bluetooth allows one operation at a time. Python resends whatever is skipped.
    if (outgoing && !this.writing && this.phase.value === "measuring") {
      this.writing = true;
      Promise.allSettled([this.link.write(fromBase64(outgoing))]).then(() => {
        this.writing = false;
      });
    }
  }

  private async saveResult() {
    if (!this.live.value) return;
    const { serial, battery } = this.live.value;
    if (!this.link.oximeter) this.callbacks.onProbeStatus({ serial, battery });
    await this.callbacks.onEnd(concatBytes([...this.recording, fromBase64(await call("measuring.end", {}))]));
  }
}
