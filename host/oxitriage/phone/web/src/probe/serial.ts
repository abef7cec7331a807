/** Web Serial, for a probe on a laptop's USB cable. */

import type { Bytes } from "../bytes";
import { UserError } from "../errors";
import type { Link, Listener } from "./link";

export const hasSerial = () => navigator.serial !== undefined && !/Android/.test(navigator.userAgent);

/** Must be called from a user gesture. */
export async function serialLink(): Promise<Link> {
  const port = await navigator.serial.requestPort().catch(() => {
    throw new UserError("probe.none_chosen");
  });
  return new SerialLink(port);
}

class SerialLink implements Link {
  readonly simulated = false;
  private reader?: ReadableStreamDefaultReader<Uint8Array>;
  private writer?: WritableStreamDefaultWriter<Uint8Array>;

  constructor(private port: SerialPort) {}

  async open(listener: Listener) {
    await this.close();
    await this.findAgain();
    await this.port.open({ baudRate: SHIPPED.probe.baud, bufferSize: 8192 }).catch(() => {
      throw new UserError("probe.port_busy");
    });
    this.writer = this.port.writable?.getWriter();
    this.listen(listener);
  }

  /** A replugged cable may appear as a new port, so find it by its USB IDs among the connected ports. */
  private async findAgain() {
    const kind = (port: SerialPort) => JSON.stringify(port.getInfo());
    const ports = await navigator.serial.getPorts();
    if (ports.includes(this.port)) return;
    this.port = ports.find((port) => kind(port) === kind(this.port)) ?? this.port;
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
