import { showTime, t } from "../i18n";
import { go } from "../navigation";
import { ActionMark, Row } from "../parts/rows";
import { Screen } from "../parts/screen";
import type { PracticeName } from "../probe/practice";
import type { Register } from "../records/register";
import { endPractice } from "../session";
import { newDraft, withChild } from "../visit/draft";
import { Unfinished } from "./home";
import { openVisit } from "./visit/opening";

export function PracticeHome({ register }: { register: Register }) {
  const start = (practice: PracticeName) => {
    const months = SHIPPED.practice[practice]?.age_months;
    const child = { id: crypto.randomUUID(), name: t(`practice.name.${practice}`) };
    const draft = withChild(newDraft(child, false), child, { text: String(months), unit: "month" });
    openVisit(register, { ...draft, practice });
  };
  const practiceChildren = Object.keys(SHIPPED.practice) as PracticeName[];
  const seen = register.newestFirst.value.flatMap(({ child, visits }) =>
    visits.map((visit) => ({ ...visit, child })),
  );
  return (
    <Screen title={t("practice.choose")} back={endPractice}>
      <p>{t("practice.how")}</p>
      <Unfinished register={register} />
      <div class="card">
        {practiceChildren.map((name) => (
          <Row
            key={name}
            title={t(`practice.name.${name}`)}
            detail={t(`practice.story.${name}`)}
            onClick={() => start(name)}
          />
        ))}
      </div>
      {seen.length > 0 && (
        <div class="card">
          {seen.map(({ id, child, action, result, started_at }) => (
            <Row
              key={id}
              lead={<ActionMark {...{ action, result }} />}
              title={child.name}
              detail={showTime(started_at)}
              onClick={go({ screen: "record", id, from: { screen: "home" } })}
            />
          ))}
        </div>
      )}
    </Screen>
  );
}
