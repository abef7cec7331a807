export type Bytes = Uint8Array<ArrayBuffer>;

const MAX_ARGUMENTS = 8192;

export const utf8 = (text: string): Bytes => new TextEncoder().encode(text);
export const jsonBytes = (value: unknown): Bytes => utf8(JSON.stringify(value));
export const parseJson = <T>(bytes: Uint8Array): T => JSON.parse(new TextDecoder().decode(bytes));
export const random = (count: number): Bytes => crypto.getRandomValues(new Uint8Array(count));

export function concatBytes(parts: Uint8Array[]): Bytes {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

export function base64(bytes: Uint8Array): string {
  let binary = "";
  for (let at = 0; at < bytes.length; at += MAX_ARGUMENTS) {
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + MAX_ARGUMENTS));
  }
  return btoa(binary);
}

/** URL-safe base64 without padding, as the hub writes it. */
export const base64url = (bytes: Uint8Array) =>
  base64(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/** Decodes standard or URL-safe base64. */
export const fromBase64 = (text: string): Bytes =>
  Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));

export async function sha256(bytes: BufferSource): Promise<string> {
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
