import { didYouMean } from '../../events/suggest.js';
import { miswired } from '../errors.js';

export const NODE_KEYS = ['name', 'capacity', 'batch'];
const COUNTS = ['workers', 'prefetch', 'capacity', 'batch'];
const MAX_WORKERS = 10_000;

/** Modules are plain JavaScript, where a wrong option would otherwise do nothing in silence. */
export function checkOptions(owner: string, options: unknown, keys: readonly string[]): void {
  if (typeof options !== 'object' || options === null) {
    const fix = `pass an object with some of ${keys.join(', ')}`;
    throw miswired(owner, `was given ${String(options)} as its options`, fix);
  }
  for (const [key, value] of Object.entries(options) as [string, unknown][]) {
    if (!keys.includes(key)) {
      const fix = didYouMean(key, keys, `use ${keys.join(', ')}`);
      throw miswired(owner, `has no option \`${key}\``, fix);
    }
    if (value === undefined) continue;
    if (key === 'name' && (typeof value !== 'string' || value === '')) {
      throw miswired(owner, 'has a `name` that is no text', 'give it a word');
    }
    if (!COUNTS.includes(key) || (key === 'capacity' && value === Infinity)) continue;
    const max = key === 'workers' ? MAX_WORKERS : Infinity;
    if (Number.isInteger(value) && Number(value) > 0 && Number(value) <= max) continue;
    const fix = `give a whole number ${max === Infinity ? 'above 0' : `from 1 to ${max}`}`;
    throw miswired(owner, `has a \`${key}\` of ${Number(value)}`, fix);
  }
}

export function checkChoice(
  owner: string,
  key: string,
  value: string,
  known: readonly string[],
): void {
  if (known.includes(value)) return;
  const fix = didYouMean(String(value), known, `use one of ${known.join(', ')}`);
  throw miswired(owner, `has no ${key} \`${value}\``, fix);
}
