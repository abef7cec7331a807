/** Sync by network: upload the visits, download the newest pack, then upload the recordings. */

import { signal } from "@preact/signals";
import { batches } from "../batches";
import { now } from "../calendar";
import { asUserError, UserError } from "../errors";
import type { Delivery } from "../records/card";
import { differsFromClock } from "../records/clock";
import type { Register } from "../records/register";
import type { Programme } from "../records/settings";
import {
  forgetRecording,
  type RecordingName,
  syncMessage,
  unsentErasures,
  unsentRecordings,
  unsentRevisions,
} from "./outbox";
import { acceptPack, versionAccepted, versionInUse } from "./packs";
import { applyReceipt, markRecording, type Receipt } from "./receipts";

const BATCH_SIZE = 25;
const REQUEST_TIMEOUT_MS = 120_000; // 25 visits over 2G.

export const sending = signal(false);
export const sendingError = signal<UserError | null>(null);
let requested: { register: Register; stop: AbortSignal } | undefined;

/** Safe to call at any time: during a sync, it queues one more. `stop` aborts it when the app locks. */
export async function sync(register: Register, stop: AbortSignal) {
  requested = { register, stop };
  if (sending.value) return;
  sending.value = true;
  while (requested) {
    const { register, stop } = requested;
    const { programme } = register.settings.value;
    requested = undefined;
    try {
      if (programme?.hub) await new Exchange(register, programme, stop).run();
      sendingError.value = null;
    } catch (error) {
      sendingError.value = stop.aborted ? null : asUserError(error);
    }
  }
  sending.value = false;
}

class Exchange {
  constructor(
    private readonly register: Register,
    private readonly programme: Programme,
    private readonly stop: AbortSignal,
  ) {}

  async run() {
    const { pack_version } = await this.sendSummaries();
    // A pack that fails must not hold the waveforms back.
    const [pack] = await Promise.allSettled([
      pack_version > versionAccepted(this.register) && this.fetchPack(),
    ]);
    for (const recordings of batches(unsentRecordings(this.register), BATCH_SIZE))
      await this.sendRecordings(recordings);
    if (pack.status === "rejected") throw pack.reason;
  }

  private async request(path: string, init: RequestInit = {}, expected: number[] = []): Promise<Response> {
    const response = await fetch(`${this.programme.hub}/api/v1/${path}`, {
      ...init,
      headers: { ...init.headers, Authorization: `Bearer ${this.programme.credential}` },
      signal: AbortSignal.any([this.stop, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]),
      cache: "no-store",
      credentials: "omit",
      redirect: "error",
    }).catch(() => {
      throw new UserError("trouble.no_network");
    });
    if (response.ok || expected.includes(response.status)) return response;
    throw new UserError(response.status === 401 ? "trouble.revoked" : "trouble.hub");
  }

  /** A captive portal answers 200 too, with a page. */
  private async json<T>(path: string, init?: RequestInit): Promise<T> {
    return (await this.request(path, init)).json().catch(() => {
      throw new UserError("trouble.hub");
    });
  }

  /** Always sends at least one message, as a heartbeat. */
  private async sendSummaries(): Promise<Receipt> {
    const { register } = this;
    let tried = "";
    for (let receipt: Receipt | undefined; ; ) {
      const left = unsentRevisions(register);
      const taken = left.splice(0, BATCH_SIZE);
      const pending = [...taken, ...unsentErasures(register)];
      if (receipt && !pending.length) return receipt;
      if (JSON.stringify(pending) === tried) throw new UserError("trouble.hub"); // No progress.
      tried = JSON.stringify(pending);
      const body = JSON.stringify(
        await syncMessage(register, register.settings.value.programme ?? this.programme, taken, left),
      );
      receipt = await this.json<Receipt>("sync", {
        method: "POST",
        body,
        headers: { "Content-Type": "application/json" },
      });
      await applyReceipt(register, this.programme, receipt, { fresh: true });
      await this.compareClocks(receipt);
    }
  }

  private compareClocks({ time }: Receipt) {
    const differs = differsFromClock(time);
    return this.register.change((change) =>
      change.set(
        differs ? { clock_differs_from_hub: true } : { clock_differs_from_hub: false, clock_seen: now() },
      ),
    );
  }

  private async fetchPack() {
    const before = versionInUse(this.register);
    await acceptPack(this.register, this.programme, await this.json("pack"));
    // Once more, so that the dashboard shows the switch.
    if (versionInUse(this.register) !== before) sync(this.register, this.stop);
  }

  /** Records the results in one write, even if the network fails partway. */
  private async sendRecordings(recordings: RecordingName[]) {
    const results = new Map<RecordingName, Delivery | "missing">();
    try {
      for (const name of recordings) results.set(name, await this.sendRecording(name));
    } finally {
      await this.register.change((change) => {
        for (const [name, result] of results) {
          if (result === "missing") forgetRecording(change, name);
          else markRecording(change, name, result);
        }
      });
    }
  }

  private async sendRecording({ visit, sha256 }: RecordingName) {
    const body = await this.register.recording(visit, sha256);
    if (!body) return "missing";
    const path = `visits/${visit}/recordings/${sha256}`;
    const { ok, status } = await this.request(path, { method: "PUT", body }, [404, 413, 422]);
    if (status === 404) return "unsent"; // Its visit was created after the visits were uploaded.
    if (ok && status !== 204) throw new UserError("trouble.hub");
    return ok ? "sent" : "refused";
  }
}
