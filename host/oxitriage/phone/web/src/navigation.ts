/** The current screen. The URL never changes, so nothing about a child reaches the browser's history. */

import { signal } from "@preact/signals";
import type { NewsFact } from "./records/facts";
import type { OpenVisit } from "./visit/open-visit";

export type Route =
  | { screen: "home" | "find" | "tasks" | "sending" | "enrol" | "settings" | "backup" | "passcode" }
  | { screen: "visit"; visit: OpenVisit }
  | { screen: "child" | "details" | "merge"; child: string }
  | { screen: "record" | "follow_up" | "move" | "register"; id: string; from: Route }
  | { screen: "outcome"; id: string; from: Route; corrects: NewsFact };

export const route = signal<Route>({ screen: "home" });

export const go = (to: Route) => () => {
  route.value = to;
};

export const goHome = go({ screen: "home" });

let back: (() => void) | undefined;

/** Routes the phone's back button to the screen's, by keeping one spare entry in the history. */
export function setBack(action: (() => void) | undefined) {
  back = action;
  if (back && !history.state) history.pushState("spare", "");
}

addEventListener("popstate", () => {
  if (location.hash) return; // An enrolment link was opened.
  const action = back;
  setBack(action);
  action?.();
});

/** An enrolment link that the app was opened with. It holds a secret, so it leaves the address bar at once. */
export const invitationLink = signal<string | null>(null);

function takeLink() {
  if (!location.hash.startsWith("#enrol=")) return;
  invitationLink.value = location.hash;
  history.replaceState(null, "", location.pathname);
}
takeLink();
addEventListener("hashchange", takeLink);
