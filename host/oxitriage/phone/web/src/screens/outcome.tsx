/** One account of what became of the child. It opens empty, so that nothing is said again by mistake. */

import { useState } from "preact/hooks";
import { dayOf, today } from "../calendar";
import { call } from "../engine/engine";
import { UserError } from "../errors";
import { t } from "../i18n";
import { go } from "../navigation";
import { Button, Choice, Field, YesNo } from "../parts/controls";
import { Notice, Sheet, useTask } from "../parts/notice";
import { nameOf } from "../parts/rows";
import { Screen } from "../parts/screen";
import { clockDoubt, clockErrorMs } from "../records/clock";
import { hasNews, saveOutcome } from "../records/edits";
import { LAB_RESULTS, type LabResults, type LabTest, type News, type NewsFact } from "../records/facts";
import { read } from "../records/reading";
import type { Register } from "../records/register";
import type { Settings } from "../records/settings";
import { send } from "../session";
import type { VisitProps } from "./record";

const wasAdmitted = ({ admitted }: News) => admitted === "at_once" || admitted === "later";

/** Drops the details of any answer that has since been changed. */
const tidied = (news: News): News => ({
  ...news,
  admitted_on: news.admitted === "later" ? news.admitted_on : undefined,
  stayed_over_24h: wasAdmitted(news) ? news.stayed_over_24h : undefined,
  died_on: news.died ? news.died_on : undefined,
});

const isClockRight = (settings: Settings) => !clockDoubt(settings) && clockErrorMs(settings) === undefined;

async function dateProblem(register: Register, child: string, id: string, news: News) {
  if (!news.admitted_on && !news.died_on) return null;
  const { children } = await read(register, [child]);
  const visit = children.flatMap(({ visits }) => visits).find((present) => present.id === id);
  return call("history.news_problem", {
    news,
    visit_day: visit && ["recorded", "corrected"].includes(visit.timing) ? visit.day : null,
    today: isClockRight(register.settings.value) ? today() : null,
  });
}

export function OutcomeForm({
  register,
  card,
  id,
  from,
  back,
  corrects,
}: VisitProps & { back(): void; corrects?: NewsFact }) {
  const task = useTask();
  const settings = register.settings.value;
  const [recovered] = useState(
    !corrects && settings.unsaved_outcome?.visit === id ? settings.unsaved_outcome : undefined,
  );
  const [news, setNews] = useState<News>(corrects?.news ?? recovered?.news ?? {});
  const [labs, setLabs] = useState<LabResults>(recovered?.labs ?? {});
  const [confirming, setConfirming] = useState(false);
  // Keep each change, since a low-memory phone may kill the app during the call.
  const keep = (unsaved_outcome?: Settings["unsaved_outcome"]) =>
    register
      .change((change) => corrects || change.set({ unsaved_outcome }))
      .catch(() => {
        // A storage error is reported when the outcome is saved.
      });
  const answer = (said: News, results: LabResults = {}) => {
    const answers = { visit: id, news: { ...news, ...said }, labs: { ...labs, ...results } };
    setNews(answers.news);
    setLabs(answers.labs);
    task.forget();
    keep(answers);
  };
  const save = () =>
    task.run(async () => {
      setConfirming(false);
      // A correction may add an event that came after the account that it replaces.
      const latest = [news.known_on, news.admitted_on, news.died_on].filter(Boolean).sort().at(-1);
      const account = tidied({ ...news, known_on: corrects ? (latest ?? today()) : today() });
      // News must never be lost to a failure of Python. A wrong date would then show as a conflict.
      const problem = await dateProblem(register, card.child.id, id, account).catch(() => null);
      if (problem)
        throw new UserError(problem === "admitted_after_death" ? "outcome.wrong_order" : "outcome.wrong_day");
      await saveOutcome(register, { child: card.child.id, visit: id }, account, labs, corrects);
      await keep();
      go(from)();
      send();
    });
  const question = <Name extends Exclude<keyof News, "known_on">>(name: Name) => ({
    name,
    label: t(`outcome.${name as "died"}`),
    value: news[name],
    onChange: (value: News[Name]) => answer({ [name]: value }),
  });
  const [min, max] = isClockRight(settings) ? [dayOf(register.visitCard(id)?.started_at ?? ""), today()] : [];
  const date = (name: "admitted_on" | "died_on") => (
    <Field
      type="date"
      {...{ min, max, label: t(`outcome.${name}`), value: news[name] }}
      onInput={(day) => answer({ [name]: /^\d{4}-/.test(day) ? day : undefined })}
    />
  );
  const options = <T extends string>(...values: T[]) =>
    values.map((value): [T, string] => [value, t(`outcome.is.${value as "no"}`)]);
  const footer = (
    <>
      {task.outcome}
      <Button
        look="primary"
        icon="check"
        disabled={!hasNews(tidied(news)) && !Object.values(labs).some(Boolean)}
        onClick={news.died ? () => setConfirming(true) : save}
      >
        {t("save")}
      </Button>
    </>
  );
  return (
    <Screen
      title={t("outcome.title")}
      subtitle={nameOf(card.child)}
      back={() => keep().then(back)}
      footer={footer}
    >
      {recovered && <Notice tone="warning">{t("outcome.recovered")}</Notice>}
      <div class="card">
        <Choice layout="stacked" {...question("admitted")} options={options("no", "at_once", "later")} />
        {news.admitted === "later" && date("admitted_on")}
        {wasAdmitted(news) && <YesNo {...question("stayed_over_24h")} />}
        <YesNo {...question("admission_refused")} />
        <YesNo {...question("transferred")} />
        <YesNo {...question("died")} />
        {news.died && date("died_on")}
      </div>
      <h2>{t("outcome.laboratory")}</h2>
      <div class="card">
        {(Object.keys(LAB_RESULTS) as LabTest[]).map((test) => (
          <Choice
            key={test}
            {...{ name: test, label: t(`outcome.${test}`), value: labs[test] }}
            options={options(...LAB_RESULTS[test])}
            onChange={(result) => answer({}, { [test]: result })}
          />
        ))}
      </div>
      {confirming && (
        <Sheet
          title={t("outcome.death_sure", { name: nameOf(card.child) })}
          onClose={() => setConfirming(false)}
        >
          <Button look="danger" onClick={save}>
            {t("outcome.death_save")}
          </Button>
        </Sheet>
      )}
    </Screen>
  );
}
