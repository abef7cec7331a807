// Stands in for navigator.serial. The bytes are those of the firmware's UART, by way of `cable`.
// Its fifth read meets noise, which by the specification ends that stream and leaves the port open.
(() => {
  let reads = 0;

  const stream = () =>
    new ReadableStream({
      async pull(reader) {
        await new Promise((resolve) => setTimeout(resolve, 100));
        if (++reads !== 5) return reader.enqueue(Uint8Array.from(await cable([], 0.3)));
        port.readable = stream();
        reader.error(new DOMException("", "FramingError"));
      },
    });

  const signals = { dataTerminalReady: true, requestToSend: true };

  const port = {
    getInfo: () => ({ usbVendorId: 0x10c4, usbProductId: 0xea60 }),
    async setSignals(changed) {
      Object.assign(signals, changed);
      await setLines(signals.dataTerminalReady, signals.requestToSend);
    },
    async open({ baudRate }) {
      if (this.readable) throw new DOMException("", "InvalidStateError");
      if (baudRate !== 115200) throw new DOMException("", "NetworkError");
      this.writable = new WritableStream({ write: (bytes) => cable([...bytes], 0) });
      this.readable = stream();
      portWas.push("opened");
    },
    async close() {
      if (this.readable.locked || this.writable.locked) throw new TypeError("A stream is locked.");
      this.readable = this.writable = null;
      portWas.push("closed");
    },
  };

  window.portWas = [];
  delete Navigator.prototype.bluetooth;
  Object.defineProperty(navigator, "serial", {
    value: { requestPort: async () => port, getPorts: async () => [port] },
  });
})();
