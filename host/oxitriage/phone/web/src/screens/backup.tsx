import { useState } from "preact/hooks";
import { UserError } from "../errors";
import { showTime, t } from "../i18n";
import { go } from "../navigation";
import { Button, Field, FileButton, Form } from "../parts/controls";
import { Sheet, useTask, Waiting } from "../parts/notice";
import { Facts } from "../parts/rows";
import { Screen } from "../parts/screen";
import { backup, openBackup, recoveryCodeIn } from "../records/backup";
import { restore } from "../records/restore";
import { type Session, send } from "../session";
import { download } from "../sharing";
import { RecoveryFile } from "./lock-screen";

export function Backup({ session: { register, key } }: { session: Session }) {
  const task = useTask();
  const [file, setFile] = useState<File>();
  const [recoveryCode, setRecoveryCode] = useState<string>();
  const [secret, setSecret] = useState("");
  const [soFar, setSoFar] = useState(0);
  const { backed_up_at, backup_code } = register.settings.value;
  const [lastCode, setCode] = useState<string>();
  const code = lastCode ?? backup_code;
  const save = async () => {
    const made = await backup(register, key);
    download(made.file, "backup", "oxibackup");
    setCode(made.code);
    return t("backup.saved");
  };
  const choose = async (chosen: File) => {
    setRecoveryCode(await recoveryCodeIn(chosen));
    setFile(chosen);
  };
  const restoreFrom = async (chosen: File) => {
    setSoFar(0);
    const { restored: count, damaged } = await restore(register, await openBackup(chosen, secret), setSoFar);
    setFile(undefined);
    setSecret("");
    send();
    if (damaged) throw new UserError("backup.damaged", { count, damaged });
    return t("backup.restored", { count });
  };
  return (
    <Screen title={t("backup.title")} back={go({ screen: "settings" })}>
      <p>{t("backup.why")}</p>
      <Facts facts={[[t("backup.last"), backed_up_at ? showTime(backed_up_at) : t("never")]]} />
      {!file && task.outcome}
      {code && (
        <section class="card padded unfinished" data-name="code">
          <h2>{code}</h2>
          <p>{t("backup.code")}</p>
        </section>
      )}
      <Button look="primary" icon="save" disabled={task.busy} onClick={() => task.run(save)}>
        {t("backup.save")}
      </Button>
      <FileButton onFile={choose}>{t("backup.restore")}</FileButton>
      {file && (
        <Sheet title={t("backup.restore")} onClose={() => setFile(undefined)}>
          <Form onSubmit={() => task.run(() => restoreFrom(file))}>
            <Field label={t("backup.secret")} value={secret} onInput={setSecret} />
            {task.busy ? <Waiting>{t("backup.restoring", { count: soFar })}</Waiting> : task.outcome}
            <Button look="primary" disabled={task.busy}>
              {t("backup.go")}
            </Button>
          </Form>
          {recoveryCode && <RecoveryFile code={recoveryCode} />}
        </Sheet>
      )}
    </Screen>
  );
}
