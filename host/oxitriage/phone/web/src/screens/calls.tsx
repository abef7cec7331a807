/** Follow-up: who is due, each attempt, and what became of the child. */

import { useState } from "preact/hooks";
import { now, today } from "../calendar";
import { latinDigits } from "../digits";
import { showDay, showTime, t } from "../i18n";
import { go, goHome, route } from "../navigation";
import { Button } from "../parts/controls";
import { Icon } from "../parts/icon";
import { useTask } from "../parts/notice";
import { ActionMark, Facts, joinWithDots, nameOf, Row } from "../parts/rows";
import { Screen } from "../parts/screen";
import { type Card, callsDue, daysSince, isLate } from "../records/card";
import type { Register } from "../records/register";
import { type Call, MAX_CALLS, type Outcome, type Visit } from "../records/visit";
import { send } from "../session";
import { OutcomeForm } from "./outcome";
import { useVisit, type VisitProps } from "./record";

const PAGE = 30;

export const CallRow = ({ card }: { card: Card }) => (
  <Row
    lead={<ActionMark action={card.action} />}
    title={nameOf(card.child)}
    detail={joinWithDots(
      t(isLate(card, today()) ? "calls.late" : "calls.day", { day: daysSince(card, today()) }),
      card.calls > 0 && t("calls.tries", { count: card.calls }),
    )}
    onClick={go({ screen: "call", id: card.id, from: route.value })}
  />
);

export function Calls({ register }: { register: Register }) {
  const [count, setCount] = useState(PAGE);
  const due = callsDue(register.newestFirst.value, today());
  return (
    <Screen title={t("calls.title")} back={goHome}>
      <div class="card">
        {due.length === 0 && <p class="empty">{t("calls.none")}</p>}
        {due.slice(0, count).map((card) => (
          <CallRow key={card.id} card={card} />
        ))}
      </div>
      {due.length > count && <Button onClick={() => setCount(count + PAGE)}>{t("calls.more")}</Button>}
    </Screen>
  );
}

const withCall = ({ calls = [] }: Visit, result: Call["result"]) =>
  [...calls, { at: now(), result }].slice(-MAX_CALLS);

/** A late laboratory result is not contact with the family, so it must not update the follow-up date. */
function isFromLaboratory(outcome: Outcome, before: Outcome = {}): boolean {
  const facts = Object.keys({ ...before, ...outcome }) as (keyof Outcome)[];
  const changed = facts.filter((fact) => outcome[fact] !== before[fact]);
  return changed.length > 0 && changed.every((fact) => fact.endsWith("_lab"));
}

export function CallScreen({ register, id, from }: VisitProps) {
  const task = useTask();
  const visit = useVisit(register, id);
  const [asking, ask] = useState(false);
  if (!visit) return null;
  const record = (edit: Parameters<Register["revise"]>[1]) =>
    task.run(async () => {
      await register.revise(id, edit);
      go(from)();
      send();
    });
  const failed = (result: Call["result"]) => () => record((latest) => ({ calls: withCall(latest, result) }));
  if (asking) {
    const save = (outcome: Outcome) =>
      record((latest) =>
        isFromLaboratory(outcome, latest.outcome)
          ? { outcome }
          : { calls: withCall(latest, "reached"), outcome: { ...outcome, known_on: today() } },
      );
    return (
      <OutcomeForm
        register={register}
        visit={visit}
        back={() => ask(false)}
        save={save}
        status={task.outcome}
      />
    );
  }
  // The family's number may have changed at a later visit.
  const child =
    register.newestFirst.value.find((card) => card.child.id === visit.child.id)?.child ?? visit.child;
  const footer = (
    <>
      {task.outcome}
      <Button look="primary" icon="next" onClick={() => ask(true)}>
        {t(visit.outcome ? "call.add" : "call.reached")}
      </Button>
      <div class="pair">
        <Button onClick={failed("no_answer")}>{t("call.no_answer")}</Button>
        <Button onClick={failed("unreachable")}>{t("call.unreachable")}</Button>
      </div>
    </>
  );
  return (
    <Screen title={t("call.title")} subtitle={nameOf(child)} back={go(from)} footer={footer}>
      {child.telephone ? (
        <a class="button plain" href={`tel:${latinDigits(child.telephone).replace(/[^\d+]/g, "")}`}>
          <Icon name="call" />
          <span>{child.telephone}</span>
        </a>
      ) : (
        <p>{t("call.no_number")}</p>
      )}
      <Facts
        facts={[
          [t("child.caregiver"), child.caregiver],
          [t("child.village"), child.village],
          [
            t("note.seen"),
            joinWithDots(
              showDay(visit.started_at),
              t(`action.${register.cards.value.get(id)?.action ?? "review"}`),
            ),
          ],
          ...(visit.calls ?? []).map(({ at, result }): [string, string] => [
            showTime(at),
            t(`call.${result}`),
          ]),
        ]}
      />
    </Screen>
  );
}
