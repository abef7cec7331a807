import { useState } from "preact/hooks";
import { daysAfter } from "../calendar";
import { localNumber, showDay, showTime, t } from "../i18n";
import { go } from "../navigation";
import { Button, IconButton } from "../parts/controls";
import { Icon } from "../parts/icon";
import { Sheet, useTask } from "../parts/notice";
import { joinWithDots, nameOf, Row } from "../parts/rows";
import { Screen } from "../parts/screen";
import { unsentErasures } from "../programme/outbox";
import { sending } from "../programme/sync";
import { countDeliveries, lastSeen, taskKey, tasksDue, unregisteredVisit } from "../records/card";
import { trueToday } from "../records/clock";
import type { Register } from "../records/register";
import { betweenVisits, lock, startPractice } from "../session";
import type { Draft } from "../visit/draft";
import { Notices } from "./notices";
import { TaskRow } from "./tasks";
import { TestTimer } from "./visit/malaria-test";
import { openVisit, startEmergency } from "./visit/opening";

const TASKS_SHOWN = 3;
/** After this, an emergency's child can still be named from her page. */
const REMINDER_DAYS = 14;

export function Home({ register }: { register: Register }) {
  const day = trueToday(register.settings.value);
  const due = tasksDue(register.newestFirst.value, day);
  const tools = (
    <>
      <IconButton icon="lock" label={t("home.lock")} onClick={() => lock()} />
      <IconButton icon="settings" label={t("settings")} onClick={go({ screen: "settings" })} />
    </>
  );
  const footer = (
    <div class="pair">
      <Button look="danger" onClick={() => startEmergency(register)}>
        {t("child.emergency")}
      </Button>
      <Button look="primary" onClick={go({ screen: "find" })}>
        {t("home.new_visit")}
      </Button>
    </div>
  );
  return (
    <Screen title="oxitriage" subtitle={showDay(day)} tools={tools} footer={footer}>
      <Notices register={register} />
      <Unfinished register={register} />
      <Unregistered register={register} day={day} />
      <Status register={register} />
      <section class="stack tight">
        <h2>
          {t("tasks.title")} {due.length > 0 && <span class="count">{localNumber(due.length)}</span>}
        </h2>
        <div class="card">
          {due.length === 0 && <p class="empty">{t("tasks.none")}</p>}
          {due.slice(0, TASKS_SHOWN).map((item) => (
            <TaskRow key={taskKey(item.task)} {...item} register={register} day={day} />
          ))}
          {due.length > TASKS_SHOWN && (
            <Row icon="call" title={t("tasks.all")} onClick={go({ screen: "tasks" })} />
          )}
        </div>
      </section>
      <Button look="quiet" icon="practice" onClick={startPractice}>
        {t("practice")}
      </Button>
    </Screen>
  );
}

/** Emergencies that still lack the child's name or the caregiver's answer on consent. */
function Unregistered({ register, day }: { register: Register; day: string }) {
  const [cards, from] = [register.newestFirst.value, daysAfter(day, -REMINDER_DAYS)];
  const older = cards.findIndex((card) => lastSeen(card) < from);
  return (
    <div class="card matches" data-name="unregistered">
      {cards.slice(0, older < 0 ? undefined : older).map((card) => {
        const visit = unregisteredVisit(card);
        return (
          visit && (
            <Row
              key={visit.id}
              icon="edit"
              title={t("result.register")}
              detail={joinWithDots(nameOf(card.child), showTime(visit.started_at))}
              onClick={go({ screen: "register", id: visit.id, from: { screen: "home" } })}
            />
          )
        );
      })}
    </div>
  );
}

/** Lists interrupted visits by name. None is ever resumed automatically. */
export function Unfinished({ register }: { register: Register }) {
  const task = useTask();
  const [toDiscard, setToDiscard] = useState<Draft>();
  const discard = (draft: Draft) => async () => {
    await register.change((change) => change.dropDraft(draft.id));
    setToDiscard(undefined);
    betweenVisits();
  };
  return (
    <>
      {Array.from(register.drafts.value.values(), (draft) => (
        <section key={draft.id} class="card padded unfinished">
          <h2>{nameOf(draft.child)}</h2>
          <p>
            {joinWithDots(
              t(draft.correction ? "home.unfinished_correction" : "home.unfinished"),
              showTime(draft.started_at),
            )}
          </p>
          <TestTimer draft={draft} />
          <div class="pair">
            <Button onClick={() => setToDiscard(draft)}>{t("home.discard")}</Button>
            <Button look="primary" onClick={() => openVisit(register, draft)}>
              {t("home.resume")}
            </Button>
          </div>
        </section>
      ))}
      {toDiscard && (
        <Sheet title={t("home.discard_sure")} onClose={() => setToDiscard(undefined)}>
          <p>{nameOf(toDiscard.child)}</p>
          {task.outcome}
          <Button look="danger" icon="erase" onClick={() => task.run(discard(toDiscard))}>
            {t("home.discard")}
          </Button>
        </Sheet>
      )}
    </>
  );
}

function Status({ register }: { register: Register }) {
  const { probe } = register.settings.value;
  const counts = countDeliveries(register.newestFirst.value);
  const unsent = counts.unsent + counts.refused + unsentErasures(register.settings.value).children.length;
  const { pack, hides_score } = register.form.value;
  const battery = probe?.battery;
  return (
    <div class="tiles">
      <button type="button" class={unsent ? "attention" : undefined} onClick={go({ screen: "sending" })}>
        <Icon name={unsent ? "send" : "check"} />
        <strong>{localNumber(unsent)}</strong>
        <small>{t(sending.value ? "sending.now" : "home.unsent")}</small>
      </button>
      <div class={battery?.low ? "attention" : undefined}>
        <Icon name="battery" />
        <strong>{typeof battery?.pct === "number" ? `${localNumber(battery.pct)}%` : "–"}</strong>
        <small>{t(battery?.low ? "home.charge" : "home.battery")}</small>
      </div>
      <div>
        <Icon name="book" />
        <strong>{register.pack.value ? localNumber(pack.version) : t("pack.shipped")}</strong>
        <small>{t(hides_score ? "home.model_hidden" : "home.model")}</small>
      </div>
    </div>
  );
}
