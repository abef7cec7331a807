import "./styles/base.css";
import "./styles/controls.css";
import "./styles/lists.css";
import "./styles/measuring.css";
import "./styles/result.css";
import "./styles/signs.css";
import { render } from "preact";
import { startEngine } from "./engine/engine";
import { asUserError, UserError } from "./errors";
import { loadLanguage, preferredLanguage } from "./i18n";
import { App } from "./screens/app";
import { FatalError } from "./screens/lock-screen";
import { readLocks } from "./session";
import { guardTaps } from "./tap-guard";

const stored = isSecureContext ? readLocks() : Promise.reject(new UserError("trouble.not_secure"));
const [storage] = await Promise.allSettled([stored, loadLanguage(preferredLanguage())]);
guardTaps();
render(
  storage.status === "fulfilled" ? <App /> : <FatalError error={asUserError(storage.reason)} />,
  document.body,
);

// Start Python after the first paint. It is ready by the time that a child has been registered.
requestAnimationFrame(() =>
  setTimeout(() => {
    performance.mark("first-screen");
    startEngine();
  }),
);
