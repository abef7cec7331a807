import { useState } from "preact/hooks";
import { UserError } from "../errors";
import { showDay, t } from "../i18n";
import { go, goHome, route } from "../navigation";
import { Button } from "../parts/controls";
import { ErrorNotice, Sheet, useTask } from "../parts/notice";
import { ActionMark, ageOf, Facts, joinWithDots, nameOf, Row } from "../parts/rows";
import { Screen } from "../parts/screen";
import { deliveryOf } from "../records/card";
import { eraseChild } from "../records/erasure";
import type { Register } from "../records/register";
import { betweenVisits } from "../session";
import { startVisit } from "./visit/opening";

export function ChildScreen({ register, id }: { register: Register; id: string }) {
  const task = useTask();
  const [erasing, setErasing] = useState(false);
  const visits = register.newestFirst.value.filter(({ child }) => child.id === id);
  const child = visits[0]?.child;
  const back = go({ screen: "find" });
  if (!child) {
    return (
      <Screen title={t("step.child")} back={back}>
        <ErrorNotice error={new UserError("trouble.gone")} />
      </Screen>
    );
  }
  const erase = async () => {
    await eraseChild(register, id);
    goHome();
    betweenVisits();
  };
  const footer = (
    <Button look="primary" icon="plus" onClick={() => startVisit(register, child)}>
      {t("home.new_visit")}
    </Button>
  );
  return (
    <Screen title={nameOf(child)} subtitle={ageOf(child)} back={back} footer={footer}>
      <Facts
        facts={[
          [t("child.caregiver"), child.caregiver],
          [t("child.telephone"), child.telephone],
          [t("child.village"), child.village],
        ]}
      />
      <div class="card">
        {visits.map((card) => (
          <Row
            key={card.id}
            lead={<ActionMark action={card.action} />}
            title={showDay(card.started_at)}
            detail={joinWithDots(t(`action.${card.action}`), t(`delivery.${deliveryOf(card)}`))}
            onClick={go({ screen: "record", id: card.id, from: route.value })}
          />
        ))}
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
