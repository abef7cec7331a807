/**
 * Localisation. All text comes from the message files or, for clinical wording, from the programme's pack.
 */

import { signal } from "@preact/signals";
import { shownAge } from "./ages";
import { dayOf, now } from "./calendar";
import { bengaliDigits } from "./digits";
import type { Form, Message } from "./engine/types";

export type Key = keyof typeof import("../messages/app.en.json");
export type Values = Record<string, string | number>;
export const LANGUAGES = { en: "English", fr: "Français", bn: "বাংলা" };
export type Language = keyof typeof LANGUAGES;

type Wording = Record<string, string>;
const messages = signal({ language: "en" as Language, app: {} as Wording, clinical: {} as Wording });
/** The wording of the pack in use and, for old visits, that of packs before it. */
export const packWording = signal<{ current: Form["wording"]; earlier: Form["wording"] }>({
  current: {},
  earlier: {},
});

export const language = () => messages.value.language;

export function preferredLanguage(): Language {
  const preferences = [
    localStorage.getItem("language"),
    ...navigator.languages.map((tag) => tag.slice(0, 2)),
  ];
  return (
    preferences.find(
      (preference): preference is Language => preference !== null && preference in LANGUAGES,
    ) ?? "en"
  );
}

export async function loadLanguage(language: Language) {
  messages.value = { language, ...(await (await fetch(`messages/${language}.json`)).json()) };
  document.documentElement.lang = language;
}

const interpolate = (text: string, value: (name: string) => string | undefined) =>
  text.replace(/\{(\w+)\}/g, (whole, name) => value(name) ?? whole);

/** In the digits of her language: among Bengali words a Latin 8 would be read as ৪, which is 4. */
export function localNumber(value: string | number): string {
  if (language() === "bn") return bengaliDigits(String(value));
  return language() === "fr" ? String(value).replace(/^(-?\d+)\.(\d+)$/, "$1,$2") : String(value);
}

export const t = (key: Key, values: Values = {}) =>
  interpolate(messages.value.app[key] ?? key, (name) => {
    const value = values[name];
    return typeof value === "number" ? localNumber(value) : value;
  });

/** For a key that comes from the engine, which may know of more cases than the message files do. */
export const tOr = (key: string, otherwise: Key) => messages.value.app[key] ?? t(otherwise);

export function clinical(key: string): string {
  const { current, earlier } = packWording.value;
  const from = (wording: Form["wording"]) => wording[language()]?.[key] ?? wording.en?.[key];
  return from(current) ?? messages.value.clinical[key] ?? from(earlier) ?? key;
}

export function translate({ key, values }: Message): string {
  const text = clinical(key);
  // A pack's own sentence may be in English alone, and among English words ৪ would be read as 8.
  const written = language() === "bn" && !/\p{Script=Bengali}/u.test(text) ? String : localNumber;
  return interpolate(text, (name) => {
    const value = values[name];
    return Array.isArray(value)
      ? value.map(translate).join(clinical("list.separator"))
      : value && written(value);
  });
}

export const capitalise = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

const locale = () => (language() === "en" ? "en-GB" : language());

/** The month is a word, so that no date can be read two ways. */
export const showDay = (time: string, dateStyle: "medium" | "full" = "medium") =>
  new Date(dayOf(time)).toLocaleDateString(locale(), { dateStyle, timeZone: "UTC" });

export const showTime = (time: string, dateStyle?: "full") =>
  `${showDay(time, dateStyle)}, ${localNumber(time.slice(11, 16))}`;

/** With the day of the week, which she knows better than the date. */
export const showClock = () => showTime(now(), "full");

export function showAge(days: number): string {
  const { count, unit } = shownAge(days);
  return count.toLocaleString(locale(), { style: "unit", unit, unitDisplay: "long" });
}
