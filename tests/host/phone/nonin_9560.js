// Stands in for Android's navigator.serial, with one paired Nonin 9560. Its bytes come from `nonin`, which
// is given what the page wrote, and answers null when the oximeter goes out of range.
(() => {
  const written = [];
  const port = {
    async open({ baudRate }) {
      if (this.readable) throw new DOMException("", "InvalidStateError");
      if (baudRate !== 9600) throw new DOMException("", "NetworkError");
      window.noninOpened = (window.noninOpened ?? 0) + 1;
      this.writable = new WritableStream({ write: (bytes) => void written.push(...bytes) });
      this.readable = new ReadableStream({
        async pull(reader) {
          await new Promise((resolve) => setTimeout(resolve, 100));
          const bytes = await nonin(written.splice(0));
          if (bytes) return reader.enqueue(Uint8Array.from(bytes));
          port.readable = null;
          reader.error(new DOMException("", "NetworkError"));
        },
      });
    },
    async close() {
      this.readable = this.writable = null;
    },
  };

  Object.defineProperty(navigator, "userAgent", { value: "Android Chrome/138" });
  Object.defineProperty(navigator, "serial", {
    value: {
      async requestPort({ filters }) {
        if (!navigator.userActivation.isActive) throw new DOMException("", "SecurityError");
        if (!filters[0].bluetoothServiceClassId.startsWith("00001101")) throw new DOMException("", "NotFoundError");
        return port;
      },
    },
  });
})();
