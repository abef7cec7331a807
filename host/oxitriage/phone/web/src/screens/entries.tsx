/** The facts of a story, newest first. One that was a mistake can be corrected or taken back, and stays in view. */

import { useState } from "preact/hooks";
import { t } from "../i18n";
import { go, route } from "../navigation";
import { Button } from "../parts/controls";
import { Sheet, useTask } from "../parts/notice";
import { joinWithDots } from "../parts/rows";
import { factInWords, type Story, type StoryEntry, sourceOf } from "../parts/story";
import { retract } from "../records/edits";
import type { Register } from "../records/register";
import { send } from "../session";

/** A visit and the details are corrected on their own screens, and a moved visit is moved again. */
const RETRACTABLE = ["call", "arrival", "done", "news", "lab", "merge"];

/** Without `visit`, the facts about the child herself. */
export function Entries({ register, story, visit }: { register: Register; story?: Story; visit?: string }) {
  const task = useTask();
  const [chosen, choose] = useState<StoryEntry>();
  if (!story) return null;
  const entries = story.entries.filter(
    ({ fact }) => (fact.visit ?? undefined) === visit && factInWords(fact),
  );
  const takeBack = ({ fact }: StoryEntry) =>
    task.run(async () => {
      await retract(register, story.id, [fact]);
      choose(undefined);
      send();
    });
  return (
    <>
      {entries.toReversed().map((entry) => {
        const { id, fact, replaced } = entry;
        const isDisputed = story.conflicts.some(({ facts }) => facts.includes(id));
        const words = (
          <>
            {replaced ? <s>{factInWords(fact)}</s> : <span>{factInWords(fact)}</span>}
            <small>
              {joinWithDots(
                sourceOf(entry),
                replaced && t("story.replaced"),
                isDisputed && t("story.disputed"),
              )}
            </small>
          </>
        );
        const look = isDisputed ? "entry disputed" : "entry";
        return replaced || !RETRACTABLE.includes(fact.kind) ? (
          <p key={id} class={look}>
            {words}
          </p>
        ) : (
          <button key={id} type="button" class={look} onClick={() => choose(entry)}>
            {words}
          </button>
        );
      })}
      {chosen && (
        <Sheet title={factInWords(chosen.fact) ?? ""} onClose={() => choose(undefined)}>
          <p>{t(chosen.fact.kind === "merge" ? "merge.split_means" : "story.retract_means")}</p>
          {task.outcome}
          {chosen.fact.kind === "news" && visit && (
            <Button
              icon="edit"
              onClick={go({ screen: "outcome", id: visit, from: route.value, corrects: chosen.fact })}
            >
              {t("story.correct")}
            </Button>
          )}
          <Button look="danger" icon="again" onClick={() => takeBack(chosen)}>
            {t(chosen.fact.kind === "merge" ? "merge.split" : "story.retract")}
          </Button>
        </Sheet>
      )}
    </>
  );
}
