import { localNumber, showTime, t } from "../i18n";
import { go, goHome } from "../navigation";
import { Button, FileButton } from "../parts/controls";
import { ErrorNotice, Notice, useTask } from "../parts/notice";
import { Facts } from "../parts/rows";
import { Screen } from "../parts/screen";
import { fileForSupervisor, openSupervisorsFile } from "../programme/by-file";
import { versionAccepted, versionInUse } from "../programme/packs";
import { sending, sendingError } from "../programme/sync";
import { type Delivery, deliveryOf, requeueRefused } from "../records/card";
import type { Register } from "../records/register";
import type { Programme } from "../records/settings";
import { send } from "../session";
import { download } from "../sharing";

export function Sending({ register }: { register: Register }) {
  const { programme } = register.settings.value;
  const deliveries = register.newestFirst.value.map(deliveryOf);
  const count = (wanted: Delivery) => deliveries.filter((delivery) => delivery === wanted).length;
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
      {programme ? (
        <>
          {programme.hub && <ByNetwork register={register} programme={programme} />}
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

/** A manual send retries what the hub refused, since the hub may have been updated. */
const retryRefused = (register: Register) =>
  register.change((change) => {
    for (const card of register.cards.value.values()) {
      if (deliveryOf(card) === "refused") change.cards.set(card.id, requeueRefused(card));
    }
  });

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
      <Button icon="save" disabled={task.busy} onClick={() => task.run(save)}>
        {t("sending.save_file")}
      </Button>
      <FileButton onFile={(file) => task.run(() => open(file))}>{t("sending.open_file")}</FileButton>
    </section>
  );
}
