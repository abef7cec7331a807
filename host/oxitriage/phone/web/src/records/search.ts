/** Fuzzy search for children. Names are spelt by ear, so near matches count. */

import { latinDigits } from "../digits";
import { telephonesIn } from "./telephones";
import type { Child } from "./visit";

const MAX_WORDS = 6;
/** The end of a telephone number, which is the same with or without the country's prefix. */
const SUFFIX_DIGITS = 8;

/** Bengali letters that sound alike, each with the one that stands for it. */
const SOUNDS_ALIKE: Record<string, string> = {
  "ী": "ি",
  "ূ": "ু",
  ঈ: "ই",
  ঊ: "উ",
  ণ: "ন",
  শ: "স",
  ষ: "স",
  য: "জ",
};

const wordsOf = (text: string): string[] =>
  latinDigits(text)
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]|[\u200c\u200d]/g, "")
    .replace(/[\u0980-\u09ff]/g, (letter) => SOUNDS_ALIKE[letter] ?? letter)
    .replaceAll("ph", "f")
    .replace(/(\p{L})\1+/gu, "$1")
    .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];

/** A card, or an unfinished visit. */
interface Listed {
  child: Child;
}

/** "Abdur Rahman" is also written "Abdurrahman". */
const joined = (first: string, second: string) =>
  first + (first.at(-1) === second[0] ? second.slice(1) : second);

/** A child's details, with each word as its place in the vocabulary. */
interface Entry {
  name: number[];
  others: number[];
  child: Child;
  /** Filled in by `telephonesOf`, since most searches are by name. */
  telephones?: string[];
}

function telephonesOf(entry: Entry): string[] {
  entry.telephones ??= telephonesIn(entry.child.telephone);
  return entry.telephones;
}

/** Words are interned as numbers, so that a name that many children share is normalised and compared once. */
class Vocabulary {
  readonly words: string[] = [];
  private readonly numbers = new Map<string, number>();
  private readonly written = new Map<string, number[]>();
  private readonly entries = new WeakMap<Child, Entry>();

  entryOf(child: Child): Entry {
    let entry = this.entries.get(child);
    if (!entry) {
      entry = {
        name: this.numbered(child.name),
        others: this.numbered(`${child.caregiver ?? ""} ${child.village ?? ""}`),
        child,
      };
      this.entries.set(child, entry);
    }
    return entry;
  }

  private numbered(text: string): number[] {
    const numbers: number[] = [];
    for (const written of text.split(" ")) {
      const known = this.written.get(written) ?? wordsOf(written).map((word) => this.numberOf(word));
      this.written.set(written, known);
      numbers.push(...known);
    }
    return numbers;
  }

  private numberOf(word: string): number {
    if (!this.numbers.has(word)) this.numbers.set(word, this.words.push(word) - 1);
    return this.numbers.get(word) as number;
  }
}

/** Whether the edit distance is at most `edits`: insertions, deletions, substitutions and adjacent swaps. */
function isWithinEditDistance(a: string, b: string, edits: number): boolean {
  if (a === b) return true;
  if (edits === 0 || Math.abs(a.length - b.length) > edits) return false;
  let at = 0;
  while (a[at] === b[at]) at++;
  const rest = (skip: number, otherSkip: number) =>
    isWithinEditDistance(a.slice(at + skip), b.slice(at + otherSkip), edits - 1);
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at];
  return rest(1, 1) || rest(1, 0) || rest(0, 1) || (swapped && rest(2, 2));
}

const [SAME, START, NEAR] = [3, 2, 1];

/** Longer words allow more edits. */
function pointsFor(typed: string, word: string): number {
  if (word.startsWith(typed)) return word === typed ? SAME : START;
  return isWithinEditDistance(typed, word, typed.length < 4 ? 0 : typed.length < 7 ? 1 : 2) ? NEAR : 0;
}

const endsAlike = (one: string, other: string) =>
  one.length >= SUFFIX_DIGITS && other.endsWith(one.slice(-SUFFIX_DIGITS));

/** The words of one session's children. It goes with the register when the app locks. */
export class ChildSearch {
  private readonly vocabulary = new Vocabulary();

