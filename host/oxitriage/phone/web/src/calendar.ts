/**
 * Days are local, as in 2027-01-02. Times carry the phone's UTC offset, so their first ten characters are the
 * day.
 */

export const DAY_MS = 86_400_000;

export function localTime(ms: number): string {
  const moment = new Date(ms);
  const offset = -moment.getTimezoneOffset();
  const local = new Date(moment.getTime() + offset * 60_000).toISOString().slice(0, -1);
  const zone = new Date(Math.abs(offset) * 60_000).toISOString().slice(11, 16);
  return `${local}${offset < 0 ? "-" : "+"}${zone}`;
}

export const now = () => localTime(Date.now());
export const dayOf = (time: string) => time.slice(0, 10);
export const today = () => dayOf(now());
export const daysBetween = (from: string, to: string) => (Date.parse(to) - Date.parse(from)) / DAY_MS;
export const daysAfter = (day: string, days: number) =>
  dayOf(new Date(Date.parse(day) + days * DAY_MS).toISOString());

export const pause = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));
