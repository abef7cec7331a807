import { useState } from "preact/hooks";
import { today } from "../calendar";
import { localNumber, showDay, showTime, t } from "../i18n";
import { go } from "../navigation";
import { Button, IconButton } from "../parts/controls";
import { Icon } from "../parts/icon";
import { Sheet, useTask } from "../parts/notice";
import { joinWithDots, nameOf, Row } from "../parts/rows";
import { Screen } from "../parts/screen";
import { sending } from "../programme/sync";
import { callsDue, deliveryOf } from "../records/card";
import { dropDraft } from "../records/erasure";
import type { Register } from "../records/register";
import { betweenVisits, lock, startPractice } from "../session";
import type { Draft } from "../visit/draft";
import { CallRow } from "./calls";
import { Notices } from "./notices";
import { TestTimer } from "./visit/malaria-test";
import { openVisit, startEmergency } from "./visit/opening";

const CALLS_SHOWN = 3;

export function Home({ register }: { register: Register }) {
  const due = callsDue(register.newestFirst.value, today());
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
    <Screen title="oxitriage" subtitle={showDay(today())} tools={tools} footer={footer}>
      <Notices register={register} />
      <Unfinished register={register} />
      <Status register={register} />
      <section class="stack tight">
        <h2>
          {t("calls.title")} {due.length > 0 && <span class="count">{localNumber(due.length)}</span>}
        </h2>
        <div class="card">
          {due.length === 0 && <p class="empty">{t("calls.none")}</p>}
          {due.slice(0, CALLS_SHOWN).map((card) => (
            <CallRow key={card.id} card={card} />
          ))}
          {due.length > CALLS_SHOWN && (
            <Row icon="call" title={t("calls.all")} onClick={go({ screen: "calls" })} />
          )}
        </div>
      </section>
      <Button look="quiet" icon="practice" onClick={startPractice}>
        {t("practice")}
      </Button>
    </Screen>
  );
}

/** Lists interrupted visits by name. None is ever resumed automatically. */
export function Unfinished({ register }: { register: Register }) {
  const task = useTask();
  const [toDiscard, setToDiscard] = useState<Draft>();
  const discard = (draft: Draft) => async () => {
    await register.change((change) => dropDraft(change, draft));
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
  const unsent = register.newestFirst.value.filter((card) =>
    ["unsent", "refused"].includes(deliveryOf(card)),
  ).length;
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
