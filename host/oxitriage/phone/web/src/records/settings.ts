import { DAY_MS } from "../calendar";
import type { Battery, Form } from "../engine/types";
import type { DeviceName } from "../probe/devices";
import type { LabResults, News } from "./facts";

/** The version of the whole storage. Version 1 held revisions of visits: see released.ts. */
export const SETTINGS_VERSION = 2;

/** Whether the hub has been told of an erasure. */
export type Tombstone = "to_tell" | "told" | "never_shared";

export interface Programme {
  id: string;
  name: string;
  worker: string;
  /** Null where records travel by file alone. */
  hub: string | null;
  recipient: string;
  verify_key: string;
  credential: string;
  /** The single-use code, which messages carry until the hub has answered one. */
  code: string;
  /** Changes when the hub is restored from a backup. */
  epoch?: { name: string; since: string };
  heard_at?: string;
  /** How far the phone has read the hub's facts, when the hub said so, and whether it had more. */
  cursor?: string | null;
  cursor_at?: string;
  more?: boolean;
  /** The hub no longer takes the credential. */
  revoked?: true;
  /** A new link to the same programme. The working credential stays until the hub has accepted this one. */
  joining?: Pick<Programme, "code" | "credential" | "hub"> & {
    /** The age key for replies to files that carry this link, by which they are told from older ones. */
    identity: string;
  };
  link_refused?: true;
}

export interface Pack {
  text: string;
  form: Form;
  /** The build of the app that made the form. Another may add to the protocol under the same pack. */
  built_at?: string;
}

export interface Settings {
  format_version: number;
  /** The latest time that the clock was believed to show. */
  clock_seen: string;
  clock_differs_from_hub?: boolean;
  /** This clock minus the hub's, if over a day, and when this clock measured it. */
  clock_error?: { ms: number; at: string };
  /** The facts made while the clock was set back, and the last time that it was seen to show. */
  unplaced?: { id: string; child: string; visit?: string; at: string }[];
  wrong_clock_seen?: string;
  probe?: { serial: string | null; battery: Battery | null; seen_at: string };
  /** What she last picked to measure with. */
  device?: DeviceName;
  programme?: Programme;
  /** Raised when everything must be sent again. */
  round: number;
  /** This phone's age key, which opens the hub's files. It is never taken from a backup. */
  identity?: string;
  /** Tombstones of erased children and visits, so that no backup restores them. */
  erased: Record<string, Tombstone>;
  erased_visits: Record<string, Tombstone>;
  /** The outcome form's answers, kept in case the app is killed during a call. */
  unsaved_outcome?: { visit: string; news: News; labs: LabResults };
  earlier_wording: Form["wording"];
  backed_up_at?: string;
  /** Made with the first backup, and the same for each one after it. */
  backup_code?: string;
}

/** Fills in what an earlier version's settings, or a new phone's, lack. */
export const settingsFrom = (stored?: Settings): Settings => ({
  clock_seen: SHIPPED.built_at,
  round: 0,
  erased: {},
  erased_visits: {},
  earlier_wording: {},
  ...stored,
  format_version: SETTINGS_VERSION,
});

export const isClockSetBack = ({ clock_seen }: Settings) => Date.now() < Date.parse(clock_seen) - DAY_MS;
