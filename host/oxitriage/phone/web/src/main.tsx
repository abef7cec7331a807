import "./styles/base.css";
import "./styles/controls.css";
import "./styles/lists.css";
import "./styles/measuring.css";
import "./styles/result.css";
import { render } from "preact";
import { startEngine } from "./engine/engine";
import { App } from "./screens/app";
import { Unusable } from "./screens/entrance";
import { readLocks } from "./session";
import { guardTaps } from "./tap-guard";
import { asTrouble, Trouble } from "./trouble";
import { preferredLanguage, speak } from "./words";

const stored = isSecureContext ? readLocks() : Promise.reject(new Trouble("trouble.not_secure"));
const [storage] = await Promise.allSettled([stored, speak(preferredLanguage())]);
guardTaps();
render(
  storage.status === "fulfilled" ? <App /> : <Unusable trouble={asTrouble(storage.reason)} />,
  document.body,
);

// Python starts once the first screen has been drawn, and is ready by the time that she has named a child.
requestAnimationFrame(() =>
  setTimeout(() => {
    performance.mark("first-screen");
    startEngine();
  }),
);
