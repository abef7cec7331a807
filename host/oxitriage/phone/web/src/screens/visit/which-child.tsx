/** The child's name, and whether she is a known child. A wrong choice can be taken back. */

import { useMemo } from "preact/hooks";
import { t } from "../../i18n";
import { goHome } from "../../navigation";
import { KnownChild, SeenBefore } from "../../parts/child-fields";
import { Button, Field } from "../../parts/controls";
import { useTask } from "../../parts/notice";
import { changedDetails } from "../../records/facts";
import type { Child } from "../../records/visit";
import { betweenVisits } from "../../session";
import { findingsKey, withChild } from "../../visit/draft";
import type { StepProps } from "./frame";

export function WhichChild({ visit }: StepProps) {
  const { register } = visit;
  const { id, child, correction, unmatched } = visit.draft.value;
  const [cards, drafts] = [register.newestFirst.value, register.drafts.value];
  const known = register.cards.value.get(child.id)?.child;
  const isKnown = Boolean(known ?? unmatched);
  const matches = useMemo(() => {
    const others = register.unfinishedFirstVisits.value.filter((draft) => draft.id !== id);
    return isKnown ? [] : register.search.nearMatches([...others, ...cards], child);
  }, [cards, drafts.size, isKnown, child.name, child.caregiver, child.village, child.telephone]);
  const choose = (chosen: Child) =>
    visit.update((draft) =>
      withChild({ ...draft, estimate: undefined, unmatched: { child, estimate: draft.estimate } }, chosen),
    );
  const takeBack = () => {
    const typed = unmatched ?? { child: { id: crypto.randomUUID(), name: "" } };
    visit.update((draft) =>
      withChild(
        { ...draft, estimate: typed.estimate, unmatched: undefined, consent: undefined },
        typed.child,
      ),
    );
  };
  // Retyping a known child's name here would rename her, when what is meant is another child.
  if (!correction && (unmatched || known?.name)) return <KnownChild child={child} onWrong={takeBack} />;
  return (
    <>
      <Field
        label={t("child.name")}
        value={child.name}
        hint={correction ? t("child.rename_hint") : undefined}
        onInput={(name) => visit.set({ child: { ...visit.draft.value.child, name } })}
      />
      <SeenBefore matches={matches} onChoose={choose} />
    </>
  );
}

/** A correction of the details alone ends here, since the later steps may add answers and so decide again. */
export function SaveDetails({ visit }: StepProps) {
  const task = useTask();
  const [draft, verdict] = [visit.draft.value, visit.verdict.value];
  if (!verdict || draft.corrects?.findings !== findingsKey(draft)) return null;
  if (!Object.keys(changedDetails(draft.child, draft.corrects.child)).length) return null;
  const save = async () => {
    await visit.finish(verdict);
    goHome();
    betweenVisits();
  };
  return (
    <>
      {task.outcome}
      <Button icon="check" onClick={() => task.run(save)}>
        {t("details.save_only")}
      </Button>
    </>
  );
}
