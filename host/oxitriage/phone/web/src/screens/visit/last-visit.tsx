import { localNumber, showDay, t } from "../../i18n";
import { YesNo } from "../../parts/controls";
import type { StepProps } from "./frame";

const COMPARED = [
  ["breaths_per_min", () => t("unit./min")],
  ["spo2_pct", () => "%"],
] as const;

/** At a revisit, the last visit's breathing and SpO2 beside today's. */
export function LastVisit({ visit }: StepProps) {
  const { revisit_of, ui } = visit.draft.value;
  if (!revisit_of || !ui?.last) return null;
  const columns = { last: ui.last.shown, today: visit.lastVerdict.value?.shown };
  return (
    <table class="compared">
      <thead>
        <tr>
          <th>{t("revisit.title")}</th>
          <th>{showDay(ui.last.started_at)}</th>
          <th>{t("revisit.today")}</th>
        </tr>
      </thead>
      <tbody>
        {COMPARED.map(([name, unit]) => (
          <tr key={name}>
            <th>{t(`vital.${name}`)}</th>
            {Object.entries(columns).map(([column, shown]) => (
              <td key={column}>
                {localNumber(shown?.[name] ?? "–")}
                {shown?.[name] && <small>{unit()}</small>}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A child who is brought back early has no task to open, but needs the revisit's rules just as much. */
export function SameIllness({ visit }: StepProps) {
  const { revisit_of, ui } = visit.draft.value;
  const last = ui?.last;
  if (!last) return null;
  return (
    <div class="card">
      <YesNo
        name="same_illness"
        label={t("revisit.same_illness", { day: showDay(last.started_at) })}
        value={revisit_of ? true : ui.same_illness}
        onChange={(same_illness) =>
          visit.set({ revisit_of: same_illness ? last.id : undefined, ui: { ...ui, same_illness } })
        }
      />
    </div>
  );
}
