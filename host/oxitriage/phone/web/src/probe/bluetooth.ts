/** Web Bluetooth. A page cannot pair: it reads a protected value, and the system asks for the passkey. */

import type { Bytes } from "../bytes";
import { pause } from "../calendar";
import { UserError } from "../errors";
import type { Oximeter, OximeterProfile } from "../python-types";
import type { Link, Listener } from "./link";

const CONNECT_TIMEOUT_MS = 12_000;
const { service, stream, command, gate, write_bytes } = SHIPPED.probe;
const PROBE = { service, characteristics: [stream], name_prefix: null };

/** The chosen device. Later visits skip the chooser, until a reload or a failed connection. */
let chosen: { device: BluetoothDevice; kind: Oximeter | null } | undefined;
/** The signal of the most recently opened link, aborted when that link closes. */
let latestLinkSignal: AbortSignal | undefined;

export const hasBluetooth = () => navigator.bluetooth !== undefined;

const profileOf = (kind: Oximeter | null): OximeterProfile => (kind && SHIPPED.oximeters[kind]) || PROBE;

/** Chrome throws NotFoundError for a closed chooser and for most failures. Only the message differs. */
function chooserError({ name, message }: Error) {
  if (/not supported|Low Energy not available/.test(message)) return new UserError("probe.no_bluetooth");
  if (/adapter not available/.test(message)) return new UserError("probe.no_adapter");
  const isRefusal = name !== "NotFoundError" || /denied|disabled|blocked/.test(message);
  return new UserError(isRefusal ? "probe.not_allowed" : "probe.none_chosen");
}

/** To that kind of oximeter or, with none, to our probe. Must be called from a user gesture. */
export async function bluetoothLink(kind: Oximeter | null, another: boolean): Promise<Link> {
  if (chosen?.kind === kind && !another) return new BluetoothLink(chosen.device, kind);
  const { service, name_prefix } = profileOf(kind);
  const filters = [{ services: [service] }, ...(name_prefix ? [{ namePrefix: name_prefix }] : [])];
  try {
    const device = await navigator.bluetooth.requestDevice({ filters, optionalServices: [service] });
    return new BluetoothLink(device, kind);
  } catch (error) {
    throw chooserError(error as Error);
  }
}

class BluetoothLink implements Link {
  readonly simulated = false;
  readonly oximeter;
  private commands?: BluetoothRemoteGATTCharacteristic;
  private listening = new AbortController();

  constructor(
    private readonly device: BluetoothDevice,
    private readonly kind: Oximeter | null,
  ) {
    this.oximeter = kind ? { kind, name: device.name ?? "" } : undefined;
  }

  /** Rediscovers the characteristics each time, since the browser's handles end with the connection. */
  async open(listener: Listener) {
    await this.close();
    this.listening = new AbortController();
    const { signal } = this.listening;
    latestLinkSignal = signal;
    const notFound = new UserError(this.kind ? "oximeter.not_found" : "probe.not_found");
    const found = await Promise.race([this.discover().catch(() => undefined), pause(CONNECT_TIMEOUT_MS)]);
    signal.throwIfAborted();
    // A device that the browser has dropped from its list never connects again, until it is chosen anew.
    chosen = found ? { device: this.device, kind: this.kind } : undefined;
    if (!found) throw notFound;
    if (found.gate) listener.pairing();
    // Chrome's errors do not distinguish a wrong passkey from a cancelled prompt.
    await found.gate?.readValue().catch(() => {
      throw new UserError("probe.not_paired");
    });
    for (const stream of found.streams) {
      const received = ({ value, uuid }: BluetoothRemoteGATTCharacteristic) =>
        value &&
        listener.received(new Uint8Array(value.buffer, value.byteOffset, value.byteLength).slice(), uuid);
      stream.addEventListener("characteristicvaluechanged", () => received(stream), { signal });
      await stream.startNotifications().catch(() => {
        throw notFound;
      });
    }
    this.device.addEventListener("gattserverdisconnected", () => listener.dropped(), { signal });
    this.commands = found.command;
  }

  private async discover() {
    const server = await (this.device.gatt as BluetoothRemoteGATTServer).connect();
    // In older Chrome `disconnect` does not stop a `connect`, and a connected probe serves no other phone.
    if (latestLinkSignal?.aborted) server.disconnect();
    const profile = profileOf(this.kind);
    const primary = await server.getPrimaryService(profile.service);
    const streams: BluetoothRemoteGATTCharacteristic[] = [];
    for (const uuid of profile.characteristics) {
      const offered = await primary.getCharacteristic(uuid).catch(() => undefined);
      if (offered) streams.push(offered);
    }
    if (!streams.length) return undefined;
    if (this.kind) return { streams };
    return {
      streams,
      gate: await primary.getCharacteristic(gate),
      command: await primary.getCharacteristic(command),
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
