/** A wrong clock gives a wrong age, and so a wrong limit for breathing. Battery and SIM swaps reset clocks. */

import { DAY_MS, dayOf, daysBetween, localTime, now, today } from "../calendar";
import { state } from "./edits";
import type { Change, Register } from "./register";
import { isClockSetBack, type Settings } from "./settings";

const BACKWARD_TOLERANCE_MS = 3_600_000;

/** The worker can dismiss any of these except "impossible", by confirming the time. */
export type Doubt = "impossible" | "back" | "ahead" | "hub";

export function clockDoubt({ clock_seen, clock_differs_from_hub }: Settings): Doubt | undefined {
  if (Date.now() < Date.parse(SHIPPED.built_at) - DAY_MS) return "impossible";
  if (clock_differs_from_hub) return "hub";
  if (Date.now() < Date.parse(clock_seen) - BACKWARD_TOLERANCE_MS) return "back";
  // No clock runs while the page is closed, so only the worker can tell days off from a clock jump.
  if (daysBetween(dayOf(clock_seen), today()) > 1) return "ahead";
}

/** The error that the hub last measured, unless the clock has since jumped far enough to have been set. */
export function clockErrorMs({ clock_error }: Settings): number | undefined {
  if (!clock_error) return undefined;
  const since_ms = Date.now() - Date.parse(clock_error.at);
  const holds = since_ms >= 0 && (clock_error.ms > 0 || since_ms < -clock_error.ms - BACKWARD_TOLERANCE_MS);
  return holds ? clock_error.ms : undefined;
}

/** The best estimate of today's date, against which tasks fall due. */
export function trueToday(settings: Settings): string {
  const error_ms = clockErrorMs(settings);
  if (error_ms !== undefined) return dayOf(localTime(Date.now() - error_ms));
  return isClockSetBack(settings) ? dayOf(settings.clock_seen) : today();
}

/** Under a day is no error: a wrong time zone is common, and changes no child's age. */
export async function compareClocks(change: Change, hubTime: string) {
  const ms = Date.now() - Date.parse(hubTime);
  if (Math.abs(ms) > DAY_MS) change.set({ clock_differs_from_hub: true, clock_error: { ms, at: now() } });
  else {
    await trust(change);
    change.set({ clock_error: undefined });
  }
}

/**
 * Gives each fact that was made while the clock was set back the latest time at which it can have been made:
 * now, less the time that the wrong clock was seen to run on after it.
 */
async function placeFacts(change: Change) {
  const { unplaced = [], wrong_clock_seen = "", clock_seen } = change.settings;
  for (const { id, child, visit, at } of unplaced) {
    const ran_ms = Math.max(0, Date.parse(wrong_clock_seen) - Date.parse(at));
    const latest_ms = Math.max(Date.now() - ran_ms, Date.parse(clock_seen));
    if (latest_ms - Date.parse(at) < DAY_MS || change.settings.erased[child]) continue;
    await state(change, {
      kind: "clock",
      child,
      visit,
      facts: [id],
      error_s: null,
      at: localTime(latest_ms),
    });
  }
}

async function trust(change: Change) {
  // If she confirms a clock that has gone back, it was the earlier one that was wrong.
  if (!isClockSetBack(change.settings)) await placeFacts(change);
  change.set({ clock_seen: now(), clock_differs_from_hub: false });
  change.set({ unplaced: undefined, wrong_clock_seen: undefined });
}

export const trustClock = (register: Register) => register.change(trust);

export const noteTime = (register: Register) =>
  register.change(async (change) => {
    if (isClockSetBack(change.settings)) change.set({ wrong_clock_seen: now() });
    else if (!clockDoubt(change.settings)) await trust(change);
  });
