/** Web Bluetooth. A page cannot pair: it reads a protected value, and the system asks for the passkey. */

import type { Bytes } from "../bytes";
import { pause } from "../calendar";
import { UserError } from "../errors";
import type { Link, Listener } from "./link";

const CONNECT_TIMEOUT_MS = 12_000;
const { service, stream, command, gate, write_bytes } = SHIPPED.probe;

/** The chosen probe. Later visits skip the chooser, until a reload or a failed connection. */
let chosen: BluetoothDevice | undefined;
/** The signal of the most recently opened link, aborted when that link closes. */
let latestLinkSignal: AbortSignal | undefined;

export const hasBluetooth = () => navigator.bluetooth !== undefined;
export const hasChosenProbe = () => chosen !== undefined;

/** Must be called from a user gesture. */
export async function bluetoothLink({ another = false } = {}): Promise<Link> {
  if (chosen && !another) return new BluetoothLink(chosen);
  try {
    return new BluetoothLink(await navigator.bluetooth.requestDevice({ filters: [{ services: [service] }] }));
  } catch (error) {
    // Chrome throws NotFoundError for both a closed chooser and a denied permission. Only the message
    // differs.
    const { name, message } = error as Error;
    const isRefusal = name !== "NotFoundError" || /denied|disabled|blocked/.test(message);
    throw new UserError(isRefusal ? "probe.not_allowed" : "probe.none_chosen");
  }
}

class BluetoothLink implements Link {
  readonly simulated = false;
  private commands?: BluetoothRemoteGATTCharacteristic;
  private listening = new AbortController();

  constructor(private readonly device: BluetoothDevice) {}

  /** Rediscovers the characteristics each time, since the browser's handles end with the connection. */
  async open(listener: Listener) {
    await this.close();
    this.listening = new AbortController();
    const { signal } = this.listening;
    latestLinkSignal = signal;
    const probe = await Promise.race([this.discover().catch(() => undefined), pause(CONNECT_TIMEOUT_MS)]);
    signal.throwIfAborted();
    // A device that the browser has dropped from its list never connects again, until it is chosen anew.
    chosen = probe ? this.device : undefined;
    if (!probe) throw new UserError("probe.not_found");
    listener.pairing();
    // Chrome's errors do not distinguish a wrong passkey from a cancelled prompt.
    await probe.gate.readValue().catch(() => {
      throw new UserError("probe.not_paired");
    });
    const received = ({ value }: BluetoothRemoteGATTCharacteristic) =>
      value && listener.received(new Uint8Array(value.buffer, value.byteOffset, value.byteLength).slice());
    probe.stream.addEventListener("characteristicvaluechanged", () => received(probe.stream), { signal });
    await probe.stream.startNotifications().catch(() => {
      throw new UserError("probe.not_found");
    });
    this.device.addEventListener("gattserverdisconnected", () => listener.dropped(), { signal });
    this.commands = probe.command;
  }

  private async discover() {
    const server = await (this.device.gatt as BluetoothRemoteGATTServer).connect();
    // In older Chrome `disconnect` does not stop a `connect`, and a connected probe serves no other phone.
    if (latestLinkSignal?.aborted) server.disconnect();
    const probeService = await server.getPrimaryService(service);
    return {
      gate: await probeService.getCharacteristic(gate),
      stream: await probeService.getCharacteristic(stream),
      command: await probeService.getCharacteristic(command),
    };
  }

  /** Writes in chunks that fit the minimum MTU, since a page cannot query the negotiated one. */
  async write(bytes: Bytes) {
    for (let at = 0; at < bytes.length; at += write_bytes) {
      await this.commands?.writeValueWithResponse(bytes.slice(at, at + write_bytes));
    }
  }

  async close() {
    this.listening.abort();
    this.commands = undefined;
    this.device.gatt?.disconnect();
  }
}
