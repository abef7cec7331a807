/** A medicine as a card, and the sheet of cards that goes home with the caregiver. */

import type { ComponentChildren } from "preact";
import type { Treatment } from "../engine/types";
import { capitalise, localNumber, showDay, showTime, t, translate } from "../i18n";
import type { Findings, Given } from "../records/visit";
import { practice } from "../session";
import { type Decided, Sentences } from "./decision";
import { doseImage, dosePicture, INK, PICTURE_WIDTH } from "./dose-picture";
import { Handout } from "./handout";
import { joinWithDots, nameOf } from "./rows";

export const medicineName = (treatment: Treatment) => capitalise(translate(treatment.label));

function DosePicture({ treatment }: { treatment: Treatment }) {
  const { shapes, height } = dosePicture(treatment);
  return (
    <svg class="dose" viewBox={`0 0 ${PICTURE_WIDTH} ${height}`} aria-hidden="true">
      {shapes.map(({ x, y, scale = 1, ...shape }, at) => (
        <g key={at} transform={`translate(${x} ${y}) scale(${scale})`}>
          {"text" in shape ? (
            <text fill={INK}>{shape.text}</text>
          ) : (
            <path d={shape.path} fill={shape.fill} stroke={shape.stroke} />
          )}
        </g>
      ))}
    </svg>
  );
}

export const MedicineCard = ({
  treatment,
  children,
}: {
  treatment: Treatment;
  children?: ComponentChildren;
}) => (
  <section class="card padded medicine" data-medicine={treatment.medicine} data-dose={treatment.dose}>
    <h3>{medicineName(treatment)}</h3>
    <DosePicture treatment={treatment} />
    <p>{capitalise(translate(treatment.text))}</p>
    {children}
  </section>
);

/** What was given and when, or why it was not. The day is named if it is not that of the visit. */
export function givenText({ at, treatment, why_not }: Given, started_at: string): string {
  if (why_not) return t("given.not", { medicine: medicineName(treatment), why: t(`given.why.${why_not}`) });
  const time = showDay(at) === showDay(started_at) ? localNumber(at.slice(11, 16)) : showTime(at);
  const dose = joinWithDots(
    medicineName(treatment),
    treatment.amount !== null && translate(treatment.amount),
  );
  return t(treatment.days ? "given.course" : "given.at", { dose, time });
}

type SheetData = Decided & Pick<Findings, "child" | "started_at">;

/** What the caregiver is to give at home. */
export const homeTreatments = ({ decision }: Decided) =>
  decision.result === "not_finished" ? [] : (decision.treatments ?? []).filter(({ once }) => !once);

export function CaregiverSheet({ decided, back }: { decided: SheetData; back(): void }) {
  const treatments = homeTreatments(decided);
  const { advice } = decided.decision;
  const heading = joinWithDots(
    practice.value !== null && t("practice.band"),
    nameOf(decided.child),
    showDay(decided.started_at),
  );
  const sentences = [...treatments.map(({ text }) => text), ...advice];
  const text = [heading, ...sentences.map((sentence) => capitalise(translate(sentence)))].join("\n");
  const image = () =>
    doseImage(
      heading,
      treatments.map((treatment) => [medicineName(treatment), treatment]),
    );
  return (
    <Handout title={t("medicine.sheet")} {...{ back, text, image }}>
      <h2>{heading}</h2>
      {treatments.map((treatment) => (
        <MedicineCard key={treatment.name} treatment={treatment} />
      ))}
      <Sentences messages={advice} />
    </Handout>
  );
}
