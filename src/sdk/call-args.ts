import type { Args } from './spec.js';

const MAX_COPIED_PARTS = 1000;
const BYTES_PER_PART = 64;

/**
 * Gives each call of a batch its arguments, so that none sees what another did to them. Copying a
 * large one would cost far more than a call, so that is frozen instead.
 */
export function argsForEachCall(args: Args): () => Args {
  if (Object.keys(args).length === 0) return () => ({});
  const small: string[] = [];
  for (const [name, value] of Object.entries(args)) {
    if (isContainer(value) && Object.isFrozen(value)) continue;
    const [parts, weight] = measure(value);
    if (weight > MAX_COPIED_PARTS) for (const part of parts) Object.freeze(part);
    else if (weight > 0) small.push(name);
  }
  if (small.length === 0) return () => ({ ...args });
  return () => {
    const own: Record<string, unknown> = { ...args };
    for (const name of small) own[name] = copyOf(own[name]);
    return own;
  };
}

export function frozen(value: unknown): unknown {
  for (const part of measure(value)[0]) Object.freeze(part);
  return value;
}

function isContainer(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  return Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
}

/** The arrays and objects in a value, and what a copy of it would cost. */
function measure(value: unknown): [containers: object[], weight: number] {
  const containers: object[] = [];
  let weight = 0;
  for (const pending = [value]; pending.length > 0;) {
    const part = pending.pop();
    if (Buffer.isBuffer(part)) weight += part.length / BYTES_PER_PART;
    if (!isContainer(part)) continue;
    containers.push(part);
    const children = Object.values(part);
    weight += 1 + children.length;
    for (const child of children) pending.push(child);
  }
  return [containers, weight];
}

function copyOf(value: unknown): unknown {
  if (Buffer.isBuffer(value)) return Buffer.from(value);
  if (!isContainer(value)) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, copyOf(part)]));
}
