/*
 * Most records are flat and compact, and have the names of the one before. A regular expression checks
 * such a record and finds its members several times as fast as `JSON.parse`. Any other is parsed.
 */

const STRING = String.raw`"[^"\\\0-\x1f]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\\0-\x1f]*)*"`;
const SCALAR = String.raw`${STRING}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null`;
const MEMBER = `${STRING}:(?:${SCALAR})`;
const FLAT_RECORD = new RegExp(`\\{${MEMBER}(?:,${MEMBER})*\\}`, 'y');
// eslint-disable-next-line no-control-regex -- JSON escapes these
const NEEDS_ESCAPES = /["\\\0-\x1f\ud800-\udfff]/;

/** A longer text could fill the stack on which a regular expression backtracks. */
const MAX_CHARACTERS = 1 << 20;
const MAX_NAMES = 200;
/** Fused steps see records of different shapes in turn. */
const MAX_SHAPES = 4;
/** How many records are parsed between two tries to learn a shape. */
const [MIN_GAP, MAX_GAP] = [17, 4096];

/** Where a flat, compact and valid record that begins at `start` ends, if one does. */
export function endOfFlatRecord(text: string, start: number): number | undefined {
  FLAT_RECORD.lastIndex = start;
  return text.length <= MAX_CHARACTERS && FLAT_RECORD.test(text)
    ? FLAT_RECORD.lastIndex
    : undefined;
}

/** The JSON of a string, without the quotes around it. */
export function escaped(text: string): string {
  return NEEDS_ESCAPES.test(text) ? JSON.stringify(text).slice(1, -1) : text;
}

export interface FlatRecord {
  /** For each name, the position of its value's JSON in `values`. */
  readonly positions: ReadonlyMap<string, number>;
  readonly values: readonly string[];
}

const shapes: { readonly pattern: RegExp; readonly positions: FlatRecord['positions'] }[] = [];
let [misses, nextTry] = [0, MIN_GAP];

/** Undefined unless the text has a shape that has been learnt. */
export function flatRecordOf(text: string): FlatRecord | undefined {
  if (text.length > MAX_CHARACTERS) return undefined;
  for (const { pattern, positions } of shapes) {
    const values = pattern.exec(text);
    if (values) return { positions, values };
  }
}

/** Is told of each record that had to be parsed. Compiling takes long, so it tries ever more seldom. */
export function learnShape(text: string, parsed: object): void {
  if (++misses < nextTry) return;
  const isFlat = endOfFlatRecord(text, 0) === text.length;
  nextTry = misses + (isFlat ? Math.min(misses, MAX_GAP) : MIN_GAP);
  if (!isFlat) return;
  const names = Object.keys(parsed);
  if (names.length > MAX_NAMES) return;
  const members = names.map(
    (name) => `${JSON.stringify(name).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}:(${SCALAR})`,
  );
  const pattern = new RegExp(`^\\{${members.join()}\\}$`);
  if (!pattern.test(text)) return;
  shapes.unshift({ pattern, positions: new Map(names.map((name, at) => [name, at + 1])) });
  shapes.length = Math.min(shapes.length, MAX_SHAPES);
}
