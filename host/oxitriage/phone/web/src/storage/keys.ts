/**
 * Envelope encryption: one random AES-GCM key encrypts all records. It is stored only in "locks", wrapped
 * with a key derived from the passcode or from the recovery code.
 */

import { type Bytes, base64, concatBytes, fromBase64, random, utf8 } from "../bytes";
import { latinDigits } from "../digits";
import { UserError } from "../errors";

/** OWASP's figure for PBKDF2 with SHA-256. It is stored in each lock, so it can rise. */
const PBKDF2_ROUNDS = 600_000;
const MAX_PBKDF2_ROUNDS = 20 * PBKDF2_ROUNDS;
const NONCE_BYTES = 12;
const CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
export const MIN_PASSCODE_LENGTH = 10;
const MIN_DISTINCT_LETTERS = 4;

/** An offline attack tries every date and telephone number within hours, so letters are required. */
export const isGuessable = (passcode: string) =>
  passcode.length < MIN_PASSCODE_LENGTH ||
  new Set(passcode.match(/[\p{L}\p{M}]/gu)).size < MIN_DISTINCT_LETTERS;

export interface Lock {
  rounds: number;
  salt: string;
  key: string;
}

export interface Locks {
  passcode: Lock;
  /** `code` is the recovery code, encrypted with age so that only the programme can read it. */
  recovery?: Lock & { code: string };
}

export const newKey = () =>
  crypto.subtle.generateKey({ name: "AES-GCM", length: 256 }, true, ["encrypt", "decrypt"]);

/** The name is authenticated too, so that one record cannot be passed off as another. */
export async function encrypt(key: CryptoKey, name: string, plain: BufferSource): Promise<Bytes> {
  const iv = random(NONCE_BYTES);
  const ciphertext = await crypto.subtle.encrypt(
    { name: "AES-GCM", iv, additionalData: utf8(name) },
    key,
    plain,
  );
  return concatBytes([iv, new Uint8Array(ciphertext)]);
}

export async function decrypt(key: CryptoKey, name: string, ciphertext: Bytes): Promise<Bytes> {
  const algorithm = { name: "AES-GCM", iv: ciphertext.subarray(0, NONCE_BYTES), additionalData: utf8(name) };
  return new Uint8Array(await crypto.subtle.decrypt(algorithm, key, ciphertext.subarray(NONCE_BYTES)));
}

async function deriveKey(secret: string, salt: Bytes, rounds: number) {
  // The same passcode must open the lock whichever digits her keyboard gives today.
  const typed = utf8(latinDigits(secret).normalize("NFKC"));
  const material = await crypto.subtle.importKey("raw", typed, "PBKDF2", false, ["deriveKey"]);
  const algorithm = {
    name: "PBKDF2",
    hash: "SHA-256",
    salt,
    iterations: Math.min(rounds, MAX_PBKDF2_ROUNDS),
  };
  return crypto.subtle.deriveKey(algorithm, material, { name: "AES-GCM", length: 256 }, false, [
    "encrypt",
    "decrypt",
  ]);
}

export async function wrapKey(secret: string, key: CryptoKey): Promise<Lock> {
  const salt = random(16);
  const raw = await crypto.subtle.exportKey("raw", key);
  return {
    rounds: PBKDF2_ROUNDS,
    salt: base64(salt),
    key: base64(await encrypt(await deriveKey(secret, salt, PBKDF2_ROUNDS), "key", raw)),
  };
}

export async function unwrapKey(lock: Lock, secret: string): Promise<CryptoKey | undefined> {
  const wrappingKey = await deriveKey(secret, fromBase64(lock.salt), lock.rounds);
  const raw = await decrypt(wrappingKey, "key", fromBase64(lock.key)).catch(() => undefined);
  return raw && crypto.subtle.importKey("raw", raw, "AES-GCM", true, ["encrypt", "decrypt"]);
}

export async function keyByPasscode(locks: Locks, passcode: string) {
  const key = await unwrapKey(locks.passcode, passcode);
  if (!key) throw new UserError("trouble.passcode");
  return key;
}

export const keyByCode = async (lock: Lock | undefined, code: string) =>
  lock && unwrapKey(lock, plainCode(code));

export async function keyByRecoveryCode(locks: Locks, code: string) {
  const key = await keyByCode(locks.recovery, code);
  if (!key) throw new UserError("trouble.recovery_code");
  return key;
}

/** A random code in Crockford's base32, which is easy to read out over a bad line. */
export const newCode = (letters: number) =>
  Array.from(random(letters), (byte) => CROCKFORD[byte % 32])
    .join("")
    .replace(/(.{4})(?=.)/g, "$1-");

export const plainCode = (code: string) =>
  latinDigits(code).toUpperCase().replace(/[\s-]/g, "").replaceAll("O", "0").replace(/[IL]/g, "1");
