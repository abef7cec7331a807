/** The visit on the screen: it saves each change, and asks Python for the decision so far. */

import { computed, signal } from "@preact/signals";
import { type Bytes, base64, sha256 } from "../bytes";
import { dayOf, daysAfter, now } from "../calendar";
import { call, decide } from "../engine/engine";
import type { Verdict } from "../engine/types";
import { asUserError, UserError } from "../errors";
import type { Link } from "../probe/link";
import { Measurement } from "../probe/measurement";
import { lastSeen } from "../records/card";
import { saveVisit } from "../records/edits";
import { names, type Register } from "../records/register";
import type { Writes } from "../storage/vault";
import { type Draft, dangerSignReferral, findingsKey, withAttempt, withSpo2Failed } from "./draft";
import { carryKey, withEarlierVisits } from "./earlier";

const RETRY_MS = 3000;
/** Debounce typing: on the way to 35.8 she types 35, which must not flash a referral. */
const TYPING_MS = 800;
/** More than the viral diarrhoea model looks back. */
const RECENT_DAYS = 60;

export class OpenVisit {
  readonly draft;
  readonly measurement = signal<Measurement | null>(null);
  /** The error that keeps the latest answers in memory only. */
  readonly saveError = signal<UserError | null>(null);
  readonly decisionError = signal<UserError | null>(null);
  private readonly decided = signal<{ question: string; verdict: Verdict } | null>(null);
  /** The latest, which may be a moment behind the answers. */
  readonly lastVerdict = computed(() => this.decided.value?.verdict);
  /** Python has answered before, but not yet for the current answers. */
  readonly isBehind = computed((): boolean => {
    const decided = this.decided.value;
    return (
      decided !== null && decided.question !== findingsKey(this.draft.value) && !this.decisionError.value
    );
  });
  /**
   * The verdict for exactly the current answers. With a danger sign there is one even if Python never starts.
   */
  readonly verdict = computed((): Verdict | undefined => {
    const draft = this.draft.value;
    const current =
      this.decided.value?.question === findingsKey(draft) ? this.decided.value.verdict : undefined;
    // A correction that changes no finding keeps the decision as it was given, whatever today's pack says.
    if (draft.corrects?.findings === findingsKey(draft)) {
      const { decision, shown } = draft.corrects;
      return { asked: [], ...current, decision, shown, answers: draft.answers };
    }
    if (current) return current;
    const decision = dangerSignReferral(draft, this.register.form.value);
    return decision && { decision, answers: draft.answers, asked: [], shown: {} };
  });

  private readonly files: Writes = new Map();
  private closed = false;
  private isUntouched: boolean;
  private saveTimer?: number;
  private decideTimer?: number;

  constructor(
    public register: Register,
    draft: Draft,
  ) {
    this.draft = signal(draft);
    this.isUntouched = !register.drafts.value.has(draft.id);
    this.decide();
    this.recoverMeasurement();
    this.carryOver();
  }

  question = (name: string) => this.register.form.value.questions.find((question) => question.name === name);

  /** Reads the earlier visits once for each child that this visit is given to. A correction keeps its answers. */
  private async carryOver() {
    const draft = this.draft.value;
    if (draft.correction || draft.ui?.carried_for === carryKey(draft)) return;
    // If they cannot be read, the questions that they would have answered stay open.
    const visits = await this.register.visitsOf(draft.child.id).catch(() => []);
    if (this.closed || carryKey(draft) !== carryKey(this.draft.value)) return;
    const { isUntouched } = this;
    this.update((latest) => withEarlierVisits(latest, visits), { typing: visits.length === 0 });
    this.isUntouched = isUntouched;
  }

  update(edit: (draft: Draft) => Draft, { typing = false } = {}) {
    this.draft.value = withSpo2Failed(edit(this.draft.value));
    this.isUntouched = false;
    this.save();
    clearTimeout(this.decideTimer);
    if (typing) this.decideTimer = setTimeout(() => this.decide(), TYPING_MS);
    else this.decide();
    this.carryOver();
  }

  set = (fields: Partial<Draft>) => this.update((draft) => ({ ...draft, ...fields }));

  /** Retries while storage is full, and reports that in `saveError`. */
  async save() {
    clearTimeout(this.saveTimer);
    try {
      const stored = await this.register.change((change) => {
        if (this.closed) return [];
        if (this.register.settings.value.erased[this.draft.value.child.id]) return [];
        if (this.register.drafts.value.get(this.draft.value.id) !== this.draft.value) {
          change.drafts.set(this.draft.value.id, this.draft.value);
        }
        for (const [name, bytes] of this.files) change.files.set(name, bytes);
        return [...this.files];
      });
      for (const [name, bytes] of stored) if (this.files.get(name) === bytes) this.files.delete(name);
      this.saveError.value = null;
    } catch (error) {
      this.saveError.value = asUserError(error);
      if (this.saveError.value.key !== "trouble.other_tab")
        this.saveTimer = setTimeout(() => this.save(), RETRY_MS);
    }
  }

