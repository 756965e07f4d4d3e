import type { Span } from '../events/failure.js';
import { refuse } from './refuse.js';

/** Far above real use. docs/notation.md lists them. */
export const LIMITS = {
  'characters in a machine': 4 * 1024 * 1024,
  'characters in a name': 256,
  'levels of nesting in a constant': 128,
  'levels of includes': 32,
  'included machines': 1000,
  'steps, with includes inlined': 100_000,
  'members and targets, with includes inlined': 500_000,
  'trials to match unnamed members to arguments': 500_000,
  'levels of maps': 32,
} as const;

export function checkLimit(what: keyof typeof LIMITS, count: number, at: Span, hint: string): void {
  if (count <= LIMITS[what]) return;
  refuse('LimitExceeded', at, `more than ${LIMITS[what].toLocaleString('en-US')} ${what}`, hint);
}
