/** The home screen's warnings. Each shows only when it applies. */

import { engineState, startEngine } from "../engine/engine";
import { showClock, t } from "../i18n";
import { go } from "../navigation";
import { applyUpdate, install, offline, update } from "../offline/updates";
import { Button } from "../parts/controls";
import { ErrorNotice, Notice } from "../parts/notice";
import { hasBluetooth } from "../probe/bluetooth";
import { hasSerial } from "../probe/serial";
import { clockDoubt, trustClock } from "../records/clock";
import type { Register } from "../records/register";
import { visitsToConvert } from "../records/released";
import { readingError } from "../session";
import { onReserve, persistent } from "../storage/database";

export function OfflineNotice() {
  if (offline.value === "ready") return null;
  if (offline.value === "downloading") return <Notice icon="save">{t("offline.downloading")}</Notice>;
  return (
    <Notice tone="warning" action={<Button onClick={install}>{t("try_again")}</Button>}>
      {t("offline.failed")}
    </Notice>
  );
}

export const ClockQuestion = ({ onConfirm }: { onConfirm(): unknown }) => (
  <Notice tone="warning" icon="clock" action={<Button onClick={onConfirm}>{t("clock.right")}</Button>}>
    {t("clock.doubtful", { time: showClock() })}
  </Notice>
);

export function ClockNotice({ register }: { register: Register }) {
  const doubt = clockDoubt(register.settings.value);
  if (!doubt) return null;
  if (doubt !== "impossible") return <ClockQuestion onConfirm={() => trustClock(register)} />;
  return (
    <Notice tone="warning" icon="clock">
      {t("clock.wrong", { time: showClock() })}
    </Notice>
  );
}

export const StorageNotice = () =>
  onReserve.value ? (
    <Notice
      tone="bad"
      action={<Button onClick={go({ screen: "settings" })}>{t("storage.make_room")}</Button>}
    >
      {t("storage.nearly_full")}
    </Notice>
  ) : null;

export const Notices = ({ register }: { register: Register }) => (
  <>
    <ClockNotice register={register} />
    <StorageNotice />
    {register.settings.value.programme?.revoked && (
      <Notice tone="bad" action={<Button onClick={go({ screen: "enrol" })}>{t("enrol.title")}</Button>}>
        {t("trouble.revoked")}
      </Notice>
    )}
    {engineState.value === "ready" && <ErrorNotice error={readingError.value} />}
    {visitsToConvert.value > 0 && (
      <Notice icon="again">{t("storage.upgrading", { count: visitsToConvert.value })}</Notice>
    )}
    {!persistent.value && register.cards.value.size > 0 && (
      <Notice tone="warning">{t("storage.not_persistent")}</Notice>
    )}
    <OfflineNotice />
    {engineState.value === "failed" && (
      <Notice tone="bad" action={<Button onClick={startEngine}>{t("try_again")}</Button>}>
        {t("trouble.engine")}
      </Notice>
    )}
    {!hasBluetooth() && !hasSerial() && <Notice icon="bluetooth">{t("probe.no_bluetooth")}</Notice>}
    {register.nextPack.value && <Notice icon="book">{t("pack.waiting")}</Notice>}
    {update.value && (
      <Notice icon="save" action={<Button onClick={applyUpdate}>{t("update.now")}</Button>}>
        {t("update.ready")}
      </Notice>
    )}
  </>
);
