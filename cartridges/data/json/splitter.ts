import { CapError } from 'capdag/sdk';

import { endOfFlatRecord, learnShape, shapedRecordAt } from '../../common/shapes.js';
import type { JsonRow } from '../../common/json-row.js';
import { RecordBlock } from '../../common/record-block.js';
import { isBlank, notJson, ValueScanner } from './scanner.js';

/** Whether an array gives its elements, or is a row itself. */
export type Arrays = 'elements' | 'rows';

const MAX_HELD_CHARACTERS = 1 << 20;
const [LF, CR, BLANK, COMMA] = [10, 13, 32, 44];

/**
 * start → lines, or start → opened → element ⇄ comma → closed → opened.
 * `closed` leads to `lines` if the arrays so far turn out to have been the first of JSON Lines.
 */
type SplitterState = 'start' | 'lines' | 'opened' | 'element' | 'comma' | 'closed';

/** The first array with elements, while it may be a row itself: a short line with no record. */
interface HeldArray {
  readonly elements: string[];
  /** How many empty arrays came before it. They could be pages or rows, so they settle nothing. */
  readonly empties: number;
  readonly line: number;
  size: number;
}

/** Cuts JSON arrays into their elements, or a series of values into those values. */
export class JsonSplitter {
  /** Whether arrays on lines of their own could have been either pages or rows. */
  wasInDoubt = false;
  private state: SplitterState;
  private line = 1;
  private scanner: ValueScanner | undefined;
  private held: HeldArray | undefined;

  constructor(
    private readonly arrays?: Arrays,
    /** What such arrays are taken for. */
    readonly inDoubt: Arrays = 'rows',
  ) {
    this.state = arrays === 'rows' ? 'lines' : 'start';
  }

  /** The JSON of the values that this text completes. */
  *push(piece: string): Generator<string> {
    for (const part of this.parts(piece)) yield* typeof part === 'string' ? [part] : part.texts();
  }

  /** The same, with records of one shape in blocks. */
  *parts(piece: string): Generator<RecordBlock | string> {
    for (let at = 0; at < piece.length;) {
      if (this.scanner === undefined) {
        const character = piece[at]!;
        if (character === '\n') this.line++;
        if (this.state === 'closed' && !isBlank(character)) yield* this.afterArray(character);
        if (isBlank(character) || this.isPunctuation(character)) {
          at++;
          continue;
        }
      }
      const run = this.scanner || this.held ? undefined : this.runAt(piece, at);
      if (run) {
        at = run.end;
        yield run.block;
        continue;
      }
      const isWhole = this.scanner === undefined;
      let end = isWhole ? endOfFlatRecord(piece, at) : undefined;
      let value: string;
      if (end === undefined) {
        end = (this.scanner ??= new ValueScanner(this.line)).scan(piece, at);
        if (end === undefined) return;
        value = this.scanner.value();
        [this.line, this.scanner] = [this.scanner.line, undefined];
      } else value = piece.slice(at, end);
      if (isWhole && piece[at] === '{') learnShape(piece.slice(at, end));
      at = end;
      if (this.state !== 'lines') this.state = 'element';
      if (this.held === undefined) yield value;
      else yield* this.hold(this.held, value);
    }
  }

  *end(piece: string): Generator<string> {
    yield* this.push(`${piece} `);
    this.scanner?.value();
    if (this.state !== 'start' && this.state !== 'lines' && this.state !== 'closed') {
      throw notJson(this.line, 'the input ends before its array is closed');
    }
    yield* this.heldValues();
  }

  /** The start of a value that has not ended yet. Even a number may be only a part of one. */
  get openValue(): string | undefined {
    return this.scanner?.text;
  }

  /** The whole values that were held back. After a stop, this takes the place of `end`. */
  *heldValues(): Generator<string> {
    const { held } = this;
    if (held && held.empties > 0 && held.elements.length > 0) yield* this.guess(held);
    else yield* held?.elements ?? [];
  }

  /** Takes the records of one known shape that follow each other from here on. */
  private runAt(piece: string, start: number): { block: RecordBlock; end: number } | undefined {
    const first = shapedRecordAt(piece, start, true);
    if (first === undefined) return undefined;
    const isInArray = this.state !== 'lines';
    const { shape } = first;
    const rows: JsonRow[] = [];
    let end = start;
    for (let row: JsonRow | undefined = first.row, at = start, lines = 0; row;) {
      rows.push(row);
      end = at = row.end;
      this.line += lines;
      if (isInArray && piece.charCodeAt(at++) !== COMMA) break;
      lines = 0;
      for (let code; (code = piece.charCodeAt(at)) === LF || code === CR || code === BLANK; at++)
        if (code === LF) lines++;
      row = shape.rowAt(piece, at, true);
    }
    if (isInArray) this.state = 'element';
    return { block: new RecordBlock(shape.compactLayout, rows), end };
  }

  /** Takes a character between values, unless it begins one. */
  private isPunctuation(character: string): boolean {
    const { state } = this;
    if ((state === 'start' || state === 'closed') && character === '[') {
      if (state === 'start' && !this.arrays)
        this.held = { elements: [], empties: 0, line: this.line, size: 0 };
      this.state = 'opened';
    } else if ((state === 'opened' || state === 'element') && character === ']') {
      this.state = 'closed';
    } else if (state === 'element' && character === ',') {
      this.state = 'comma';
    } else if (state === 'element') {
      throw notJson(this.line, `a comma or ] is missing before ${JSON.stringify(character)}`);
    } else if (state === 'comma' && character === ']') {
      throw notJson(this.line, 'a comma follows the last element');
    } else if (',:]}/`#'.includes(character)) {
      const hint = 'JSON has no comments or code fences, and JSON Lines no commas between lines';
      throw notJson(this.line, `no value starts with ${JSON.stringify(character)}`, hint);
    } else if (state === 'closed') {
      const hint = 'only further arrays may follow an array';
      const message = `line ${this.line} has more after the end of the array`;
      throw new CapError(message, { code: 'NOT_JSON', hint });
    } else {
      if (state === 'start') this.state = 'lines';
      return false;
    }
    return true;
  }

  private hold(held: HeldArray, element: string): string[] {
    held.elements.push(element);
    held.size += element.length;
    const isRecord = held.elements.length === 1 && element.startsWith('{');
    if (!isRecord && held.size < MAX_HELD_CHARACTERS && held.line === this.line) return [];
    this.held = undefined;
    return held.elements;
  }

  /** Settles, by the character that follows an array, whether that was a page or a row. */
  private *afterArray(character: string): Generator<string> {
    const { held, line } = this;
    if (held === undefined) return;
    if (character === '[' && held.line === line) {
      this.held = undefined;
      yield* held.elements;
    } else if (character === '[' && held.elements.length === 0) {
      this.held = { ...held, empties: held.empties + 1, line };
    } else {
      yield* character === '[' ? this.guess(held) : this.asLines(held);
    }
  }

  private *guess(held: HeldArray): Generator<string> {
    [this.wasInDoubt, this.held] = [true, undefined];
    yield* this.inDoubt === 'rows' ? this.asLines(held) : held.elements;
  }

  private *asLines({ empties, elements }: HeldArray): Generator<string> {
    [this.held, this.state] = [undefined, 'lines'];
    for (let left = empties; left > 0; left--) yield '[]';
    yield `[${elements.join()}]`;
  }
}
