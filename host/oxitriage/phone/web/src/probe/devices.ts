/** The devices that she can measure with, and how to reach each. */

import { bluetoothLink, hasBluetooth } from "./bluetooth";
import type { Link } from "./link";
import { hasBluetoothSerial, hasSerial, nonin9560Link, serialLink } from "./serial";

interface Device {
  isAvailable(): boolean;
  /** Must be called from a user gesture. With `another`, the browser's chooser is always shown. */
  link(another: boolean): Promise<Link>;
}

const DEVICES = {
  probe: { isAvailable: hasBluetooth, link: (another) => bluetoothLink(null, another) },
  cable: { isAvailable: hasSerial, link: serialLink },
  nonin_le: { isAvailable: hasBluetooth, link: (another) => bluetoothLink("nonin-le", another) },
  nonin_9560: { isAvailable: hasBluetoothSerial, link: nonin9560Link },
  bci: { isAvailable: hasBluetooth, link: (another) => bluetoothLink("bci", another) },
  plx: { isAvailable: hasBluetooth, link: (another) => bluetoothLink("plx", another) },
} satisfies Record<string, Device>;

export type DeviceName = keyof typeof DEVICES;

export const availableDevices = () =>
  (Object.keys(DEVICES) as DeviceName[]).filter((name) => DEVICES[name].isAvailable());

/** The one that she picked last, or else the first that this browser can reach. */
export const usualDevice = (picked?: DeviceName): DeviceName | undefined =>
  availableDevices().find((name) => name === picked) ?? availableDevices()[0];

export const linkTo = (name: DeviceName, { another = false } = {}) => DEVICES[name].link(another);
