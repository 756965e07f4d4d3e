import { isInteger, isLosslessNumber, isSafeNumber, parse, stringify } from 'lossless-json';

import { CapError } from './errors.js';

/* JSON for functions: they compute with doubles, but numbers that they pass on keep all digits. */

/** The text of a value that has a rounded decimal. It is enumerable, so `{ ...row }` carries it. */
const SOURCE = Symbol('source');
/**
 * The digits are repeated instead of counted with `{n}`, which lets V8 skip through a text instead
 * of trying each digit.
 */
const LONG_NUMBER = new RegExp('[\\d.]'.repeat(16));
/** As in `JSON.parse`. */
const LAST_KEY_WINS = { onDuplicateKey: ({ newValue }: { newValue: unknown }) => newValue };

/** Integers that a double would round become bigints. */
export function parseJson(text: string): unknown {
  const json = text.startsWith('\ufeff') ? text.slice(1) : text;
  try {
    return LONG_NUMBER.test(json) ? parseLong(json) : JSON.parse(json);
  } catch (thrown) {
    throw new CapError(`the input is not JSON: ${(thrown as Error).message}`, { code: 'NOT_JSON' });
  }
}

function parseLong(json: string): unknown {
  let isRounded = false;
  const parseNumber = (digits: string): number | bigint => {
    if (isSafeNumber(digits)) return Number(digits);
    if (isInteger(digits)) return BigInt(digits);
    isRounded = true;
    return Number(digits);
  };
  const value = parse(json, null, { ...LAST_KEY_WINS, parseNumber });
  return isRounded && isContainer(value) ? Object.assign(value, { [SOURCE]: json }) : value;
}

export function toJson(value: unknown): string | undefined {
  const source = (value as { [SOURCE]?: string } | null | undefined)?.[SOURCE];
  if (source !== undefined) return stringify(withDigits(value, parse(source, null, LAST_KEY_WINS)));
  try {
    return JSON.stringify(value);
  } catch (thrown) {
    if (!(thrown as Error).message.includes('BigInt')) throw thrown;
    return stringify(value);
  }
}

/** Restores the written digits of each number that is unchanged and in the same place. */
function withDigits(value: unknown, written: unknown): unknown {
  if (isLosslessNumber(written)) return value === Number(written.value) ? written : value;
  if (!isContainer(value) || !isContainer(written) || typeof value.toJSON === 'function') {
    return value;
  }
  if (Array.isArray(value)) return value.map((each, at) => withDigits(each, written[at]));
  return Object.fromEntries(
    Object.entries(value).map(([key, each]) => [key, withDigits(each, written[key])]),
  );
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}
