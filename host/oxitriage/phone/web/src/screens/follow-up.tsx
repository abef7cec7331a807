/** Following a visit up: how to reach the family, what has been tried, and the task that is due. */

import { useState } from "preact/hooks";
import { showDay, t } from "../i18n";
import { go } from "../navigation";
import { Button } from "../parts/controls";
import { resultNameOf } from "../parts/decision";
import { Icon } from "../parts/icon";
import { Notice, useTask } from "../parts/notice";
import { Facts, joinWithDots, nameOf } from "../parts/rows";
import { Screen } from "../parts/screen";
import { deathInWords, outcomeInWords, useStory } from "../parts/story";
import { tasksDue } from "../records/card";
import { trueToday } from "../records/clock";
import { retract, saveArrival, saveCall, saveDone } from "../records/edits";
import { telephonesIn } from "../records/telephones";
import { send } from "../session";
import { Entries } from "./entries";
import { OutcomeForm } from "./outcome";
import type { VisitProps } from "./record";
import { startRevisit } from "./visit/opening";

export function FollowUp({ register, card, id, from }: VisitProps) {
  const task = useTask();
  const [asking, ask] = useState(false);
  const { child } = card;
  const { story } = useStory(register, child.id);
  if (asking) return <OutcomeForm {...{ register, card, id, from }} back={() => ask(false)} />;
  const about = { child: child.id, visit: id };
  const save = (edit: () => Promise<unknown>) => () =>
    task.run(async () => {
      await edit();
      go(from)();
      send();
    });
  const [visit, present] = [register.visitCard(id), story?.visits.find((read) => read.id === id)];
  const due = tasksDue([card], trueToday(register.settings.value))
    .filter(({ task }) => task.visit === id)
    .map(({ task }) => task.kind);
  const toDo = story?.tasks.filter((task) => task.visit === id).map((task) => task.fact);
  const replies = (story?.entries ?? []).flatMap(({ fact }) =>
    fact.kind === "counter_referral" && toDo?.includes(fact.id) ? fact : [],
  );
  const stops = story?.entries
    .filter((entry) => present?.stopped_by.includes(entry.id))
    .map(({ fact }) => fact);
  const footer = (
    <>
      {task.outcome}
      <Button
        look={due.every((kind) => kind === "outcome_call") ? "primary" : "plain"}
        icon="next"
        onClick={() => ask(true)}
      >
        {t("call.add")}
      </Button>
      <div class="pair">
        <Button onClick={save(() => saveCall(register, about, "no_answer"))}>{t("call.no_answer")}</Button>
        {stops?.length ? (
          <Button onClick={save(() => retract(register, child.id, stops))}>{t("call.resume")}</Button>
        ) : (
          <Button onClick={save(() => saveCall(register, about, "unreachable"))}>
            {t("call.unreachable")}
          </Button>
        )}
      </div>
    </>
  );
  const numbers = telephonesIn(child.telephone);
  return (
    <Screen title={t("call.title")} subtitle={nameOf(child)} back={go(from)} footer={footer}>
      {card.died && <Notice tone="warning">{deathInWords(story?.died_on)}</Notice>}
      {replies.map((reply) => (
        <section key={reply.id} class="card padded reply">
          <h2>{t("reply.title")}</h2>
          <Facts
            facts={[
              [t("reply.result"), joinWithDots(present && outcomeInWords(present.outcome), reply.result)],
              [t("reply.instructions"), reply.instructions],
              [t("reply.due"), reply.due_on && showDay(reply.due_on)],
            ]}
          />
          <Button look="primary" icon="check" onClick={save(() => saveDone(register, about, reply.id))}>
            {t("reply.done")}
          </Button>
        </section>
      ))}
      {numbers.length === 0 && <p>{t("call.no_number")}</p>}
      {numbers.map((number) => (
        <a key={number} class="button plain" href={`tel:${number}`}>
          <Icon name="call" />
          <span>{numbers.length > 1 ? number : child.telephone}</span>
        </a>
      ))}
      {due.includes("revisit") && (
        <Button look="primary" icon="plus" onClick={() => startRevisit(register, child, id)}>
          {t("revisit.start")}
        </Button>
      )}
      {due.includes("arrival_check") && (
        <section class="card padded">
          <h2>{t("arrival.ask")}</h2>
          <p>{t("arrival.urge")}</p>
          <div class="pair">
            <Button onClick={save(() => saveArrival(register, about, false))}>{t("arrival.no")}</Button>
            <Button look="primary" onClick={save(() => saveArrival(register, about, true))}>
              {t("arrival.yes")}
            </Button>
          </div>
        </section>
      )}
      <Facts
        facts={[
          [t("child.caregiver"), child.caregiver],
          [t("child.village"), child.village],
          [t("note.seen"), visit && joinWithDots(showDay(visit.started_at), resultNameOf(visit))],
        ]}
      />
      <div class="card">
        <Entries register={register} story={story} visit={id} />
      </div>
    </Screen>
  );
}
