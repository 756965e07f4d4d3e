import { didYouMean } from '../events/suggest.js';

/** Modules are plain JavaScript, where a misspelt key would otherwise do nothing in silence. */
export function knownKeys(spec: unknown, keys: string): void {
  const known = keys.split(' ');
  if (typeof spec !== 'object' || spec === null) {
    throw new Error(`expected an object with some of the keys ${known.join(', ')}`);
  }
  const stray = Object.keys(spec).find((key) => !known.includes(key));
  if (stray === undefined) return;
  const hint = didYouMean(stray, known, `the keys are ${known.join(', ')}`);
  throw new Error(`there is no key \`${stray}\`; ${hint}`);
}
