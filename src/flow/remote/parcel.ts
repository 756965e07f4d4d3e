import { More } from '../engine/edge.js';
import { misuse } from '../errors.js';
import { SKIP } from '../types.js';

/** Items on their way to another thread or process, with the marks of a tagged edge set apart. */
export interface Parcel {
  readonly items: unknown[];
  readonly more: number[];
  readonly skipped: number[];
}

const ERRORS = [Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const LEAVES = new Set<unknown>(
  [Date, RegExp, ArrayBuffer, ...ERRORS].map((c) => c.prototype as unknown),
);

/** Takes the array over. Throws at a value that would not arrive as it is. */
export function packed(items: unknown[], isTagged: boolean): Parcel {
  const parcel: Parcel = { items, more: [], skipped: [] };
  const seen = new Set<unknown>();
  for (let at = 0; at < items.length; at++) {
    const item = items[at];
    if (isTagged && item === SKIP) {
      parcel.skipped.push(at);
      items[at] = undefined;
    } else if (item instanceof More) {
      parcel.more.push(at);
      items[at] = item.value;
    }
    checkCrosses(items[at], seen);
  }
  return parcel;
}

export function unpacked({ items, more, skipped }: Parcel): unknown[] {
  for (const at of more) items[at] = new More(items[at]);
  for (const at of skipped) items[at] = SKIP;
  return items;
}

/** V8 would copy an instance of a class as a plain object, and say nothing. */
function checkCrosses(value: unknown, seen: Set<unknown>): void {
  if (typeof value === 'function' || typeof value === 'symbol') refuse(`a ${typeof value}`);
  if (typeof value !== 'object' || value === null || seen.has(value)) return;
  const prototype = Object.getPrototypeOf(value) as { constructor?: { name?: string } } | null;
  if (ArrayBuffer.isView(value) || LEAVES.has(prototype)) return;
  seen.add(value);
  if (prototype === Array.prototype || prototype === Set.prototype || prototype === Map.prototype) {
    for (const member of value as Iterable<unknown>) checkCrosses(member, seen);
  } else if (prototype === Object.prototype || prototype === null) {
    for (const key in value) checkCrosses((value as Record<string, unknown>)[key], seen);
  } else refuse(`an instance of ${prototype.constructor?.name || 'a class'}`);
}

function refuse(what: string): never {
  const hint =
    'send plain data: primitives, plain objects, arrays, maps, sets, dates, typed arrays';
  throw misuse('CannotCross', `it sent ${what}, which cannot leave its thread`, hint);
}
