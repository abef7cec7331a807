/** The tasks that are due. Python gives each its dates, and this only compares them with today. */

import { useState } from "preact/hooks";
import { dayOf, daysBetween } from "../calendar";
import { t } from "../i18n";
import { go, goHome, route } from "../navigation";
import { Button } from "../parts/controls";
import { ActionMark, joinWithDots, nameOf, Row } from "../parts/rows";
import { Screen } from "../parts/screen";
import { type DueTask, taskKey, tasksDue } from "../records/card";
import { trueToday } from "../records/clock";
import type { Register } from "../records/register";
import { startRevisit } from "./visit/opening";

const PAGE = 30;

export function TaskRow({ register, card, task, day }: DueTask & { register: Register; day: string }) {
  const visit = card.visits.find(({ id }) => id === task.visit);
  if (!visit) return null;
  return (
    <Row
      lead={<ActionMark {...visit} />}
      title={nameOf(card.child)}
      detail={joinWithDots(
        t(`task.${task.kind}`),
        t(day >= task.late_on ? "tasks.late" : "tasks.day", {
          day: daysBetween(dayOf(visit.started_at), day),
        }),
        task.calls > 0 && t("tasks.tries", { count: task.calls }),
      )}
      onClick={
        task.kind === "revisit"
          ? () => startRevisit(register, card.child, visit.id)
          : go({ screen: "follow_up", id: visit.id, from: route.value })
      }
    />
  );
}

export function Tasks({ register }: { register: Register }) {
  const [count, setCount] = useState(PAGE);
  const day = trueToday(register.settings.value);
  const due = tasksDue(register.newestFirst.value, day);
  return (
    <Screen title={t("tasks.title")} back={goHome}>
      <div class="card">
        {due.length === 0 && <p class="empty">{t("tasks.none")}</p>}
        {due.slice(0, count).map((item) => (
          <TaskRow key={taskKey(item.task)} {...item} register={register} day={day} />
        ))}
      </div>
      {due.length > count && <Button onClick={() => setCount(count + PAGE)}>{t("tasks.more")}</Button>}
    </Screen>
  );
}
