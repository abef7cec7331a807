/** Fuzzy search for children. Names are spelt by ear, so near matches count. */

import { latinDigits } from "../digits";
import type { Card } from "./card";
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

const wordsOf = (text = "") =>
  latinDigits(text)
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]|[\u200c\u200d]/g, "")
    .replace(/[\u0980-\u09ff]/g, (letter) => SOUNDS_ALIKE[letter] ?? letter)
    .replace(/(\p{L})\1+/gu, "$1")
    .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];

const digitsOf = (text = "") => latinDigits(text).replace(/\D/g, "");

/** A child's details, with each word as a `Word`. */
interface Entry<Word> {
  name: Word[];
  others: Word[];
  telephone: string;
}

const entries = new WeakMap<Child, Entry<string>>();

function entryOf(child: Child): Entry<string> {
  const entry = entries.get(child) ?? {
    name: wordsOf(child.name),
    others: wordsOf(`${child.caregiver ?? ""} ${child.village ?? ""}`),
    telephone: digitsOf(child.telephone),
  };
  entries.set(child, entry);
  return entry;
}

/** Words are interned as numbers, so that a name that many children share is compared once. */
interface SearchIndex {
  words: string[];
  listed: (Entry<number> & { card: Card })[];
}

const indexes = new WeakMap<Card[], SearchIndex>();

function indexOf(cards: Card[]): SearchIndex {
  const cached = indexes.get(cards);
  if (cached) return cached;
  const numbers = new Map<string, number>();
  const numbered = (word: string) => numbers.get(word) ?? numbers.set(word, numbers.size).size - 1;
  const listed = children(cards).map((card) => {
    const { name, others, telephone } = entryOf(card.child);
    return { card, name: name.map(numbered), others: others.map(numbered), telephone };
  });
  const index = { words: [...numbers.keys()], listed };
  indexes.set(cards, index);
  return index;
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

/** Scores the best match for the typed word among some words; 0 for none. Longer words allow more edits. */
function matcher(typed: string, { words }: SearchIndex): (wordIds: number[]) => number {
  const edits = typed.length < 4 ? 0 : typed.length < 7 ? 1 : 2;
  const points = words.map((word) => {
    if (word.startsWith(typed)) return word === typed ? SAME : START;
    return isWithinEditDistance(typed, word, edits) ? NEAR : 0;
  });
  return (wordIds) => wordIds.reduce((best, word) => Math.max(best, points[word] ?? 0), 0);
}

/** Each child's latest visit, from cards with the newest first. */
function children(cards: Card[]): Card[] {
  const seen = new Set<string>();
  return cards.filter(({ child }) => !seen.has(child.id) && seen.add(child.id));
}

function ranked({ listed }: SearchIndex, score: (entry: Entry<number>) => number): Card[] {
  const found = [];
  for (const entry of listed) {
    const points = score(entry);
    if (points > 0) found.push({ card: entry.card, points });
  }
  return found.sort((a, b) => b.points - a.points).map(({ card }) => card);
}

/** Every word typed must match the child's name, caregiver, village or telephone. The name counts double. */
export function search(cards: Card[], query: string): Card[] {
  const typed = wordsOf(query).slice(0, MAX_WORDS);
  if (!typed.length) return children(cards);
  const index = indexOf(cards);
  const tests = typed.map((word) => ({ word, match: matcher(word, index) }));
  return ranked(index, ({ name, others, telephone }) =>
    tests.reduce(
      (points, { word, match }) =>
        points && points * (2 * match(name) || match(others) || Number(telephone.includes(word))),
      1,
    ),
  );
}

/**
 * Possible duplicates of this child: every word of the shorter name nearly matches, or the telephone does.
 */
export function nearMatches(cards: Card[], child: Child): Card[] {
  const [wanted, index] = [entryOf(child), indexOf(cards)];
  const matches = wanted.name
    .slice(0, MAX_WORDS)
    .filter((word) => word.length > 1)
    .map((word) => matcher(word, index));
  const suffix = wanted.telephone.slice(-SUFFIX_DIGITS);
  return ranked(index, ({ name, others, telephone }) => {
    const points = matches.map((match) => match(name)).filter(Boolean);
    const isNamed = points.length >= Math.min(matches.length, name.length);
    const byName = isNamed ? points.reduce((sum, value) => sum + value, 0) : 0;
    const byOthers =
      byName && others.filter((word) => wanted.others.includes(index.words[word] ?? "")).length;
    return byName + byOthers + (suffix.length === SUFFIX_DIGITS && telephone.endsWith(suffix) ? SAME : 0);
  }).filter((card) => card.child.id !== child.id);
}
