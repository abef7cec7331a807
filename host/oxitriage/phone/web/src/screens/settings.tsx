import { useState } from "preact/hooks";
import { localNumber, showDay, t } from "../i18n";
import { go, goHome } from "../navigation";
import { offline } from "../offline/updates";
import { Button, Field, Form } from "../parts/controls";
import { Notice, useTask } from "../parts/notice";
import { Facts, joinWithDots, Row } from "../parts/rows";
import { Screen } from "../parts/screen";
import { dropSentRecordings } from "../records/erasure";
import type { Register } from "../records/register";
import { changePasscode, type Session } from "../session";
import { onReserve, secureStorage } from "../storage/database";
import { Languages, useNewPasscode } from "./lock-screen";

export function Settings({ register }: { register: Register }) {
  const task = useTask();
  const { programme, probe } = register.settings.value;
  const { pack } = register.form.value;
  const makeRoom = async () => {
    const count = await dropSentRecordings(register);
    await secureStorage();
    return t("storage.freed", { count });
  };
  return (
    <Screen title={t("settings")} back={goHome}>
      {onReserve.value && (
        <Notice
          tone="warning"
          action={<Button onClick={() => task.run(makeRoom)}>{t("storage.free")}</Button>}
        >
          {t("storage.how")}
        </Notice>
      )}
      {task.outcome}
      <Languages />
      <div class="card">
        <Row icon="send" title={t("sending.title")} onClick={go({ screen: "sending" })} />
        <Row
          icon="scan"
          title={t("enrol.title")}
          detail={programme && joinWithDots(programme.name, programme.worker)}
          onClick={go({ screen: "enrol" })}
        />
        <Row icon="save" title={t("backup.title")} onClick={go({ screen: "backup" })} />
        <Row icon="lock" title={t("passcode.change")} onClick={go({ screen: "passcode" })} />
      </div>
      <Facts
        facts={[
          [
            t("home.model"),
            register.pack.value ? `${pack.name} ${localNumber(pack.version)}` : t("pack.shipped"),
          ],
          [t("record.probe"), probe && joinWithDots(probe.serial ?? undefined, showDay(probe.seen_at))],
          [t("settings.offline"), t(offline.value === "ready" ? "yes" : "no")],
          [t("settings.version"), SHIPPED.app_version],
        ]}
      />
    </Screen>
  );
}

export function Passcode({ session }: { session: Session }) {
  const [task, passcode] = [useTask(), useNewPasscode()];
  const [old, setOld] = useState("");
  const change = async () => {
    await changePasscode(session, old, passcode.chosen());
    return t("passcode.changed");
  };
  return (
    <Screen title={t("passcode.change")} back={go({ screen: "settings" })}>
      <Form onSubmit={() => task.run(change)}>
        <Field type="password" label={t("passcode.old")} value={old} onInput={setOld} />
        {passcode.fields}
        {task.outcome}
        <Button look="primary" disabled={task.busy}>
          {t("passcode.save")}
        </Button>
      </Form>
    </Screen>
  );
}