  /** Scores the best match for the typed word among some words, or two of them run together; 0 for none. */
  private matcher(typed: string): (wordIds: number[]) => number {
    const { words } = this.vocabulary;
    const points: number[] = [];
    return (wordIds) => {
      let [best, previous] = [0, ""];
      for (const id of wordIds) {
        const word = words[id] as string;
        points[id] ??= pointsFor(typed, word);
        const runsOn = previous && typed.length > previous.length + 1 && typed[0] === previous[0];
        best = Math.max(best, points[id], runsOn ? pointsFor(typed, joined(previous, word)) : 0);
        previous = word;
      }
      return best;
    };
  }

  /** Matches the name if two of the typed words, run together, are one of its words. */
  private joinedMatcher(typed: string[]): (wordIds: number[]) => number {
    const matches = typed.slice(1).map((word, at) => this.matcher(joined(typed[at] as string, word)));
    const others = typed.map((word) => this.matcher(word));
    return (name) =>
      matches.reduce((best, match, at) => {
        const points = match(name);
        const isRestFound =
          points && others.every((other, place) => place === at || place === at + 1 || other(name));
        return isRestFound ? Math.max(best, points) : best;
      }, 0);
  }

  private ranked<T extends Listed>(all: T[], score: (entry: Entry) => number): T[] {
    const found = [];
    for (const listed of all) {
      const points = score(this.vocabulary.entryOf(listed.child));
      if (points > 0) found.push({ listed, points });
    }
    return found.sort((a, b) => b.points - a.points).map(({ listed }) => listed);
  }

  /** Every word typed must match the child's name, caregiver, village or telephone. The name counts double. */
  find<T extends Listed>(all: T[], query: string): T[] {
    const words = wordsOf(query);
    if (!words.length) return all;
    const isNumber = (word: string) => /^\d+$/.test(word);
    const digits = words.filter(isNumber).join("");
    const typed = words.filter((word) => !isNumber(word)).slice(0, MAX_WORDS);
    const [matches, matchJoined] = [typed.map((word) => this.matcher(word)), this.joinedMatcher(typed)];
    const matchDigits = this.matcher(digits);
    // A national number's leading zero is dropped after a country's code.
    const significant = digits.replace(/^0+(?=\d{4})/, "");
    const hasDigits = (entry: Entry) =>
      telephonesOf(entry).some((number) => number.includes(significant) || endsAlike(digits, number)) ||
      matchDigits(entry.name) > NEAR ||
      matchDigits(entry.others) > NEAR;
    return this.ranked(all, (entry) => {
      if (digits && !hasDigits(entry)) return 0;
      const { name, others } = entry;
      const points = matches.reduce(
        (product, match) => product && product * (2 * match(name) || match(others)),
        1,
      );
      return points || matchJoined(name);
    });
  }

  /**
   * Possible duplicates of this child: every word of the shorter name nearly matches, or a telephone does.
   */
  nearMatches<T extends Listed>(all: T[], child: Child): T[] {
    const typed = wordsOf(child.name)
      .slice(0, MAX_WORDS)
      .filter((word) => word.length > 1);
    const [matches, matchJoined] = [typed.map((word) => this.matcher(word)), this.joinedMatcher(typed)];
    const wanted = this.vocabulary.entryOf(child);
    if (!typed.length && !telephonesOf(wanted).length) return [];
    return this.ranked(all, (entry) => {
      const { name, others } = entry;
      const points = matches.map((match) => match(name)).filter(Boolean);
      const isNamed = points.length >= Math.min(matches.length, name.length);
      const byName = (isNamed && points.reduce((sum, value) => sum + value, 0)) || matchJoined(name);
      const byOthers = byName && others.filter((word) => wanted.others.includes(word)).length;
      const isSameNumber = telephonesOf(wanted).some((one) =>
        telephonesOf(entry).some((other) => endsAlike(one, other)),
      );
      return byName + byOthers + (isSameNumber ? SAME : 0);
    }).filter((listed) => listed.child.id !== child.id);
  }
}
