import { latinDigits } from "../digits";

const MIN_DIGITS = 7;
const MAX_DIGITS = 15; // ITU-T E.164.

const countDigits = (text: string) => text.replace(/\D/g, "").length;

/** The numbers in a telephone field, ready to dial. Families often give two. */
export function telephonesIn(field = ""): string[] {
  const text = latinDigits(field);
  const total = countDigits(text);
  if (total < 2 * MIN_DIGITS) return total ? [text.replace(/[^\d+]/g, "")] : [];
  const cuts = Array.from(text.matchAll(/(?<=\d)\D+(?=\d)/g), ({ 0: gap, index }) => {
    const [before, after] = [text.slice(0, index), text.slice(index)];
    const isMarked = /[^\s().-]/.test(gap);
    const isBetweenWholeNumbers = /\d{7}$/.test(before) && /^\D+\d{7}/.test(after);
    const imbalance = Math.abs(countDigits(before) - countDigits(after));
    // Failing a clear separator, cut near the middle, and if possible before a trunk prefix.
    const cost = isMarked || isBetweenWholeNumbers ? -1 : imbalance + (/^\D+0/.test(after) ? 0 : 4);
    return { before, after, cost, isPossible: imbalance <= total - 2 * MIN_DIGITS };
  });
  const [best] = cuts.filter(({ isPossible }) => isPossible).sort((a, b) => a.cost - b.cost);
  if (!best || (best.cost >= 0 && total <= MAX_DIGITS)) return [text.replace(/[^\d+]/g, "")];
  return [best.before, best.after].flatMap(telephonesIn);
}
