import { Failure, type SourceText, type Span } from '../events/failure.js';
import { didYouMean } from '../events/suggest.js';

export type TomlValues = Readonly<Record<string, unknown>>;

interface TomlDocument {
  readonly source: SourceText;
  /** Where the key at this path is written. */
  spanOf(path: readonly string[]): Span | undefined;
}

/** One table of a TOML file. Whatever it refuses is refused with the line that has the mistake. */
export class TomlTable {
  constructor(
    private readonly values: TomlValues,
    private readonly document: TomlDocument,
    private readonly path: readonly string[] = [],
  ) {}

  get keys(): string[] {
    return Object.keys(this.values);
  }

  /** Refuses any other key. */
  only(known: readonly string[]): this {
    const stray = this.keys.find((key) => !known.includes(key));
    if (stray === undefined) return this;
    const hint = didYouMean(stray, known, `the keys are ${known.join(', ')}`);
    return this.refuse(stray, 'is not a known key', hint);
  }

  value(key: string): unknown {
    return Object.hasOwn(this.values, key) ? this.values[key] : undefined;
  }

  text(key: string): string | undefined {
    return this.checked(key, 'text in quotes', (value) => typeof value === 'string');
  }

  texts(key: string): string[] | undefined {
    const isList = (value: unknown): value is string[] =>
      Array.isArray(value) && value.every((each) => typeof each === 'string');
    return this.checked(key, 'a list of texts, each in quotes: ["…", "…"]', isList);
  }

  flag(key: string): boolean | undefined {
    return this.checked(key, 'true or false', (value) => typeof value === 'boolean');
  }

  count(key: string): number | undefined {
    const isCount = (value: unknown): value is number =>
      Number.isSafeInteger(value) && Number(value) > 0;
    return this.checked(key, 'a whole number above 0', isCount);
  }

  seconds(key: string): number | undefined {
    const isTime = (value: unknown): value is number => Number.isFinite(value) && Number(value) > 0;
    return this.checked(key, 'a number of seconds above 0', isTime);
  }

  /** An empty table if the key is missing. */
  table(key: string): TomlTable {
    const values = this.checked(key, 'a table', isTable) ?? {};
    return new TomlTable(values, this.document, [...this.path, key]);
  }

  /** Throws "`KEY` problem". Without a key, the message names this table. */
  refuse(key: string | undefined, problem: string, hint?: string): never {
    const path = key === undefined ? this.path : [...this.path, key];
    const at = this.spanOf(key);
    const where = at === undefined ? ` in ${this.document.source.name}` : '';
    const message = `\`${path.join('.')}\`${where} ${problem}`;
    throw new Failure({ kind: 'InvalidConfig', message, hint, at });
  }

  /** Where the key is written, or this table's name if the key is missing. */
  spanOf(key?: string): Span | undefined {
    const isThere = key !== undefined && this.value(key) !== undefined;
    return this.document.spanOf(isThere ? [...this.path, key] : this.path);
  }

  private checked<T>(
    key: string,
    what: string,
    fits: (value: unknown) => value is T,
  ): T | undefined {
    const value = this.value(key);
    return value === undefined || fits(value) ? value : this.refuse(key, `must be ${what}`);
  }
}

export function isTable(value: unknown): value is TomlValues {
  return Object.prototype.toString.call(value) === '[object Object]';
}
