/** Practice checks her breathing count and her decision against the simulated child's. */

import { useEffect, useState } from "preact/hooks";
import type { Result } from "../../engine/types";
import { t } from "../../i18n";
import { Button } from "../../parts/controls";
import { RESULTS, resultName } from "../../parts/decision";
import { Notice } from "../../parts/notice";
import { type PracticeName, practiceChild } from "../../probe/practice";
import { withUi } from "../../visit/draft";
import { Frame, type StepProps } from "./frame";

/** A count within this share of the true rate passes. */
const COUNT_TOLERANCE = 0.1;

export function usePracticeRate(name: PracticeName | undefined): number | undefined {
  const [rate, setRate] = useState<number>();
  useEffect(() => void (name && practiceChild(name).then((child) => setRate(child.breaths_per_min))), [name]);
  return rate;
}

export function CountCheck({ visit }: StepProps) {
  const { practice, answers } = visit.draft.value;
  const [rate, counted] = [usePracticeRate(practice), answers.breaths_per_min];
  if (!rate || typeof counted !== "number") return null;
  const isClose = Math.abs(counted - rate) <= COUNT_TOLERANCE * rate;
  return (
    <Notice tone={isClose ? "good" : "warning"}>
      {t(isClose ? "practice.count_right" : "practice.count_wrong", { rate })}
    </Notice>
  );
}

export const Guess = ({ visit }: StepProps) => (
  <Frame visit={visit} footer={null}>
    <h2>{t("practice.guess")}</h2>
    {RESULTS.toReversed().map((guess) => (
      <Button key={guess} onClick={() => visit.update((draft) => withUi(draft, { guess }))}>
        {resultName(guess)}
      </Button>
    ))}
  </Frame>
);

export function DecisionCheck({ visit, result }: StepProps & { result?: Result }) {
  const { practice, ui } = visit.draft.value;
  if (!practice) return null;
  const expected = SHIPPED.practice[practice]?.result ?? "not_finished";
  const isRight = ui?.guess === expected;
  return (
    <>
      <Notice tone={isRight ? "good" : "warning"}>
        {t(isRight ? "practice.right" : "practice.wrong", { result: resultName(expected) })}{" "}
        {t(`practice.lesson.${practice}`)} {result !== expected && t("practice.differs")}
      </Notice>
      <CountCheck visit={visit} />
    </>
  );
}
