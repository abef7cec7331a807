import type { Bytes } from "../bytes";
import type { Oximeter } from "../python-types";

/** A byte transport to a probe or an oximeter. It does not parse the protocol. */
export interface Link {
  readonly simulated: boolean;
  /** Another maker's oximeter, and the name that it advertises. Absent for our probe. */
  readonly oximeter?: { kind: Oximeter; name: string };
  /** Rejects with a UserError. After `dropped` it may be opened again. */
  open(listener: Listener): Promise<void>;
  write(bytes: Bytes): Promise<void>;
  /** Restarts a device that has not answered. */
  wake?(): Promise<void>;
  close(): Promise<void>;
}

export interface Listener {
  pairing(): void;
  received(bytes: Uint8Array, characteristic?: string): void;
  dropped(): void;
}
