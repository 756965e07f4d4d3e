/** How the caps that work on a table take it: undecoded, for `JsonRecord` to read. */
export const RECORDS_IN = { type: 'json', as: 'item', sequence: true, streaming: true } as const;

export const RECORDS_OUT = { type: 'json', sequence: true, streaming: true } as const;

/** In characters. It stops an unclosed quote or bracket from taking a whole file into memory. */
export const MAX_ROW_CHARACTERS = 200_000_000;
