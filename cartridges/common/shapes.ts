import { membersOf } from './json-text.js';
import { JsonRow } from './json-row.js';
import { Layout } from './record-block.js';
import { copyOf } from './strings.js';

/*
 * Most records have the names of the one before, and are written the same way. A regular expression
 * checks such a record several times as fast as `JSON.parse`. Any other is parsed.
 */

const STRING = String.raw`"[^"\\\0-\x1f]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\\0-\x1f]*)*"`;
const SCALAR = String.raw`${STRING}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null`;
const MEMBER = `${STRING}:(?:${SCALAR})`;
const FLAT_RECORD = new RegExp(`\\{${MEMBER}(?:,${MEMBER})*\\}`, 'y');

/** A longer text could fill the stack on which a regular expression backtracks. */
const MAX_CHARACTERS = 1 << 20;
/** Enough for some 200 flat members. */
const MAX_PATTERN_LENGTH = 30_000;
/** Each level doubles the pattern of a nested member. */
const MAX_DEPTH = 3;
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

/** Records that have certain names, and either a blank after each colon and comma, or none. */
export class RecordShape {
  /** Of rows as they are written. */
  readonly layout: Layout;
  /** Of rows that are made compact. */
  readonly compactLayout: Layout;
  /** For each member, how far its value is from the one before, or from the record's start. */
  private readonly distances: readonly number[];

  constructor(
    private readonly pattern: RegExp,
    names: readonly string[],
    private readonly gap: string,
  ) {
    this.layout = new Layout(
      names.map((name, at) => [name, at + 1]),
      'record and json',
      gap !== '',
    );
    this.compactLayout = gap ? this.layout.as('json') : this.layout;
    this.distances = names.map(
      (name, at) => `,${at ? gap : ''}${JSON.stringify(name)}:${gap}`.length,
    );
  }

  /** The record of this shape that begins at `start`, if one does. */
  rowAt(text: string, start: number, makesCompact = false): JsonRow | undefined {
    const { pattern } = this;
    pattern.lastIndex = start;
    if (text.length > MAX_CHARACTERS || !pattern.test(text)) return undefined;
    return new JsonRow(
      text,
      start,
      pattern.lastIndex,
      this.distances,
      makesCompact && this.gap !== '',
    );
  }
}

const shapes: RecordShape[] = [];
let [misses, nextTry] = [0, MIN_GAP];

/** The record that begins at `start`, if it has a shape that has been learnt. */
export function shapedRecordAt(
  text: string,
  start: number,
  makesCompact = false,
): { shape: RecordShape; row: JsonRow } | undefined {
  for (const shape of shapes) {
    const row = shape.rowAt(text, start, makesCompact);
    if (row) return { shape, row };
  }
}

/** Is told of each valid record that had no shape. Compiling takes long, so it tries ever more seldom. */
export function learnShape(text: string): void {
  if (++misses < nextTry) return;
  nextTry = misses + Math.min(misses, MAX_GAP);
  if (text.length > MAX_CHARACTERS || text.includes('\n')) return;
  const members = [...membersOf(text)];
  const gap = text.startsWith(`{${JSON.stringify(members[0]?.[0])}: `) ? ' ' : '';
  const parts = members.map(([name, json]) => {
    const key = JSON.stringify(name).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    return `${key}:${gap}(?:${valuePattern(/^[[{]/.test(json) ? MAX_DEPTH : 0, gap)})`;
  });
  const source = `\\{${parts.join(`,${gap}`)}\\}`;
  if (source.length > MAX_PATTERN_LENGTH) return;
  const names = members.map(([name]) => copyOf(name));
  const shape = new RecordShape(new RegExp(source, 'y'), names, gap);
  if (shape.rowAt(text, 0)?.end !== text.length) return;
  shapes.unshift(shape);
  shapes.length = Math.min(shapes.length, MAX_SHAPES);
}

function valuePattern(depth: number, gap: string): string {
  if (depth === 0) return SCALAR;
  const inner = `(?:${valuePattern(depth - 1, gap)})`;
  const list = (entry: string, close: string): string =>
    `(?:${entry}(?:,${gap}(?!${close})|(?=${close})))*${close}`;
  return `${SCALAR}|\\[${list(inner, '\\]')}|\\{${list(`${STRING}:${gap}${inner}`, '\\}')}`;
}
