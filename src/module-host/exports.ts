import { parse } from 'node:path';

import { CapError } from '../sdk/errors.js';
import type { CapSpec, CartridgeSpec } from '../sdk/spec.js';

/** Each export that is a function, or an object with `run` or `start`, is a cap. */
export function cartridgeOf(
  path: string,
  exports: Readonly<Record<string, unknown>>,
): CartridgeSpec {
  const { name } = parse(path);
  const { default: main, ...named } = exports;
  // CommonJS gives all its exports as the default one. A default cap is named after the file.
  const all = { ...(isCap(main) ? { [name]: main } : isObject(main) ? main : {}), ...named };
  const caps = Object.entries(all).filter(
    (entry): entry is [string, CapSpec] => entry[0] !== 'module.exports' && isCap(entry[1]),
  );
  if (caps.length === 0) {
    const hint =
      'export a function, or an object with `run`; one that calls `serve` is for --dev-bin';
    throw new CapError('it exports no cap', { hint });
  }
  return { name, caps: Object.fromEntries(caps), pools: poolsOf(all.pools) };
}

function isObject(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A class and its instances are a module's helpers, even those with a method called `run`. */
function isCap(value: unknown): value is CapSpec {
  if (typeof value === 'function') return !/^class\b/.test(Function.prototype.toString.call(value));
  if (!isObject(value)) return false;
  const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(value) as object | null);
  return isPlain && (typeof value.run === 'function' || typeof value.start === 'function');
}

export function poolsOf(pools: unknown): CartridgeSpec['pools'] {
  if (!isObject(pools) || isCap(pools)) return undefined;
  for (const [name, size] of Object.entries(pools)) {
    if (Number.isInteger(size) && Number(size) > 0) continue;
    throw new CapError(`the pool \`${name}\` needs a whole number above 0 as its size`);
  }
  return pools as CartridgeSpec['pools'];
}
