/** Verifies the programme's signed envelopes. The payload is not parsed until the signature is checked. */

import { fromBase64, utf8 } from "../bytes";
import { UserError } from "../errors";
import type { Signed } from "../python-types";
import type { Programme } from "../records/settings";

const VERSION = 1;

export const verifyKey = ({ verify_key }: Pick<Programme, "verify_key">) =>
  crypto.subtle.importKey("raw", fromBase64(verify_key), { name: "ECDSA", namedCurve: "P-256" }, false, [
    "verify",
  ]);

/** Returns the payload's text if the signature is valid. */
export async function verified(programme: Programme, envelope: Signed | null): Promise<string> {
  if (envelope?.format !== "oxitriage-signed") throw new UserError("trouble.not_from_supervisor");
  if (envelope.format_version > VERSION) throw new UserError("trouble.newer");
  const check = async () =>
    typeof envelope.payload === "string" &&
    crypto.subtle.verify(
      { name: "ECDSA", hash: "SHA-256" },
      await verifyKey(programme),
      fromBase64(envelope.signature),
      utf8(envelope.payload),
    );
  if (!(await check().catch(() => false))) throw new UserError("trouble.signature");
  return envelope.payload;
}
