import { type Bytes, compareKeys, HEAD, keyLength } from './entries.js';

/*
 * V8 sorts an array of 64-bit numbers many times as fast as it can with a function to compare by. So
 * each entry becomes such a number: five bytes of its key, how many are left, and its position, which
 * keeps equal entries in order. Those that tie are then sorted by their next five bytes.
 */

const DIGITS = 5;
const POSITION_BITS = 21;
const POSITION = (1 << POSITION_BITS) - 1;
/** This few are sorted faster by insertion. */
const FEW = 8;
const HIGH = new Uint32Array(BigUint64Array.of(1n).buffer).indexOf(0);
const LOW = 1 - HIGH;

/**
 * The places of entries in the order of their keys, or with a `direction` of -1 in the opposite one.
 * It takes up to two million.
 */
export function sortedEntries(bytes: Bytes, entries: Uint32Array, direction: 1 | -1): Uint32Array {
  const order = entries.map((_, position) => position);
  const numbers = new BigUint64Array(entries.length);
  const halves = new Uint32Array(numbers.buffer);
  const flip = direction < 0 ? -1 : 0;
  /** Stretches of `order` that are left to sort, each with how many bytes its keys share. */
  const open = [0, entries.length, 0];
  while (open.length > 0) {
    const same = open.pop()!;
    const to = open.pop()!;
    const from = open.pop()!;
    if (to - from <= FEW) {
      insertAll(bytes, entries, order, from, to, same, direction);
      continue;
    }
    for (let at = from; at < to; at++)
      setNumber(halves, at, bytes, entries, order[at]!, same, flip);
    numbers.subarray(from, to).sort();
    findTies(halves, order, from, to, same, flip, open);
  }
  return order.map((position) => entries[position]!);
}

function setNumber(
  halves: Uint32Array,
  at: number,
  bytes: Bytes,
  entries: Uint32Array,
  position: number,
  same: number,
  flip: number,
): void {
  const start = entries[position]! + HEAD + same;
  const left = Math.min(keyLength(bytes, entries[position]!) - same, DIGITS + 1);
  let high = 0;
  if (left >= 4) high = bytes.view.getInt32(start);
  else
    for (let digit = 0; digit < left; digit++)
      high |= bytes.buffer[start + digit]! << (24 - 8 * digit);
  const low = (left >= DIGITS ? bytes.buffer[start + 4]! << 24 : 0) | (left << POSITION_BITS);
  halves[2 * at + HIGH] = high ^ flip;
  halves[2 * at + LOW] = ((low ^ flip) & ~POSITION) | position;
}

/** Takes the order from the sorted numbers, and adds to `open` each stretch of ties whose keys go on. */
function findTies(
  halves: Uint32Array,
  order: Uint32Array,
  from: number,
  to: number,
  same: number,
  flip: number,
  open: number[],
): void {
  for (let first = from, end; first < to; first = end) {
    const high = halves[2 * first + HIGH]!;
    const low = halves[2 * first + LOW]! >>> POSITION_BITS;
    for (
      end = first;
      end < to &&
      halves[2 * end + HIGH] === high &&
      halves[2 * end + LOW]! >>> POSITION_BITS === low;
      end++
    )
      order[end] = halves[2 * end + LOW]! & POSITION;
    if (end - first > 1 && ((low ^ flip) & 7) > DIGITS) open.push(first, end, same + DIGITS);
  }
}

function insertAll(
  bytes: Bytes,
  entries: Uint32Array,
  order: Uint32Array,
  from: number,
  to: number,
  same: number,
  direction: number,
): void {
  for (let next = from + 1; next < to; next++) {
    const position = order[next]!;
    let at = next;
    for (; at > from; at--) {
      if (
        direction * compareKeys(bytes, entries[order[at - 1]!]!, bytes, entries[position]!, same) <=
        0
      )
        break;
      order[at] = order[at - 1]!;
    }
    order[at] = position;
  }
}
