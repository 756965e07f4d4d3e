import type { SourceText, Span } from '../events/failure.js';
import { checkLimit } from './limits.js';
import { code, refuse } from './refuse.js';
import type { Name } from './syntax.js';

const BLANKS = /[ \t\r\n]*/y;
const COMMENT = /#[^\r\n]*/y;
const NAME = /[A-Za-z_][\w-]*/y;
const ARROW = /-+>/y;
const WORD = /[\w-]{1,40}>?|[^]/uy;
/** Hints for syntax that comes from other languages and from word processors. */
const LOOKALIKES: readonly (readonly [RegExp, string])[] = [
  [/\/[/*]/y, 'a comment starts with `#`'],
  [/=>|→|[–—]>|- >/y, 'an arrow is `->`'],
  [/(?![\0-\x7f])\p{L}/uy, 'a name has only the letters a to z and A to Z, digits, _ and -'],
  [/['‘’“”]/y, 'text goes in straight double quotes: "text"'],
];

/** A position in a machine's text. It always rests on a token, past blanks and comments. */
export class Scanner {
  /** The tokens and comments read so far. */
  readonly tokens: Span[] = [];
  readonly comments: Span[] = [];
  private position: number;
  private tokenEnd = 0;

  constructor(readonly source: SourceText) {
    this.position = source.text.startsWith('\uFEFF') ? 1 : 0;
    this.skipGap();
  }

  get offset(): number {
    return this.position;
  }

  get ended(): boolean {
    return this.position === this.source.text.length;
  }

  get startsLine(): boolean {
    return /[\r\n]/.test(this.source.text.slice(this.tokenEnd, this.position));
  }

  /** From `start` to the end of the last token taken. */
  since(start: number): Span {
    return { source: this.source, start, end: this.tokenEnd };
  }

  sees(token: string): boolean {
    return this.source.text.startsWith(token, this.position);
  }

  /** What a sticky pattern matches here. */
  peek(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.position;
    return pattern.exec(this.source.text)?.[0];
  }

  /** Takes a token of this length. */
  advance(length: number): void {
    const start = this.position;
    this.tokenEnd = this.position += length;
    this.tokens.push(this.since(start));
    this.skipGap();
  }

  /** Goes back to an earlier `offset`. */
  rewind(offset: number): void {
    this.position = offset;
    for (const spans of [this.tokens, this.comments]) {
      spans.length = spans.findLastIndex(({ start }) => start < offset) + 1;
    }
  }

  take(token: string): boolean {
    const found = this.sees(token);
    if (found) this.advance(token.length);
    return found;
  }

  match(pattern: RegExp): string | undefined {
    const token = this.peek(pattern);
    if (token !== undefined) this.advance(token.length);
    return token;
  }

  arrow(): boolean {
    return this.match(ARROW) !== undefined;
  }

  name(): Name | undefined {
    const start = this.position;
    const word = this.peek(NAME);
    if (word === undefined) return undefined;
    let { length } = word;
    // In `a->f` the dashes belong to the arrow.
    if (this.source.text[start + length] === '>') while (word[length - 1] === '-') length--;
    this.advance(length);
    const at = this.tokens.at(-1)!;
    checkLimit('characters in a name', length, at, 'use a shorter name');
    return { text: word.slice(0, length), at };
  }

  /** The items between an opening bracket, already taken, and `close`. */
  list<T>(close: string, item: () => T): T[] {
    const items: T[] = [];
    if (this.take(close)) return items;
    do {
      if (this.sees(close) && items.length > 0)
        this.expected('another item', 'remove the last comma');
      items.push(item());
    } while (this.take(','));
    if (!this.take(close)) {
      this.expected(
        `\`,\` or ${code(close)}`,
        `put commas between items, and end with ${code(close)}`,
      );
    }
    return items;
  }

  expected(what: string, hint: string): never {
    const { source, position } = this;
    const found = this.peek(WORD);
    if (found === undefined) {
      const at = this.since(Math.max(0, this.tokenEnd - 1));
      refuse('ParseError', at, `expected ${what}, but the text ends`, hint);
    }
    const at = { source, start: position, end: position + found.length };
    const fix = LOOKALIKES.find(([pattern]) => this.peek(pattern))?.[1] ?? hint;
    return refuse('ParseError', at, `expected ${what}, found ${describe(found)}`, fix);
  }

  private skipGap(): void {
    for (;;) {
      const start = (this.position += this.peek(BLANKS)!.length);
      if (!this.sees('#')) return;
      this.position += this.peek(COMMENT)!.length;
      this.comments.push({ source: this.source, start, end: this.position });
    }
  }
}

/** Shows a character outside ASCII by its code point, since it may look like an ordinary one. */
function describe(found: string): string {
  if (/^[!-~]+$/.test(found)) return code(found);
  return `the character U+${found.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0')}`;
}
