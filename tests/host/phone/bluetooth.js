// A fake navigator.bluetooth with Chrome's quirks. Every operation goes to radio.py. A test may set
// `window.scanError` to Chrome's message, or `window.slowProbe` to a promise that each connection waits for.
(() => {
  let busy = false;
  let generation = 0;
  let allowed = [];
  const streams = new Map();

  const failure = (name, message = name) => new DOMException(message, name);

  async function operation(madeIn, name, ...args) {
    if (!device.gatt.connected) throw failure("NetworkError");
    if (madeIn !== generation) throw failure("InvalidStateError");
    if (busy) {
      await radio("overlap");
      throw failure("NetworkError");
    }
    busy = true;
    const { error } = await radio(name, ...args);
    busy = false;
    if (madeIn !== generation) throw failure("NetworkError");
    if (error) throw failure(error);
  }

  function characteristic(uuid) {
    const madeIn = generation;
    const made = Object.assign(new EventTarget(), {
      uuid,
      readValue: () => operation(madeIn, "read", uuid),
      writeValueWithResponse: (bytes) => operation(madeIn, "write", uuid, [...bytes]),
      async startNotifications() {
        await operation(madeIn, "subscribe", uuid);
        streams.set(uuid, made);
      },
    });
    return made;
  }

  function disconnected() {
    if (!device.gatt.connected) return;
    device.gatt.connected = false;
    generation++;
    streams.clear();
    device.dispatchEvent(new Event("gattserverdisconnected"));
  }

  async function listen() {
    for (const madeIn = generation; madeIn === generation; ) {
      const { packets, connected } = await radio("listen");
      if (madeIn !== generation) return;
      for (const [uuid, packet] of packets) {
        const stream = streams.get(uuid);
        if (!stream) continue;
        stream.value = new DataView(Uint8Array.from(packet).buffer);
        stream.dispatchEvent(new Event("characteristicvaluechanged"));
      }
      if (!connected) disconnected();
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  }

  const device = Object.assign(new EventTarget(), {
    gatt: {
      connected: false,
      // As in Chrome's older releases, and against the specification, `disconnect` does not abort this.
      async connect() {
        await window.slowProbe;
        if ((await radio("connect")).error) throw failure("NetworkError");
        this.connected = true;
        listen();
        return this;
      },
      disconnect() {
        if (this.connected) radio("disconnect");
        disconnected();
      },
      async getPrimaryService(service) {
        if (!this.connected) throw failure("NetworkError");
        if (!allowed.includes(service)) throw failure("SecurityError");
        return {
          async getCharacteristic(uuid) {
            if ((await radio("find", service, uuid)).error) throw failure("NotFoundError");
            return characteristic(uuid);
          },
        };
      },
    },
  });

  Object.defineProperty(navigator, "bluetooth", {
    value: {
      async requestDevice({ filters, optionalServices = [] }) {
        if (!navigator.userActivation.isActive) throw failure("SecurityError");
        if (window.scanError) throw failure("NotFoundError", window.scanError);
        const { error, name } = await radio("choose", filters);
        if (error) throw failure("NotFoundError", "User cancelled the requestDevice() chooser.");
        allowed = [...optionalServices, ...filters.flatMap(({ services = [] }) => services)];
        return Object.assign(device, { name });
      },
    },
  });
})();
