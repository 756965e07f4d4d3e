import { createHash, type Hash } from 'node:crypto';
import { isBuiltin } from 'node:module';
import { types } from 'node:util';
import * as threads from 'node:worker_threads';

import type { Code } from '../blocks/shape.js';
import { Closures } from './closures.js';

/** For each outer variable that a function names, a digest of all that can be reached from it. */
export type State = Readonly<Record<string, string>>;

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** Two functions with one text and one state compute the same, in whichever process they are. */
export function stateOf(code: Code): State {
  const closures = new Closures();
  try {
    const state: Record<string, string> = {};
    for (const [name, value] of partsOf(code, closures)) {
      state[String(name)] = digestOfAll(value, closures);
    }
    return state;
  } finally {
    closures.close();
  }
}

function digestOfAll(root: unknown, closures: Closures): string {
  const hash = createHash('sha256');
  const seen = new Map<unknown, number>();
  const note = (value: unknown): void => {
    if (Object(value) !== value) return void hash.update(`${typeof value} ${String(value)}\0`);
    if (!seen.has(value)) seen.set(value, seen.size);
    hash.update(`#${seen.get(value)}\0`);
  };
  note(root);
  for (const value of seen.keys() as Iterable<object>) {
    noteContent(value, hash);
    for (const pair of partsOf(value, closures)) pair.forEach(note);
  }
  return hash.digest('hex');
}

function noteContent(value: object, hash: Hash): void {
  if (typeof value === 'function') hash.update(Function.prototype.toString.call(value));
  else if (ArrayBuffer.isView(value)) hash.update(value as Uint8Array);
  else if (types.isAnyArrayBuffer(value)) hash.update(new Uint8Array(value));
  else if (value instanceof Date) hash.update(String(value.getTime()));
  else if (value instanceof RegExp) hash.update(String(value));
}

function* partsOf(value: object, closures: Closures): Iterable<[unknown, unknown]> {
  if (ArrayBuffer.isView(value)) return;
  if (types.isModuleNamespaceObject(value)) {
    // It may be a library's, whose objects are its own affair.
    const isOwn = (pair: [string, unknown]): boolean =>
      (typeof pair[1] === 'function' ? closures.isUsers(pair[1]) : typeof pair[1] !== 'object') &&
      !isOfTheHost(...pair);
    yield* Object.entries(value).filter(isOwn);
    return;
  }
  if (value instanceof Map || value instanceof Set || Array.isArray(value)) {
    yield* value.entries() as Iterable<[unknown, unknown]>;
    return;
  }
  const prototype = Object.getPrototypeOf(value) as { constructor?: unknown } | null;
  const isFunction = typeof value === 'function';
  const isInstance = !isFunction && prototype !== null && prototype !== Object.prototype;
  if (isFunction || (isInstance && String(prototype.constructor).includes('#'))) {
    for (const pair of closures.hiddenIn(value)) if (!isOfTheHost(...pair)) yield pair;
  }
  if (isInstance) yield ['constructor', prototype.constructor];
  for (const [key, own] of Object.entries(Object.getOwnPropertyDescriptors(value))) {
    if (own.enumerable) yield [key, Reflect.get(own, 'get') ?? own.value];
  }
}

/** An import such as `process` or `threadId` is meant to differ. */
function isOfTheHost(name: string, value: unknown): boolean {
  if (name in threads) return value === Reflect.get(threads, name);
  return isBuiltin(name) && value === process.getBuiltinModule(name);
}
