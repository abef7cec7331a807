/** Ages before Python has started. The rules and their numbers are those of oxitriage_models/ages.py. */

export type AgeUnit = "day" | "week" | "month" | "year";
export const AGE_UNITS = Object.keys(SHIPPED.days_in) as AgeUnit[];

export const wholeDays = (count: number, unit: AgeUnit) => Math.ceil(count * (SHIPPED.days_in[unit] ?? NaN));

export function shownAge(days: number): { count: number; unit: string } {
  const [, count, unit] = SHIPPED.shown_ages.findLast(([firstDay]) => firstDay <= days) ?? [0, days, "day"];
  return { count, unit };
}
