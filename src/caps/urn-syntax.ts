import { UrnError, type UrnErrorKind } from './errors.js';
import { ABSENT, ANYTHING, isAscii, PRESENT, type Tag } from './tag.js';

const PREFIX = /[A-Za-z][\w-]*/y;
const QUALIFIER = /[?!]/y;
const UNESCAPED = /[^"\\]+/y;

type Alphabet = Readonly<Record<'key' | 'bare' | 'outerSpace', RegExp>>;

/** Keys are as wide as in upstream's released package, so that its cartridges load. */
const unicode = (): Alphabet => ({
  key: /(?!\d+(?![\p{L}\p{N}_/:.-]))[\p{L}\p{N}_/:.-]+/uy,
  bare: /[^;=|"\\\p{White_Space}]+/uy,
  outerSpace: /^\p{White_Space}|\p{White_Space}$/u,
});
/** The same patterns for ASCII text. Compiling the Unicode ones would slow every start. */
const ASCII: Alphabet = {
  key: /(?!\d+(?![\w/:.-]))[\w/:.-]+/y,
  bare: /[^;=|"\\\s]+/y,
  outerSpace: /^\s|\s$/,
};
const WILDCARDS = new Map([
  ['*', PRESENT],
  ['?', ANYTHING],
  ['!', ABSENT],
]);

interface WrittenValue {
  readonly text: string;
  /** The value is unquoted, and either starts with `?` or `!` or is `*`. */
  readonly special: boolean;
}

/** Reads the text of a tagged URN. */
export class UrnReader {
  private at = 0;
  private readonly alphabet: Alphabet;

  constructor(private readonly text: string) {
    this.alphabet = isAscii(text) ? ASCII : unicode();
  }

  read(): { prefix: string; tags: Map<string, Tag> } {
    const { text } = this;
    if (this.alphabet.outerSpace.test(text)) {
      this.refuse('WhitespaceInInput', 'it begins or ends with white space');
    }
    if (text === '') this.refuse('Empty', 'it is empty');
    if (!text.includes(':')) this.refuse('MissingPrefix', 'it has no prefix, such as `media:`');
    if (text.startsWith(':')) this.refuse('EmptyPrefix', 'nothing stands before the `:`');
    const prefix = this.ident(PREFIX);
    if (!this.take(':')) this.unexpected();
    const tags = new Map<string, Tag>();
    while (this.at < text.length) {
      if (this.take(';')) continue;
      const [key, tag] = this.tag();
      if (this.at < text.length && !this.take(';')) this.unexpected();
      if (tags.has(key)) this.refuse('DuplicateKey', `the key \`${key}\` appears twice`);
      tags.set(key, tag);
    }
    return { prefix, tags };
  }

  private tag(): [string, Tag] {
    let qualifier = this.match(QUALIFIER);
    if (this.at === this.text.length) this.refuse('EmptyTagComponent', 'its last tag has no key');
    const key = this.ident(this.alphabet.key);
    qualifier ??= this.match(QUALIFIER);
    if (!this.take('=')) return [key, WILDCARDS.get(qualifier ?? '*')!];
    const values = [this.value(key)];
    while (this.take('|')) values.push(this.value(key));
    const first = values[0]!;
    if (qualifier !== undefined || values.length > 1 || !first.special) {
      return [key, this.list(key, qualifier, values)];
    }
    const rest = bare(first.text.slice(1));
    return [key, WILDCARDS.get(first.text) ?? this.list(key, first.text[0], [rest])];
  }

  private list(key: string, qualifier: string | undefined, values: readonly WrittenValue[]): Tag {
    const others = qualifier !== undefined;
    let absent = qualifier === '?';
    const listed = new Set<string>();
    for (const { text, special } of values) {
      if (special && (others || text !== '!')) {
        this.refuse('InvalidCharacter', `the value \`${text}\` of \`${key}\` needs quotes`);
      }
      if (special ? absent : listed.has(text)) {
        this.refuse('DuplicateValue', `\`${key}\` lists \`${text}\` twice`);
      }
      if (special) absent = true;
      else listed.add(text);
    }
    return { absent, others, listed };
  }

  private value(key: string): WrittenValue {
    const quoted = this.take('"');
    const text = quoted ? this.quoted() : (this.match(this.alphabet.bare) ?? '');
    if (text !== '') return quoted ? { text, special: false } : bare(text);
    if (!quoted && (this.text[this.at] ?? ';') !== ';') this.unexpected();
    return this.refuse('EmptyTagComponent', `\`${key}\` has an empty value`);
  }

  private quoted(): string {
    let value = '';
    for (;;) {
      value += this.match(UNESCAPED) ?? '';
      if (this.take('"')) return value;
      const escaped = this.text[this.at + 1];
      if (escaped === undefined) this.refuse('UnterminatedQuote', 'a quote is not closed');
      if (escaped !== '"' && escaped !== '\\') {
        this.refuse('InvalidEscapeSequence', 'only `"` and `\\` may follow a `\\`');
      }
      value += escaped;
      this.at += 2;
    }
  }

  private ident(pattern: RegExp): string {
    return (this.match(pattern) ?? this.unexpected()).toLowerCase();
  }

  private take(character: string): boolean {
    const found = this.text[this.at] === character;
    if (found) this.at++;
    return found;
  }

  private match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  private unexpected(): never {
    const character = JSON.stringify(String.fromCodePoint(this.text.codePointAt(this.at)!));
    return this.refuse('InvalidCharacter', `${character} cannot stand at position ${this.at + 1}`);
  }

  private refuse(kind: UrnErrorKind, reason: string): never {
    const shown = this.text.length > 200 ? `${this.text.slice(0, 200)}…` : this.text;
    throw new UrnError(kind, `\`${shown}\` is not a URN: ${reason}`);
  }
}

function bare(written: string): WrittenValue {
  const text = written.toLowerCase();
  return { text, special: /^[?!]|^\*$/.test(text) };
}
