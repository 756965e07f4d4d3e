import type { Bytes } from './entries.js';

const [MINUS, POINT, ZERO, NINE, LOWER_E, CASE_BIT] = [45, 46, 48, 57, 101, 32];
/** The head of zero's key. That of any other number lies above or below, by the place of its point. */
const MIDDLE = 0x8000;
/** More than a number's digits and its exponent can move the point. */
const BIAS = 0x1000;

/**
 * Adds bytes that are in the exact order of the numbers: two for the sign and the place of the point,
 * and then the digits that count, which are inverted below zero. The text must pass `isNumber`.
 */
export function addNumberKey(bytes: Bytes, text: string): void {
  bytes.reserve(text.length + 3);
  const { buffer, view, end: head } = bytes;
  const first = head + 2;
  let next = first;
  let end = first;
  let point = 0;
  let isFraction = false;
  let flip = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === MINUS) flip = 255;
    else if (code === POINT) isFraction = true;
    else if ((code | CASE_BIT) === LOWER_E) {
      point += Number(text.slice(at + 1));
      break;
    } else if (code === ZERO && next === first) point -= Number(isFraction);
    else if (code >= ZERO && code <= NINE) {
      buffer[next++] = code ^ flip;
      if (code !== ZERO) end = next;
      if (!isFraction) point++;
    }
  }
  view.setUint16(head, MIDDLE + (end === first ? 0 : flip ? -BIAS - point : BIAS + point));
  // Without an end mark, -1 would come before -1.5.
  if (flip && end > first) buffer[end++] = flip;
  bytes.end = end;
}
