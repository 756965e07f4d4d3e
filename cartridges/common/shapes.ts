import { membersOf } from './json-text.js';
import { Layout, RecordBlock, type Row } from './record-block.js';
import { copyOf } from './strings.js';

/*
 * Most records have the names of the one before, and are written the same way. A regular expression
 * checks such a record and finds its members several times as fast as `JSON.parse`. Any other is parsed.
 */

const STRING = String.raw`"[^"\\\0-\x1f]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\\0-\x1f]*)*"`;
const SCALAR = String.raw`${STRING}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null`;
const MEMBER = `${STRING}:(?:${SCALAR})`;
const FLAT_RECORD = new RegExp(`\\{${MEMBER}(?:,${MEMBER})*\\}`, 'y');
const STRING_OR_BLANK = new RegExp(`(${STRING})| `, 'g');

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
export class Shape {
  private readonly layout: Layout;
  private readonly compactLayout: Layout;

  constructor(
    private readonly pattern: RegExp,
    names: readonly string[],
    isSpaced: boolean,
    /** The places of the values that may have blanks inside. */
    private readonly spacedPlaces: readonly number[],
  ) {
    this.layout = new Layout(
      names.map((name, at) => [name, at + 1]),
      'record and json',
    );
    this.compactLayout = isSpaced ? this.layout.as('json') : this.layout;
  }

  /** The record of this shape that begins at `start`, if one does: its JSON, and that of each value. */
  rowAt(text: string, start: number): Row | undefined {
    this.pattern.lastIndex = start;
    return (text.length <= MAX_CHARACTERS && this.pattern.exec(text)) || undefined;
  }

  blockOf(rows: readonly Row[]): RecordBlock {
    return new RecordBlock(this.layout, rows);
  }

  /** The records with no blanks between their tokens. It takes the rows over. */
  compactBlockOf(rows: readonly Row[]): RecordBlock {
    for (const place of this.spacedPlaces)
      for (const row of rows as string[][]) row[place] = row[place]!.replace(STRING_OR_BLANK, '$1');
    return new RecordBlock(this.compactLayout, rows);
  }
}

const shapes: Shape[] = [];
let [misses, nextTry] = [0, MIN_GAP];

/** The record that begins at `start`, if it has a shape that has been learnt. */
export function shapedRecordAt(
  text: string,
  start: number,
): { shape: Shape; row: Row } | undefined {
  for (const shape of shapes) {
    const row = shape.rowAt(text, start);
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
  const nested = members.flatMap(([, json], at) => (/^[[{]/.test(json) ? [at + 1] : []));
  const parts = members.map(([name], at) => {
    const key = JSON.stringify(name).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    return `${key}:${gap}(${valuePattern(nested.includes(at + 1) ? MAX_DEPTH : 0, gap)})`;
  });
  const source = `\\{${parts.join(`,${gap}`)}\\}`;
  if (source.length > MAX_PATTERN_LENGTH) return;
  const names = members.map(([name]) => copyOf(name));
  const shape = new Shape(new RegExp(source, 'y'), names, gap !== '', gap ? nested : []);
  if (shape.rowAt(text, 0)?.[0] !== text) return;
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
