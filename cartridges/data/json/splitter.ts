import { CapError } from 'capdag/sdk';

import { isBlank, notJson, ValueScanner } from './scanner.js';

const MOST_HELD = 1 << 20;

/**
 * start → lines, or start → opened → element ⇄ comma → closed.
 * `closed` leads to `lines` if the array turns out to have been the first of JSON Lines.
 */
type State = 'start' | 'lines' | 'opened' | 'element' | 'comma' | 'closed';

/** Cuts one JSON array into its elements, or a run of values into those values. */
export class JsonSplitter {
  private state: State = 'start';
  private line = 1;
  private scanner: ValueScanner | undefined;
  /** The first elements, while their array may be a row itself: a short line with no record. */
  private held: { readonly elements: string[]; readonly line: number; size: number } | undefined;

  *push(piece: string): Generator<string> {
    for (let at = 0; at < piece.length;) {
      if (this.scanner === undefined) {
        const character = piece[at]!;
        if (character === '\n') this.line++;
        if (isBlank(character) || this.isPunctuation(character)) {
          at++;
          continue;
        }
        if (this.state === 'closed') yield this.firstLine();
        this.scanner = new ValueScanner(this.line);
      }
      const end = this.scanner.scan(piece, at);
      if (end === undefined) return;
      const value = this.scanner.value();
      [this.line, this.scanner, at] = [this.scanner.line, undefined, end];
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
    yield* this.held?.elements ?? [];
  }

  /** Takes a character between values, unless it begins one. */
  private isPunctuation(character: string): boolean {
    const { state } = this;
    if (state === 'start' && character === '[') {
      this.held = { elements: [], line: this.line, size: 0 };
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
    } else {
      if (state === 'start') this.state = 'lines';
      return false;
    }
    return true;
  }

  private hold(held: NonNullable<JsonSplitter['held']>, element: string): string[] {
    held.elements.push(element);
    held.size += element.length;
    const isRecord = held.elements.length === 1 && element.startsWith('{');
    if (!isRecord && held.size < MOST_HELD && held.line === this.line) return [];
    this.held = undefined;
    return held.elements;
  }

  private firstLine(): string {
    if (this.held === undefined) {
      const hint = 'for the elements of an array on each line, put `lines` before `json-rows`';
      const message = `line ${this.line} has more after the end of the array`;
      throw new CapError(message, { code: 'NOT_JSON', hint });
    }
    const { elements } = this.held;
    [this.held, this.state] = [undefined, 'lines'];
    return `[${elements.join()}]`;
  }
}
