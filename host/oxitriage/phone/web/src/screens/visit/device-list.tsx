/** What she measures with: a button that names it, and the list from which she picks another. */

import { useState } from "preact/hooks";
import { t } from "../../i18n";
import { Button, Choice } from "../../parts/controls";
import { Sheet } from "../../parts/notice";
import { availableDevices, type DeviceName, usualDevice } from "../../probe/devices";
import type { Register } from "../../records/register";

export function DeviceList({ register, onPick }: { register: Register; onPick(name: DeviceName): void }) {
  const [isOpen, setOpen] = useState(false);
  const usual = usualDevice(register.settings.value.device);
  if (!usual) return null;
  const pick = (device: DeviceName = usual) => {
    setOpen(false);
    onPick(device);
    register
      .change((change) => change.set({ device }))
      .catch(() => {
        // This measurement goes on, and she picks again next time.
      });
  };
  return (
    <>
      <Button look="quiet" icon={usual === "cable" ? "cable" : "bluetooth"} onClick={() => setOpen(true)}>
        {t("device.change", { name: t(`device.name.${usual}`) })}
      </Button>
      {isOpen && (
        <Sheet title={t("device.title")} onClose={() => setOpen(false)}>
          <Choice
            layout="stacked"
            label={t("device.which")}
            options={availableDevices().map((name) => [name, t(`device.name.${name}`)])}
            value={usual}
            onChange={pick}
          />
        </Sheet>
      )}
    </>
  );
}
