import type { Bytes } from "../bytes";

/** A byte transport to a probe. It does not parse the protocol. */
export interface Link {
  readonly simulated: boolean;
  /** Rejects with a UserError. After `dropped` it may be opened again. */
  open(listener: Listener): Promise<void>;
  write(bytes: Bytes): Promise<void>;
  close(): Promise<void>;
}

export interface Listener {
  pairing(): void;
  received(bytes: Uint8Array): void;
  dropped(): void;
}
