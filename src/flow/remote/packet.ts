import { More } from '../engine/edge.js';
import { misuse } from '../errors.js';
import { SKIP } from '../types.js';

/** Items on their way to another thread or process, with the marks of a tagged edge set apart. */
export interface ItemPacket {
  readonly items: unknown[];
  readonly more: number[];
  readonly skipped: number[];
  /** The objects within the items that have no prototype. V8 would give them one. */
  readonly bare: object[];
  /** The errors within the items. V8 copies none of their own properties, such as `code`. */
  readonly errors: [error: Error, own: PropertyDescriptorMap, isAggregate: boolean][];
}

const LEAVES = new Set<unknown>([Date.prototype, RegExp.prototype, ArrayBuffer.prototype]);
const ERRORS = new Set<unknown>([
  ...[Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError],
  AggregateError,
]);

/** Takes ownership of the array. Throws for a value that would not arrive unchanged. */
export function packed(items: unknown[], isTagged: boolean): ItemPacket {
  const packet: ItemPacket = { items, more: [], skipped: [], bare: [], errors: [] };
  const seen = new Set<unknown>();
  for (let at = 0; at < items.length; at++) {
    const item = items[at];
    if (isTagged && item === SKIP) {
      packet.skipped.push(at);
      items[at] = undefined;
    } else if (item instanceof More) {
      packet.more.push(at);
      items[at] = item.value;
    }
    checkTransferable(items[at], seen, packet);
  }
  return packet;
}

export function unpacked({ items, more, skipped, bare, errors }: ItemPacket): unknown[] {
  for (const object of bare) Object.setPrototypeOf(object, null);
  for (const [error, own, isAggregate] of errors) {
    Object.defineProperties(error, own);
    if (isAggregate) Object.setPrototypeOf(error, AggregateError.prototype);
  }
  for (const at of more) items[at] = new More(items[at]);
  for (const at of skipped) items[at] = SKIP;
  return items;
}

/** Node would give typed arrays as views of the whole message, which their `buffer` would show. */
export function deserialized(bytes: Uint8Array): unknown {
  const reader = new (process.getBuiltinModule('node:v8').DefaultDeserializer)(bytes);
  const readView = (Reflect.get(reader, '_readHostObject') as () => ArrayBufferView).bind(reader);
  const readCopy = (): unknown => {
    const view = readView();
    if (Buffer.isBuffer(view)) return Buffer.from(view);
    const own = view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
    return Reflect.construct(view.constructor, [own]);
  };
  Object.assign(reader, { _readHostObject: readCopy }).readHeader();
  return reader.readValue();
}

/** V8 would copy an instance of a class as a plain object, and say nothing. */
function checkTransferable(value: unknown, seen: Set<unknown>, packet: ItemPacket): void {
  if (typeof value === 'function' || typeof value === 'symbol') refuse(`a ${typeof value}`);
  if (typeof value !== 'object' || value === null || seen.has(value)) return;
  const prototype = Object.getPrototypeOf(value) as { constructor?: { name?: string } } | null;
  if (ArrayBuffer.isView(value) || LEAVES.has(prototype)) return;
  seen.add(value);
  if (prototype === Array.prototype || prototype === Set.prototype || prototype === Map.prototype) {
    for (const member of value as Iterable<unknown>) checkTransferable(member, seen, packet);
  } else if (prototype === Object.prototype || prototype === null) {
    if (prototype === null) packet.bare.push(value);
    for (const key in value)
      checkTransferable((value as Record<string, unknown>)[key], seen, packet);
  } else if (value instanceof Error && ERRORS.has(value.constructor)) {
    const own = ownOf(value);
    for (const each of Object.values(own)) checkTransferable(each.value, seen, packet);
    packet.errors.push([value, own, value instanceof AggregateError]);
  } else refuse(`an instance of ${prototype.constructor?.name || 'a class'}`);
}

/** An error's own properties, apart from the `toString` that Node's errors have. */
function ownOf(error: Error): PropertyDescriptorMap {
  const own: PropertyDescriptorMap = {};
  for (const [key, { enumerable }] of Object.entries(Object.getOwnPropertyDescriptors(error))) {
    const value: unknown = Reflect.get(error, key);
    if (key !== 'toString') own[key] = { value, enumerable, writable: true, configurable: true };
  }
  return own;
}

/** Packs as much of a thrown value as can be sent. An error of a custom class keeps its `name`. */
export function packThrown(thrown: unknown): ItemPacket {
  const { serialize } = process.getBuiltinModule('node:v8');
  const isTransferable = (value: unknown): boolean => {
    try {
      return serialize(packed([value], false)).length > 0;
    } catch {
      return false;
    }
  };
  if (isTransferable(thrown)) return packed([thrown], false);
  if (!(thrown instanceof Error)) return packed([undefined], false);
  const own = Object.entries(ownOf(thrown)).filter(([, { value }]) => isTransferable(value));
  const copy = Object.assign(new Error(thrown.message), { name: thrown.name });
  return packed([Object.defineProperties(copy, Object.fromEntries(own))], false);
}

function refuse(what: string): never {
  const hint =
    'send plain data: primitives, plain objects, arrays, maps, sets, dates, typed arrays';
  throw misuse('CannotCross', `it sent ${what}, which cannot leave its thread`, hint);
}
