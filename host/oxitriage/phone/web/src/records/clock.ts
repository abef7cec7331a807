/** A wrong clock gives a wrong age, and so a wrong limit for breathing. Battery and SIM swaps reset clocks. */

import { DAY_MS, dayOf, daysBetween, now, today } from "../calendar";
import type { Register } from "./register";
import type { Settings } from "./settings";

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

/** Whether they differ by over a day. A wrong time zone is common, and changes no child's age. */
export const differsFromClock = (time: string) => Math.abs(Date.parse(time) - Date.now()) > DAY_MS;

export const trustClock = (register: Register) =>
  register.change((change) => change.set({ clock_seen: now(), clock_differs_from_hub: false }));

export async function noteTime(register: Register) {
  if (!clockDoubt(register.settings.value)) await trustClock(register);
}
