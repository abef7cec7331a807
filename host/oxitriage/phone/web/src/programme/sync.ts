/** Sync by network: exchange facts, download the newest pack, then upload the recordings. */

import { signal } from "@preact/signals";
import { batches } from "../batches";
import { asUserError, UserError } from "../errors";
import { readChanges } from "../records/reading";
import type { Register } from "../records/register";
import { upToDate } from "../records/released";
import type { Programme } from "../records/settings";
import { amendProgramme } from "./enrolment";
import { type RecordingName, settleRecordings, syncMessage, unsentRecordings } from "./outbox";
import { acceptPack, versionAccepted, versionInUse } from "./packs";
import { applyReceipt, type Receipt } from "./receipts";

const BATCH_SIZE = 25;
const FACTS_PER_MESSAGE = 50; // Some 25 visits.
const REQUEST_TIMEOUT_MS = 300_000; // A page of the hub's facts over 2G.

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
      if (programme && hubOf(programme)) await new Exchange(register, programme, stop).run();
      sendingError.value = null;
    } catch (error) {
      sendingError.value = stop.aborted ? null : asUserError(error);
    }
  }
  sending.value = false;
}

/** A new link may name a new address. */
export const hubOf = ({ joining, hub }: Programme) => joining?.hub ?? hub;

class Exchange {
  constructor(
    private readonly register: Register,
    private programme: Programme,
    private readonly stop: AbortSignal,
  ) {}

  async run() {
    const { pack_version } = await this.exchangeFacts();
    // A pack that fails must not hold the waveforms back.
    const [pack] = await Promise.allSettled([
      pack_version > versionAccepted(this.register) && this.fetchPack(),
    ]);
    for (const recordings of batches(unsentRecordings(this.register), BATCH_SIZE))
      await this.sendRecordings(recordings);
    await readChanges(this.register);
    if (pack.status === "rejected") throw pack.reason;
  }

  private async request(path: string, init: RequestInit = {}, expected: number[] = []): Promise<Response> {
    const response = await fetch(`${hubOf(this.programme)}/api/v1/${path}`, {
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
    if (response.status !== 401) throw new UserError("trouble.hub");
    const { joining } = this.programme;
    const fields: Partial<Programme> = joining
      ? { joining: undefined, link_refused: true }
      : { revoked: true };
    await amendProgramme(this.register, this.programme, fields);
    if (joining) sync(this.register, this.stop); // The phone's own link may still be good.
    throw new UserError("trouble.revoked");
  }

  /** A captive portal answers 200 too, with a page. */
  private async json<T>(path: string, init?: RequestInit): Promise<T> {
    return (await this.request(path, init)).json().catch(() => {
      throw new UserError("trouble.hub");
    });
  }

  /** Always sends at least one message, and goes on until neither side has more. */
  private async exchangeFacts(): Promise<Receipt> {
    const { register } = this;
    let tried = "";
    for (let receipt: Receipt | undefined; ; ) {
      await upToDate(register);
      const programme = register.settings.value.programme ?? this.programme;
      this.programme = programme;
      const message = await syncMessage(register, programme, FACTS_PER_MESSAGE);
      const { facts, erase } = message;
      const pending = [...facts.map(({ id }) => id), ...erase.children, ...erase.visits];
      if (receipt && !pending.length && !programme.more && programme.cursor) return receipt;
      const attempt = JSON.stringify([pending, programme.cursor, programme.credential, programme.epoch]);
      if (attempt === tried) throw new UserError("trouble.hub"); // No progress.
      tried = attempt;
      receipt = await this.json<Receipt>("sync", {
        method: "POST",
        body: JSON.stringify(message),
        headers: { "Content-Type": "application/json" },
      });
      await applyReceipt(register, receipt, {
        programme,
        records: facts.map(({ child }) => child),
        hadLink: true,
        fresh: true,
      });
    }
  }

  private async fetchPack() {
    const before = versionInUse(this.register);
    await acceptPack(this.register, this.programme, await this.json("pack"));
    // Once more, so that the dashboard shows the switch.
    if (versionInUse(this.register) !== before) sync(this.register, this.stop);
  }

  /** Records the results in one write, even if the network fails partway. */
  private async sendRecordings(recordings: RecordingName[]) {
    const answers: [RecordingName, "sent" | "refused"][] = [];
    try {
      for (const name of recordings) {
        const answer = await this.sendRecording(name);
        if (answer !== "unsent") answers.push([name, answer]);
      }
    } finally {
      await this.register.change((change) => settleRecordings(change, answers));
    }
  }

  private async sendRecording({ visit, sha256 }: RecordingName) {
    const body = await this.register.recording(visit, sha256);
    if (!body) return "sent";
    const path = `visits/${visit}/recordings/${sha256}`;
    const { ok, status } = await this.request(path, { method: "PUT", body }, [404, 413, 422]);
    if (status === 404) return "unsent"; // Its visit was created after the visits were uploaded.
    if (ok && status !== 204) throw new UserError("trouble.hub");
    return ok ? "sent" : "refused";
  }
}
