/** What the programme has signed. Nothing inside is read before the signature has been checked. */

import { fromBase64, utf8 } from "../bytes";
import type { Signed } from "../python-types";
import type { Programme } from "../records/settings";
import { Trouble } from "../trouble";

const VERSION = 1;

export const verifyKey = ({ verify_key }: Pick<Programme, "verify_key">) =>
  crypto.subtle.importKey("raw", fromBase64(verify_key), { name: "ECDSA", namedCurve: "P-256" }, false, [
    "verify",
  ]);

/** The payload's text. */
export async function verified(programme: Programme, envelope: Signed | null): Promise<string> {
  if (envelope?.format !== "oxitriage-signed") throw new Trouble("trouble.not_from_supervisor");
  if (envelope.format_version > VERSION) throw new Trouble("trouble.newer");
  const check = async () =>
    typeof envelope.payload === "string" &&
    crypto.subtle.verify(
      { name: "ECDSA", hash: "SHA-256" },
      await verifyKey(programme),
      fromBase64(envelope.signature),
      utf8(envelope.payload),
    );
  if (!(await check().catch(() => false))) throw new Trouble("trouble.signature");
  return envelope.payload;
}
