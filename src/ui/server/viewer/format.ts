export interface ScannedRow {
  /** Where the next row starts in the text. */
  readonly end: number;
  /** Raw. A row with none is passed over. */
  readonly cells: (() => readonly string[]) | undefined;
  /** It is a piece of a line that goes on. */
  readonly goesOn?: boolean;
  /** How many brackets are open after it. */
  readonly depth?: number;
}

export interface PageTable {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly (string | null)[])[];
}

/** One way to show a text as rows. */
export interface Format {
  /** Where the first row starts. */
  readonly start: number;
  /** The whole rows of a raw text that starts with one. It ends early at one that it cannot read. */
  rows(text: string, isEnd: boolean, depth: number): Iterable<ScannedRow>;
  /** Names the cells of a page's rows. Undefined if they make no table. */
  table?(
    rows: readonly (readonly string[])[],
    decode: (raw: string) => string,
  ): PageTable | undefined;
}
