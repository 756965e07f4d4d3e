import { misuse } from '../errors.js';

/** On an order edge, in place of a worker's number: all the pieces of one item have been dealt. */
export const END_OF_ITEM = -1;

type TypedArray = Uint8Array;

function isTyped(value: unknown): value is TypedArray {
  return ArrayBuffer.isView(value) && !(value instanceof DataView);
}

/** Even pieces, the longer ones first. Those of a typed array are views of it. */
export function scattered(whole: unknown, workers: number): unknown[] {
  if (!Array.isArray(whole) && !isTyped(whole)) {
    const message = `scatter splits an array or a typed array, and got ${typeof whole}`;
    throw misuse('NotASequence', message, 'send it arrays, or choose another `emit`');
  }
  const count = Math.max(1, Math.min(workers, whole.length));
  const startOf = (at: number): number =>
    at * Math.floor(whole.length / count) + Math.min(at, whole.length % count);
  return Array.from({ length: count }, (_, at): unknown => {
    const [start, end] = [startOf(at), startOf(at + 1)];
    return isTyped(whole) ? whole.subarray(start, end) : whole.slice(start, end);
  });
}

/** Arrays are joined, typed arrays of one type into that type. Anything else is one element. */
export function gathered(pieces: readonly unknown[]): unknown {
  const [first] = pieces;
  const isLikeFirst = (piece: unknown): piece is TypedArray =>
    isTyped(piece) && piece.constructor === (first as object).constructor;
  if (!isTyped(first) || !pieces.every(isLikeFirst)) {
    return pieces.flatMap((piece) => (isTyped(piece) ? [...piece] : piece));
  }
  if (Buffer.isBuffer(first)) return Buffer.concat(pieces);
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  const whole = new (first.constructor as Uint8ArrayConstructor)(length);
  let at = 0;
  for (const piece of pieces) {
    whole.set(piece, at);
    at += piece.length;
  }
  return whole;
}
