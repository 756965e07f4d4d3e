import { parse } from 'smol-toml';

import { isTable } from './toml-table.js';

/* Where things are written in valid TOML. The parser keeps no positions. */

export interface Range {
  readonly start: number;
  readonly end: number;
}

/** A `key = value`. Its path starts at the top of the file. */
export interface TomlEntry extends Range {
  readonly path: readonly string[];
  readonly value: Range;
  readonly holder: Holder;
}

/** The top of the file, a `[header]` or an inline table. Its range is that of the header or the `{`. */
interface Holder extends Range {
  readonly path: readonly string[];
  readonly isInline: boolean;
}

const STRING = /"""(?:[^\\]|\\[^])*?"{3,5}|'''[^]*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'/.source;
const KEY = new RegExp(`(?:[ \\t]*(?:[\\w-]+|${STRING})[ \\t]*\\.?)+`, 'y');
const SCALAR = new RegExp(`${STRING}|[^,\\]}#\\s]+(?: \\d[^,\\]}#\\s]*)?`, 'y');
const BLANK = /[\s,]*/y;
const COMMENT = /#[^\r\n]*/y;

export class TomlSpans {
  readonly entries: TomlEntry[] = [];
  readonly holders: Holder[] = [{ path: [], isInline: false, start: 0, end: 0 }];
  /** The items of each array, by where it starts. */
  readonly items = new Map<number, Range[]>();
  private readonly comments: Range[] = [];
  private at = 0;

  constructor(private readonly text: string) {
    let section = this.holders[0]!;
    while (this.next() !== undefined) {
      if (this.next() === '[') section = this.header();
      else this.entry(section);
    }
  }

  commentsIn(from: number, to: number): string[] {
    return this.comments
      .filter(({ start }) => from <= start && start < to)
      .map(({ start, end }) => this.text.slice(start, end));
  }

  private header(): Holder {
    const start = this.at;
    // The tables of an array have no path of their own.
    const inArray = this.take(/\[+/y).length > 1 ? [''] : [];
    const path = [...inArray, ...this.key()];
    this.take(/\]+/y);
    const holder = { path, isInline: false, start, end: this.at };
    this.holders.push(holder);
    return holder;
  }

  private entry(holder: Holder): void {
    const start = this.at;
    const path = [...holder.path, ...this.key()];
    this.take(/=[ \t]*/y);
    const value = this.value(path);
    this.entries.push({ path, holder, value, start, end: value.end });
  }

  private value(path: readonly string[]): Range {
    const start = this.at;
    if (this.text[start] === '{') {
      const holder = { path, isInline: true, start, end: ++this.at };
      this.holders.push(holder);
      while (this.next() !== '}') this.entry(holder);
      this.at++;
    } else if (this.text[start] === '[') {
      const items: Range[] = [];
      this.items.set(this.at++, items);
      while (this.next() !== ']') items.push(this.value(['']));
      this.at++;
    } else {
      this.take(SCALAR);
    }
    return { start, end: this.at };
  }

  private key(): string[] {
    const path: string[] = [];
    let inner: unknown = parse(`${this.take(KEY)} = 0`);
    while (isTable(inner)) {
      path.push(Object.keys(inner)[0]!);
      inner = Object.values(inner)[0];
    }
    return path;
  }

  /** The next character that is no space, comma or comment. */
  private next(): string | undefined {
    for (this.take(BLANK); this.text[this.at] === '#'; this.take(BLANK)) {
      const start = this.at;
      this.comments.push({ start, end: start + this.take(COMMENT).length });
    }
    return this.text[this.at];
  }

  private take(pattern: RegExp): string {
    pattern.lastIndex = this.at;
    const [found] = pattern.exec(this.text) ?? [];
    if (found === undefined) throw new Error(`unexpected TOML at offset ${this.at}`);
    this.at += found.length;
    return found;
  }
}
