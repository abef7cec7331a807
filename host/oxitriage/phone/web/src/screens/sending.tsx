import { localNumber, showTime, t } from "../i18n";
import { go, goHome } from "../navigation";
import { Button, FileButton } from "../parts/controls";
import { ErrorNotice, Notice, useTask } from "../parts/notice";
import { Facts } from "../parts/rows";
import { Screen } from "../parts/screen";
import { fileForSupervisor, openSupervisorsFile } from "../programme/by-file";
import { amendProgramme } from "../programme/enrolment";
import { retryRefused, unsentErasures } from "../programme/outbox";
import { versionAccepted, versionInUse } from "../programme/packs";
import { hubOf, sending, sendingError } from "../programme/sync";
import { countDeliveries, type Delivery } from "../records/card";
import type { Register } from "../records/register";
import type { Programme } from "../records/settings";
import { send } from "../session";
import { download } from "../sharing";

export function Sending({ register }: { register: Register }) {
  const { programme } = register.settings.value;
  const counts = countDeliveries(register.newestFirst.value);
  const count = (delivery: Delivery) => counts[delivery];
  const erasures = unsentErasures(register.settings.value).children.length;
  return (
    <Screen title={t("sending.title")} subtitle={programme?.name} back={goHome}>
      <dl class="vitals">
        {(["unsent", "sent", "private", "refused"] as const).map(
          (delivery, index) =>
            (index < 2 || count(delivery) > 0) && (
              <div key={delivery} data-name={delivery}>
                <dt>{t(`delivery.${delivery}`)}</dt>
                <dd>{localNumber(count(delivery))}</dd>
              </div>
            ),
        )}
      </dl>
      {count("refused") > 0 && <Notice tone="warning">{t("sending.refused")}</Notice>}
      {erasures > 0 && <Notice tone="warning">{t("sending.erasures", { count: erasures })}</Notice>}
      {programme ? (
        <>
          <Joining register={register} programme={programme} />
          {hubOf(programme) && <ByNetwork register={register} programme={programme} />}
          <ByFile register={register} programme={programme} />
        </>
      ) : (
        <>
          <p>{t("sending.no_programme")}</p>
          <Button look="primary" icon="scan" onClick={go({ screen: "enrol" })}>
            {t("enrol.title")}
          </Button>
          <Button icon="save" onClick={go({ screen: "backup" })}>
            {t("backup.title")}
          </Button>
        </>
      )}
    </Screen>
  );
}

interface Props {
  register: Register;
  programme: Programme;
}

function Joining({ register, programme }: Props) {
  const dismiss = (label: string) => (
    <Button
      onClick={() => amendProgramme(register, programme, { joining: undefined, link_refused: undefined })}
    >
      {label}
    </Button>
  );
  if (programme.joining) return <Notice action={dismiss(t("cancel"))}>{t("enrol.waiting")}</Notice>;
  if (!programme.link_refused) return null;
  return (
    <Notice tone="warning" action={dismiss(t("enrol.understood"))}>
      {t("enrol.refused")}
    </Notice>
  );
}

const ByNetwork = ({ register, programme: { heard_at } }: Props) => (
  <>
    <ErrorNotice error={sending.value ? null : sendingError.value} />
    <Button
      look="primary"
      icon="send"
      disabled={sending.value}
      onClick={() => retryRefused(register).finally(send)}
    >
      {t(sending.value ? "sending.now" : "sending.send")}
    </Button>
    <Facts facts={[[t("sending.heard"), heard_at ? showTime(heard_at) : t("never")]]} />
  </>
);

function ByFile({ register, programme }: Props) {
  const task = useTask();
  const save = async () => {
    await retryRefused(register);
    download(await fileForSupervisor(register, programme), "visits", "age");
    return t("sending.file_saved");
  };
  const open = async (file: File) => {
    if ((await openSupervisorsFile(register, programme, file)) === "receipt")
      return t("sending.receipt_taken");
    const version = versionAccepted(register);
    return version === versionInUse(register) ? t("pack.in_use", { version }) : t("pack.waiting");
  };
  return (
    <section class="stack">
      <h2>{t("sending.by_file")}</h2>
      {task.outcome}
      {programme.more && !hubOf(programme) && <Notice>{t("sending.more")}</Notice>}
      <Button icon="save" disabled={task.busy} onClick={() => task.run(save)}>
        {t("sending.save_file")}
      </Button>
      <FileButton onFile={(file) => task.run(() => open(file))}>{t("sending.open_file")}</FileButton>
    </section>
  );
}
