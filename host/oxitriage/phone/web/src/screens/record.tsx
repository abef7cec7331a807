/** A finished visit, exactly as it was decided. Only a correction is ever scored again. */

import { useEffect, useState } from "preact/hooks";
import { localNumber, showTime, t } from "../i18n";
import { go, type Route, route } from "../navigation";
import { Button, Choice, Field, Form } from "../parts/controls";
import { Banner, Details } from "../parts/decision";
import { CaregiverSheet, homeTreatments } from "../parts/medicine";
import { Notice, Sheet } from "../parts/notice";
import { findingsOf, ReferralNote, treatmentLines } from "../parts/referral-note";
import { Facts, joinWithDots, nameOf, Row } from "../parts/rows";
import { Screen } from "../parts/screen";
import type { Card } from "../records/card";
import type { Register } from "../records/register";
import type { Visit } from "../records/visit";
import { practice } from "../session";
import { correctionOf } from "../visit/draft";
import { openVisit } from "./visit/opening";

export interface VisitProps {
  register: Register;
  /** Of the child whose visit it is. */
  card: Card;
  id: string;
  from: Route;
}

/** Read again whenever the child's card changes. */
export function useVersions(register: Register, id: string) {
  const [versions, setVersions] = useState<Visit[]>([]);
  useEffect(() => void register.versions(id).then(setVersions), [register, id, register.cardOfVisit(id)]);
  return versions;
}

export function RecordScreen({ register, id, from }: VisitProps) {
  const [chosen, choose] = useState<string>();
  const [showing, show] = useState<"note" | "medicines" | "correction">();
  const [reason, setReason] = useState("");
  const [versions, card, form] = [useVersions(register, id), register.visitCard(id), register.form.value];
  const visit = versions.find(({ fact }) => fact === (chosen ?? card?.fact));
  if (!visit || !card) return null;
  if (showing === "note") return <ReferralNote noted={visit} form={form} back={() => show(undefined)} />;
  if (showing === "medicines") return <CaregiverSheet decided={visit} back={() => show(undefined)} />;
  const { pack } = visit.decision;
  const probe = visit.oximetry.at(-1)?.device;
  const isLatest = visit.fact === card.fact;
  const begun = register.drafts.value.get(id);
  return (
    <Screen title={nameOf(visit.child)} subtitle={showTime(card.started_at)} back={go(from)}>
      {!isLatest && <Notice tone="warning">{t("record.earlier")}</Notice>}
      <Banner decided={visit} />
      {isLatest && (
        <div class="card">
          <Row icon="file" title={t("note.title")} onClick={() => show("note")} />
          {homeTreatments(visit).length > 0 && (
            <Row icon="print" title={t("medicine.sheet")} onClick={() => show("medicines")} />
          )}
          <Row
            icon="call"
            title={t("call.title")}
            onClick={go({ screen: "follow_up", id, from: route.value })}
          />
          <Row
            icon="edit"
            title={t("record.correct")}
            onClick={() => (begun ? openVisit(register, begun) : show("correction"))}
          />
          <Row
            icon="search"
            title={t("child.not_this")}
            onClick={go({ screen: "move", id, from: route.value })}
          />
        </div>
      )}
      <Details decided={visit} form={form} />
      <Facts
        facts={[
          [t("given.title"), treatmentLines(visit).join(" ")],
          ...findingsOf(visit, form),
          [t("home.model"), pack && `${pack.name} ${localNumber(pack.version)}`],
          [
            t("record.probe"),
            probe &&
              joinWithDots(
                probe.reports ? probe.model : undefined,
                probe.serial ?? undefined,
                probe.firmware ?? undefined,
              ),
          ],
          [t("record.corrected"), visit.correction],
          [t("record.delivery"), practice.value ? undefined : t(`delivery.${card.delivery}`)],
        ]}
      />
      {versions.length > 1 && (
        <Choice
          layout="stacked"
          label={t("record.versions")}
          options={versions.map(({ fact, saved_at }, at) => [
            fact,
            joinWithDots(localNumber(at + 1), showTime(saved_at)),
          ])}
          value={visit.fact}
          onChange={choose}
        />
      )}
      {showing === "correction" && (
        <Sheet title={t("record.correct")} onClose={() => show(undefined)}>
          <Form onSubmit={() => openVisit(register, correctionOf(visit, reason.trim()))}>
            <Field label={t("record.why")} hint={t("record.kept")} value={reason} onInput={setReason} />
            <Button look="primary" icon="next" disabled={!reason.trim()}>
              {t("next")}
            </Button>
          </Form>
        </Sheet>
      )}
    </Screen>
  );
}
