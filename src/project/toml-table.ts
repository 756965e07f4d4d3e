import { Failure, type SourceText, type Span } from '../events/failure.js';
import { didYouMean } from '../events/suggest.js';

export type TomlValues = Readonly<Record<string, unknown>>;

export type JsonSchema = Readonly<Record<string, unknown>>;

/** What a key may hold. `toml-keys.ts` has the kinds. */
export interface Key<T> {
  readonly schema: JsonSchema;
  readonly isRequired?: boolean;
  /** Refuses a value that does not fit. */
  read(table: TomlTable, name: string): T;
}

export type Keys = Readonly<Record<string, Key<unknown>>>;
export type ValuesOf<K extends Keys> = { readonly [Name in keyof K]: ReturnType<K[Name]['read']> };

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

  /** The value of each of these keys. Any other key is refused. */
  read<K extends Keys>(keys: K): ValuesOf<K> {
    const known = Object.keys(keys);
    const stray = this.keys.find((key) => !known.includes(key));
    if (stray !== undefined) {
      const hint = didYouMean(stray, known, `the keys are ${known.join(', ')}`);
      this.refuse(stray, 'is not a known key', hint);
    }
    const values = Object.entries(keys).map(([name, key]) => [name, key.read(this, name)]);
    return Object.fromEntries(values) as ValuesOf<K>;
  }

  value(key: string): unknown {
    return Object.hasOwn(this.values, key) ? this.values[key] : undefined;
  }

  /** An empty table if the key is missing. */
  table(key: string): TomlTable {
    const values = this.value(key) ?? {};
    if (!isTable(values)) return this.refuse(key, 'must be a table');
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
}

export function isTable(value: unknown): value is TomlValues {
  return Object.prototype.toString.call(value) === '[object Object]';
}
