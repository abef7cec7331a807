import type { Battery, Form } from "../engine/types";
import type { DeviceName } from "../probe/devices";

export const SETTINGS_VERSION = 1;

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
  probe?: { serial: string | null; battery: Battery | null; seen_at: string };
  /** What she last picked to measure with. */
  device?: DeviceName;
  programme?: Programme;
  /** Tombstones of erased children, so that no backup restores them, and whether the hub has been told. */
  erased: Record<string, "to_tell" | "told" | "never_shared">;
  earlier_wording: Form["wording"];
  backed_up_at?: string;
  /** Made with the first backup, and the same for each one after it. */
  backup_code?: string;
}

export const firstSettings = (): Settings => ({
  format_version: SETTINGS_VERSION,
  clock_seen: SHIPPED.built_at,
  erased: {},
  earlier_wording: {},
});