  async decide() {
    const draft = this.draft.value;
    const key = findingsKey(draft);
    if (this.decided.value?.question === key) return;
    const { answers, confirmed, raised_to = null } = draft;
    const on = draft.clock_doubtful ? null : dayOf(draft.started_at);
    try {
      this.decisionError.value = null;
      const input = { answers, confirmed, raised_to, on, recent: on ? this.recentPatients(on) : [] };
      const verdict = await decide(this.register.pack.value?.text ?? null, input);
      if (key === findingsKey(this.draft.value)) this.decided.value = { question: key, verdict };
    } catch {
      this.decisionError.value = new UserError("trouble.engine");
    }
  }

  private recentPatients(on: string): [string, number][] {
    const from = daysAfter(on, -RECENT_DAYS);
    const recent: [string, number][] = [];
    for (const card of this.register.newestFirst.value) {
      if (lastSeen(card) < from) break;
      for (const { id, started_at, patient_probability: probability } of card.visits) {
        if (probability !== undefined && started_at >= from && id !== this.draft.value.id)
          recent.push([dayOf(started_at), probability]);
      }
    }
    return recent;
  }

  measure(link: Link) {
    if (this.measurement.value?.isRunning) return;
    const partial = names.partial(this.draft.value.id);
    this.measurement.value = new Measurement(link, {
      onProbeStatus: (probe) =>
        this.register
          .change((change) => change.set({ probe: { ...probe, seen_at: now() } }))
          .catch(() => {
            // The probe's status is not essential, and is saved again next time.
          }),
      onProgress: (recording) => {
        this.files.set(partial, recording);
        this.save();
      },
      onEnd: (recording) => this.addAttempt(recording),
    });
  }

  /** The partial recording of a measurement that was running when the app was killed counts as an attempt. */
  private async recoverMeasurement() {
    const recording = await this.register.vault.read(names.partial(this.draft.value.id));
    if (recording)
      await this.addAttempt(recording).catch(() => {
        // The partial recording stays stored, and is retried when the visit is next opened.
      });
  }

  private async addAttempt(recording: Bytes) {
    const { oximetry, done } = await call("measuring.result", { recording: base64(recording) });
    const hash = await sha256(recording);
    const { id } = this.draft.value;
    this.files.set(names.recording(id, hash), recording).set(names.partial(id), null);
    this.update((draft) => withAttempt(draft, { ...oximetry, recording: hash }, done));
  }

  /**
   * Stops measuring and saves the draft for later. A visit that was opened but never touched is discarded.
   */
  async suspend() {
    if (this.isUntouched)
      return this.discard().catch(() => {
        // The draft stays, and is listed as unfinished.
      });
    await this.measurement.value?.stop();
    await this.save();
  }

  async discard() {
    await this.measurement.value?.stop();
    await this.close(() => this.register.change((change) => change.dropDraft(this.draft.value.id)));
  }

  /** Stores the verdict that she is looking at. */
  finish({ decision, answers, shown }: Verdict) {
    const { step, estimate, typed, practice, ui, consent, corrects, unmatched, id, child, ...findings } =
      this.draft.value;
    return this.close(() =>
      this.register.change(async (change) => {
        if (change.settings.erased[child.id]) throw new UserError("trouble.gone");
        const before = this.register.visitCard(id) && (await this.register.visit(id));
        for (const [name, bytes] of this.files) change.files.set(name, bytes);
        change.drafts.set(id, null);
        const record = {
          ...findings,
          ...{ answers, decision, shown, consent: consent ?? false },
          consent_unasked: consent === undefined || undefined,
          finished_at: before?.finished_at ?? now(),
          simulated: findings.oximetry.some(({ device }) => device.simulated),
          app_version: SHIPPED.app_version,
        };
        await saveVisit(change, { id, child, record }, before && { of: before, child: corrects?.child });
      }),
    );
  }

  /** Marks the visit closed first, so that no pending save can recreate the draft. */
  private async close(store: () => Promise<void>) {
    if (this.closed) return;
    this.closed = true;
    try {
      await store();
      this.saveError.value = null;
    } catch (error) {
      this.closed = false;
      this.save();
      throw error;
    }
  }
}
