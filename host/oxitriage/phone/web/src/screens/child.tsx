/** A child's story on one page: her details, then each visit with its outcome and all that was said of it. */

import { useState } from "preact/hooks";
import { showDay, t } from "../i18n";
import { go, goHome, route } from "../navigation";
import { Button } from "../parts/controls";
import { resultNameOf } from "../parts/decision";
import { ErrorNotice, Notice, Sheet, useTask, Waiting } from "../parts/notice";
import { ActionMark, ageOf, Facts, joinWithDots, nameOf, Row } from "../parts/rows";
import { Screen } from "../parts/screen";
import { deathInWords, outcomeInWords, type Story, useStory } from "../parts/story";
import { type Card, unregisteredVisit, type VisitCard } from "../records/card";
import { eraseChild } from "../records/erasure";
import type { Register } from "../records/register";
import { betweenVisits } from "../session";
import { Entries } from "./entries";
import { startVisit } from "./visit/opening";

export interface ChildProps {
  register: Register;
  card: Card;
}

export function ChildScreen({ register, card }: ChildProps) {
  const task = useTask();
  const [erasing, setErasing] = useState(false);
  const { child } = card;
  const { story, error } = useStory(register, child.id);
  const unregistered = unregisteredVisit(card);
  const erase = async () => {
    await eraseChild(register, child.id);
    goHome();
    betweenVisits();
  };
  const footer = (
    <Button look={card.died ? "plain" : "primary"} icon="plus" onClick={() => startVisit(register, child)}>
      {t("home.new_visit")}
    </Button>
  );
  const subtitle = card.died ? undefined : ageOf(child);
  return (
    <Screen title={nameOf(child)} subtitle={subtitle} back={go({ screen: "find" })} footer={footer}>
      {card.died && <Notice tone="warning">{deathInWords(story?.died_on)}</Notice>}
      {!!story?.conflicts.length && <Notice tone="warning">{t("story.conflict")}</Notice>}
      {unregistered && (
        <Button icon="edit" onClick={go({ screen: "register", id: unregistered.id, from: route.value })}>
          {t("result.register")}
        </Button>
      )}
      <Facts
        facts={[
          [t("child.caregiver"), child.caregiver],
          [t("child.telephone"), child.telephone],
          [t("child.village"), child.village],
        ]}
      />
      {card.visits.toReversed().map((visit) => (
        <VisitStory key={visit.id} {...{ register, visit, story }} />
      ))}
      <ErrorNotice error={error} />
      {!story && !error && <Waiting>{t("engine.starting")}</Waiting>}
      <div class="card">
        <Row icon="edit" title={t("details.title")} onClick={go({ screen: "details", child: child.id })} />
        <Row icon="search" title={t("merge.offer")} onClick={go({ screen: "merge", child: child.id })} />
        <Entries register={register} story={story} />
      </div>
      <Button look="quiet" icon="erase" onClick={() => setErasing(true)}>
        {t("erase.offer")}
      </Button>
      {erasing && (
        <Sheet title={t("erase.sure", { name: nameOf(child) })} onClose={() => setErasing(false)}>
          <p>{t("erase.means")}</p>
          {task.outcome}
          <Button look="danger" icon="erase" onClick={() => task.run(erase)}>
            {t("erase.do")}
          </Button>
        </Sheet>
      )}
    </Screen>
  );
}

function VisitStory({ register, visit, story }: { register: Register; visit: VisitCard; story?: Story }) {
  const { id, started_at, delivery } = visit;
  const present = story?.visits.find((read) => read.id === id);
  return (
    <section class="card" data-name="visit">
      <Row
        lead={<ActionMark {...visit} />}
        title={present?.timing === "unknown" ? t("story.time_unknown") : showDay(started_at)}
        detail={joinWithDots(resultNameOf(visit), t(`delivery.${delivery}`))}
        onClick={go({ screen: "record", id, from: route.value })}
      />
      <Row
        icon="call"
        title={present ? t(`follow_up.${present.follow_up}`) : t("call.title")}
        detail={present && outcomeInWords(present.outcome)}
        onClick={go({ screen: "follow_up", id, from: route.value })}
      />
      <Entries register={register} story={story} visit={id} />
    </section>
  );
}
