import type { Call } from 'capdag/sdk';

import { quote } from '../common/strings.js';

/** How the caps that work on a table take it: undecoded, for `JsonRecord` to read. */
export const RECORDS_IN = { type: 'json', as: 'item', sequence: true, streaming: true } as const;

export const RECORDS_OUT = { type: 'json', sequence: true, streaming: true } as const;

/** In characters. It stops an unclosed quote or bracket from taking a whole file into memory. */
export const MAX_ROW_CHARACTERS = 200_000_000;

/** `start` is what had come of a record when a stop ended its feed. */
export function noteCutRecord(call: Call, start: string | undefined): void {
  if (start !== undefined)
    call.log('warn', `the stop cut a record short, so it is left out: ${quote(start)}`);
}
