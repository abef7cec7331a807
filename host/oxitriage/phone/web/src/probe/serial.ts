/** Web Serial, for a probe on a laptop's USB cable, and for a Nonin 9560 over classic Bluetooth. */

import type { Bytes } from "../bytes";
import { pause } from "../calendar";
import { UserError } from "../errors";
import type { Link, Listener } from "./link";

const SERIAL_PORT_PROFILE = "00001101-0000-1000-8000-00805f9b34fb";
const ESPRESSIF = 0x303a;
/** Ctrl-B leaves MicroPython's raw prompt, and Ctrl-D runs the firmware. */
const SOFT_REBOOT = Uint8Array.of(0x0d, 0x02, 0x04);
const RESET_MS = 100;

/** Later visits skip the chooser, until a reload. */
let chosenNonin: SerialPort | undefined;

export const hasBluetoothSerial = () => navigator.serial !== undefined;
export const hasSerial = () => hasBluetoothSerial() && !/Android/.test(navigator.userAgent);

/** Must be called from a user gesture. */
export async function serialLink(): Promise<Link> {
  const port = await navigator.serial.requestPort().catch(() => {
    throw new UserError("probe.none_chosen");
  });
  return new ProbeLink(port, SHIPPED.probe.baud);
}

/** Must be called from a user gesture. The chooser lists only oximeters that are already paired. */
export async function nonin9560Link(another: boolean): Promise<Link> {
  if (!chosenNonin || another) {
    const filters = [{ bluetoothServiceClassId: SERIAL_PORT_PROFILE }];
    chosenNonin = await navigator.serial.requestPort({ filters }).catch(() => {
      throw new UserError("oximeter.pair_first");
    });
  }
  return new SerialLink(chosenNonin, SHIPPED.nonin_baud, { kind: "nonin", name: "" });
}

class SerialLink implements Link {
  readonly simulated = false;
  private reader?: ReadableStreamDefaultReader<Uint8Array>;
  private writer?: WritableStreamDefaultWriter<Uint8Array>;

  constructor(
    protected port: SerialPort,
    private readonly baudRate: number,
    readonly oximeter?: Link["oximeter"],
  ) {}

  async open(listener: Listener) {
    await this.close();
    await this.port.open({ baudRate: this.baudRate, bufferSize: 8192 }).catch(() => {
      throw new UserError(this.oximeter ? "oximeter.not_found" : "probe.port_busy");
    });
    this.writer = this.port.writable?.getWriter();
    this.listen(listener);
  }

  /** A line error ends the stream and the port offers a new one. Reopening the port could reset the board. */
  private async listen(listener: Listener) {
    for (let stream = this.port.readable; stream; stream = this.port.readable) {
      const reader = stream.getReader();
      this.reader = reader;
      const next = () => reader.read().catch(() => undefined);
      for (let read = await next(); read?.value; read = await next()) listener.received(read.value);
      if (this.reader !== reader) return;
      if (this.port.readable === stream) break;
    }
    listener.dropped();
  }

  async write(bytes: Bytes) {
    await this.writer?.write(bytes);
  }

  async close() {
    const { reader, writer } = this;
    this.reader = this.writer = undefined;
    if (!reader) return;
    await Promise.allSettled([reader.cancel(), writer?.abort()]);
    reader.releaseLock();
    writer?.releaseLock();
    await this.port.close().catch(() => {
      // The cable was unplugged, so the port is already closed.
    });
  }
}

class ProbeLink extends SerialLink {
  /** A replugged cable may appear as a new port, so find it by its USB IDs among the connected ports. */
  override async open(listener: Listener) {
    await this.close();
    const kind = (port: SerialPort) => JSON.stringify(port.getInfo());
    const ports = await navigator.serial.getPorts();
    if (!ports.includes(this.port))
      this.port = ports.find((port) => kind(port) === kind(this.port)) ?? this.port;
    await super.open(listener);
  }

  /** As `reset_board` does: RTS without DTR resets a board with a bridge, but sends an S3 to its loader. */
  async wake() {
    if (this.port.getInfo().usbVendorId === ESPRESSIF) return this.write(SOFT_REBOOT);
    await this.port.setSignals({ dataTerminalReady: false, requestToSend: true });
    await pause(RESET_MS);
    await this.port.setSignals({ requestToSend: false });
    await this.port.setSignals({ dataTerminalReady: false }); // Windows sends RTS only with DTR.
    await pause(RESET_MS);
    await this.port.setSignals({ dataTerminalReady: true, requestToSend: true });
  }
}
