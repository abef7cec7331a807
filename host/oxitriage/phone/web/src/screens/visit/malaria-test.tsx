/** The timer of a rapid test. It runs from a stored time, so it goes on while she sees another child. */

import { useEffect, useState } from "preact/hooks";
import { now } from "../../calendar";
import { localNumber, t } from "../../i18n";
import { Button } from "../../parts/controls";
import { Notice } from "../../parts/notice";
import { QuestionField } from "../../parts/question";
import { nameOf } from "../../parts/rows";
import type { Draft } from "../../visit/draft";
import type { OpenVisit } from "../../visit/open-visit";

/** Only a reminder: brands differ, so the screen also refers her to the packet. */
const WAIT_MINUTES = 15;
const READY_BUZZ_MS = [300, 150, 300];

export const isTestRunning = ({ malaria_test_at, answers }: Draft) =>
  malaria_test_at !== undefined && !("malaria_test" in answers);

/** Whole seconds until the test can be read, or undefined if none was started. */
function useSecondsLeft({ malaria_test_at }: Draft): number | undefined {
  const [, setTick] = useState(0);
  const elapsed_s = (Date.now() - Date.parse(malaria_test_at ?? "")) / 1000;
  const left_s = Math.max(0, Math.ceil(60 * WAIT_MINUTES - Math.max(0, elapsed_s)));
  const isCounting = left_s > 0;
  useEffect(() => {
    if (!isCounting) return;
    const timer = setInterval(() => setTick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [isCounting]);
  return malaria_test_at === undefined ? undefined : left_s;
}

/** With `named` it is shown in another child's visit, and only once it is ready. */
export function TestTimer({ draft, named }: { draft: Draft; named?: boolean }) {
  const left_s = useSecondsLeft(draft);
  const isReady = isTestRunning(draft) && left_s === 0;
  useEffect(() => void (isReady && navigator.vibrate?.(READY_BUZZ_MS)), [isReady]);
  if (isReady) {
    return (
      <Notice tone="warning" icon="clock">
        {named ? t("malaria.ready_for", { name: nameOf(draft.child) }) : t("malaria.ready")}
      </Notice>
    );
  }
  if (named || !left_s || !isTestRunning(draft)) return null;
  const time = localNumber(new Date(1000 * left_s).toISOString().slice(14, 19));
  return (
    <p class="timer" role="timer">
      {t("malaria.left")} <strong>{time}</strong>
    </p>
  );
}

export function MalariaTest({ visit }: { visit: OpenVisit }) {
  const draft = visit.draft.value;
  const left_s = useSecondsLeft(draft);
  const question = visit.question("malaria_test");
  if (!question) return null;
  return (
    <div class="card">
      {!("malaria_test" in draft.answers) && (
        <div class="stack tight">
          <TestTimer draft={draft} />
          {left_s === undefined && (
            <Button icon="clock" onClick={() => visit.set({ malaria_test_at: now() })}>
              {t("malaria.start", { minutes: WAIT_MINUTES })}
            </Button>
          )}
          <small>{t("malaria.packet")}</small>
        </div>
      )}
      <QuestionField visit={visit} question={question} />
      {Boolean(left_s) && draft.answers.malaria_test === "negative" && (
        <Notice tone="warning">{t("malaria.too_early")}</Notice>
      )}
    </div>
  );
}
