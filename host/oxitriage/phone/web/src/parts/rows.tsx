import type { ComponentChildren } from "preact";
import { daysBetween, today } from "../calendar";
import { showAge, t } from "../i18n";
import type { VisitCard } from "../records/card";
import type { Child } from "../records/visit";
import { RESULT_ICONS, resultName, resultOf } from "./decision";
import { Icon, type IconName } from "./icon";

interface RowProps {
  lead?: ComponentChildren;
  icon?: IconName;
  title: string;
  detail?: string;
  onClick(): unknown;
}

export const Row = ({ lead, icon, title, detail, onClick }: RowProps) => (
  <button type="button" class="row" onClick={onClick}>
    {icon ? <Icon name={icon} /> : lead}
    <span class="words">
      <strong>{title}</strong>
      {detail && <small>{detail}</small>}
    </span>
    <Icon name="more" />
  </button>
);

export function ActionMark(visit: Pick<VisitCard, "action" | "result">) {
  const result = resultOf({ decision: visit });
  return (
    <span class={`mark ${result}`} role="img" aria-label={resultName(result)}>
      <Icon name={RESULT_ICONS[result]} />
    </span>
  );
}

export const Facts = ({ facts }: { facts: [name: string, value: string | undefined][] }) => (
  <dl class="facts">
    {facts.map(
      ([name, value]) =>
        value && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

export const joinWithDots = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(" · ");
export const nameOf = (child: Child) => child.name.trim() || t("child.unnamed");

export function ageOf({ born_on, born_on_estimated }: Child): string | undefined {
  const days = born_on ? daysBetween(born_on, today()) : -1;
  if (days < 0) return undefined;
  return born_on_estimated ? t("child.about", { age: showAge(days) }) : showAge(days);
}

export const aboutChild = (child: Child) => joinWithDots(ageOf(child), child.caregiver, child.village);
