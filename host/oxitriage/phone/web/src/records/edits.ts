/** Everything that the worker can say about a child. Each edit only adds facts, and none needs Python. */

import { now, today } from "../calendar";
import { UserError } from "../errors";
import { visitCardOf } from "./card";
import {
  type CallResult,
  changedDetails,
  type Fact,
  type LabResults,
  type LabTest,
  type News,
  recordsNamed,
  type Statement,
  type VisitFact,
} from "./facts";
import { factsIn, recordingKey } from "./histories";
import type { Change, Register } from "./register";
import { isClockSetBack } from "./settings";
import type { Child, Visit, VisitRecord } from "./visit";

/** Adds the worker's facts. Each sorts after all that she could have seen, however wrong her clock is. */
export async function state(change: Change, ...statements: Statement[]): Promise<Fact[]> {
  const { settings, histories } = change;
  const seen = factsIn(await histories.group(statements.flatMap(recordsNamed)));
  const first = seen.reduce((order, fact) => Math.max(order, fact.order + 1), Date.now());
  const author = { role: "worker" as const, name: settings.programme?.worker ?? "" };
  const at = now();
  const facts = statements.map((said, index) => ({
    ...{ id: crypto.randomUUID(), author, at, order: first + index },
    ...said,
  }));
  if (isClockSetBack(settings)) {
    const unplaced = facts.map(({ id, child, visit }) => ({ id, child, visit, at }));
    change.set({ unplaced: [...(settings.unplaced ?? []), ...unplaced], wrong_clock_seen: at });
  }
  return histories.add(facts, "unsent");
}

/** What is said of a visit goes under the visit's own record, so that a split parts the records cleanly. */
function filed(register: Register, said: Statement): Statement {
  const record = said.kind !== "details" && register.visitCard(said.visit ?? "")?.filed_under;
  return record ? { ...said, child: record } : said;
}

function say(register: Register, ...statements: Statement[]) {
  return register.change(async (change) => {
    if (statements.some(({ child }) => change.settings.erased[child])) throw new UserError("trouble.gone");
    await state(change, ...statements.map((said) => filed(register, said)));
  });
}

function detailsFact(child: Child, before?: Child): Statement[] {
  const details = changedDetails(child, before);
  return Object.keys(details).length ? [{ kind: "details", child: child.id, details }] : [];
}

/** All the details, so that a visit with consent never relies on one without. */
function detailsAt(visit: string, child: Child, before?: Child): Statement {
  const changed = changedDetails(child, before);
  const details = { ...changed, ...changedDetails(child) };
  const repeated = Object.keys(details).filter((name) => !(name in changed));
  return { kind: "details", child: child.id, visit, details, repeated: before && repeated };
}

/** The stored part of a visit. */
const recordOf = ({ id, child, fact, saved_at, ...record }: Visit): VisitRecord => record;

interface Correction {
  /** The version that it replaces. */
  of: Visit;
  /** The details as they were when she began it. */
  child?: Child;
}

/** Saves a finished visit, or a correction, and shows it on the child's card until Python has read it. */
export async function saveVisit(
  change: Change,
  { id, child, record }: { id: string; child: Child; record: VisitRecord },
  correction?: Correction,
) {
  // The visit may have been moved to another child since its correction was begun.
  const [owner, card] = [
    correction?.of.child.id ?? child.id,
    change.card(correction?.of.child.id ?? child.id),
  ];
  const details = correction
    ? detailsFact(child, correction.child ?? correction.of.child)
    : [detailsAt(id, child, card?.child)];
  const replaces = correction && [correction.of.fact];
  const facts = await state(change, ...details, { kind: "visit", child: owner, visit: id, record, replaces });
  const { pending } = await change.histories.edit(owner);
  for (const { recording } of record.oximetry.slice(correction?.of.oximetry.length)) {
    pending[recordingKey(id, recording)] = "unsent";
  }
  const [added, visits] = [visitCardOf(facts.at(-1) as VisitFact), card?.visits ?? []];
  change.cards.set(owner, {
    ...card,
    child: owner === child.id || !card ? child : card.child,
    visits: correction ? visits.map((visit) => (visit.id === id ? added : visit)) : [...visits, added],
  });
}

export const saveDetails = (register: Register, child: Child, before: Child) =>
  say(register, ...detailsFact(child, before));

/** Where the two records differ, the details of the one that lives on stand. */
export const merge = (register: Register, record: string, into: Child) =>
  say(register, { kind: "merge", child: record, into: into.id }, ...detailsFact(into));

/** Adds what an emergency left out. The decision stays as it was given. `child` may be a known child. */
export function registerAfterwards(
  register: Register,
  visit: Visit,
  child: Child,
  { consent, answers }: Pick<VisitRecord, "consent" | "answers">,
) {
  const record = { ...recordOf(visit), consent, consent_unasked: undefined, answers };
  return say(
    register,
    ...(child.id === visit.child.id
      ? []
      : [{ kind: "merge", child: visit.child.id, into: child.id } as const]),
    detailsAt(visit.id, child, register.cards.value.get(child.id)?.child),
    { kind: "visit", child: visit.child.id, visit: visit.id, record, replaces: [visit.fact] },
  );
}

/** Where a fact about a visit is written. */
export interface About {
  child: string;
  visit: string;
}

/** `to` is a known child, or a new one. */
export const moveVisit = (register: Register, about: About, to: Child) =>
  say(
    register,
    { kind: "move", ...about, to: to.id },
    detailsAt(about.visit, to, register.cards.value.get(to.id)?.child),
  );

export const saveCall = (register: Register, about: About, result: CallResult) =>
  say(register, { kind: "call", ...about, result });

/** She has spoken to the family or the hospital. */
export const saveArrival = (register: Register, about: About, arrived: boolean) =>
  say(register, { kind: "call", ...about, result: "reached" }, { kind: "arrival", ...about, arrived });

/** She has read the hospital's reply, and done what it asks. */
export const saveDone = (register: Register, about: About, reply: string) =>
  say(register, { kind: "done", ...about, of: reply });

/** A laboratory result alone is not contact with the family. Nor is the correction of an earlier account. */
export function saveOutcome(register: Register, about: About, news: News, labs: LabResults, corrects?: Fact) {
  const said = Object.entries(labs).flatMap(([test, result]): Statement[] =>
    result ? [{ kind: "lab", ...about, test: test as LabTest, result }] : [],
  );
  if (corrects) said.push({ kind: "news", ...about, news, replaces: [corrects.id] });
  else if (hasNews(news)) {
    said.push({ kind: "call", ...about, result: "reached" });
    said.push({ kind: "news", ...about, news: { ...news, known_on: today() } });
  }
  return say(register, ...said);
}

export const hasNews = ({ known_on, ...news }: News) =>
  Object.values(news).some((value) => value !== undefined);

/** Written under the child's present record, since the fact's own may have been erased after a move. */
export const retract = (register: Register, child: string, facts: Fact[]) =>
  say(
    register,
    ...facts.map(
      ({ id, visit, child: record }): Statement => ({
        ...{ kind: "retraction", visit, replaces: [id] },
        child: visit ? child : record,
      }),
    ),
  );
