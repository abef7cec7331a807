/** A simple archive: the index's length in four bytes, the index as JSON, then each file's bytes. */

import { type Bytes, jsonBytes, parseJson } from "./bytes";

const MAX_INDEX_BYTES = 64_000_000;
const READ_AHEAD_BYTES = 1_000_000;
const SPANS_KEPT = 16;

export type ByteRange = [start: number, end: number];
export type Reader = (range: ByteRange) => Promise<Bytes>;

export interface Index {
  entries: [name: string, length: number][];
}

/** `contents` are the entries' bytes in their order, in parts of any size. */
export function bundle(header: Index & Record<string, unknown>, contents: Blob[]): Blob {
  const index = jsonBytes(header);
  return new Blob([Uint32Array.of(index.length), index, ...contents]);
}

/** Reads the index. Throws if the bundle is truncated. */
export async function readIndex<Header>(size: number, read: Reader) {
  const [length = 0] = new Uint32Array((await read([0, 4])).slice().buffer);
  if (length > MAX_INDEX_BYTES) throw new RangeError("This is not a bundle.");
  const header = parseJson<Header & Index>(await read([4, 4 + length]));
  const places = new Map<string, ByteRange>();
  let at = 4 + length;
  for (const [name, bytes] of header.entries) {
    places.set(name, [at, at + bytes]);
    at += bytes;
  }
  if (at !== size) throw new RangeError("The bundle is cut short.");
  return { header, places };
}

/** A reader with read-ahead. Each Blob read is a call to another process, which is slow. */
export function bufferedReader(whole: Blob): Reader {
  let spans: { from: number; to: number; bytes: Promise<ArrayBuffer> }[] = [];
  return async ([start, end]) => {
    let span = spans.find(({ from, to }) => from <= start && end <= to);
    if (!span) {
      const to = Math.max(end, start + READ_AHEAD_BYTES);
      span = { from: start, to, bytes: whole.slice(start, to).arrayBuffer() };
      spans = [span, ...spans].slice(0, SPANS_KEPT);
    }
    return new Uint8Array(await span.bytes, start - span.from, end - start);
  };
}
