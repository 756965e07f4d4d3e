import { didYouMean } from '../events/suggest.js';
import type { JsonSchema, Key, Keys, TomlTable } from './toml-table.js';

/* The kinds of value that a key can have. Each both checks a value and describes it as JSON Schema. */

/** What to say of a value that is refused. */
type Refusal = readonly [problem: string, hint?: string];

export type Scalar = string | number | bigint | boolean;

const isText = (value: unknown): value is string => typeof value === 'string';
const isWhole = (value: unknown, least: number, most: number): value is number =>
  Number.isSafeInteger(value) && Number(value) >= least && Number(value) <= most;

function optional<T>(
  schema: JsonSchema,
  what: string,
  fits: (value: unknown) => value is T,
): Key<T | undefined> {
  return {
    schema,
    read(table, name) {
      const value = table.value(name);
      return value === undefined || fits(value) ? value : table.refuse(name, `must be ${what}`);
    },
  };
}

/** Adds a rule to a key. `schema` is the same rule in JSON Schema. */
export function limited<T>(
  key: Key<T | undefined>,
  schema: JsonSchema,
  refusalOf: (value: T) => Refusal | false,
): Key<T | undefined> {
  return {
    schema: { ...key.schema, ...schema },
    read(table, name) {
      const value = key.read(table, name);
      const refusal = value !== undefined && refusalOf(value);
      return refusal ? table.refuse(name, ...refusal) : value;
    },
  };
}

export function required<T>(key: Key<T | undefined>, hint: string): Key<T> {
  return {
    schema: key.schema,
    isRequired: true,
    read: (table, name) =>
      key.read(table, name) ?? table.refuse(undefined, `has no \`${name}\``, hint),
  };
}

export const text = (description: string): Key<string | undefined> =>
  optional({ description, type: 'string' }, 'text in quotes', isText);

export const matching = (
  description: string,
  pattern: RegExp,
  ...refusal: Refusal
): Key<string | undefined> =>
  limited(
    text(description),
    { pattern: pattern.source },
    (value) => !pattern.test(value) && refusal,
  );

export function choice<T extends string>(
  description: string,
  known: readonly T[],
): Key<T | undefined> {
  const refusalOf = (value: string): Refusal | false =>
    !known.includes(value as T) && [
      `cannot be "${value}"`,
      didYouMean(value, known, `use ${known.join(' or ')}`),
    ];
  return limited(text(description), { enum: known }, refusalOf) as Key<T | undefined>;
}

export const texts = (
  description: string,
  what = 'a list of texts, each in quotes: ["…", "…"]',
): Key<string[] | undefined> =>
  optional(
    { description, type: 'array', items: { type: 'string' } },
    what,
    (value) => Array.isArray(value) && value.every(isText),
  );

export const flag = (description: string): Key<boolean | undefined> =>
  optional(
    { description, type: 'boolean' },
    'true or false',
    (value) => typeof value === 'boolean',
  );

export const scalar = (description: string): Key<Scalar | undefined> =>
  optional(
    { description, type: ['string', 'number', 'boolean'] },
    'text, a number, true or false',
    (value): value is Scalar => typeof value !== 'object',
  );

export const count = (description: string): Key<number | undefined> =>
  optional({ description, type: 'integer', minimum: 1 }, 'a whole number above 0', (value) =>
    isWhole(value, 1, Infinity),
  );

export const times = (description: string): Key<number | undefined> =>
  optional({ description, type: 'integer', minimum: 0 }, 'a whole number, 0 or more', (value) =>
    isWhole(value, 0, Infinity),
  );

/** A key that is checked only when it is asked for, so that a mistake in it stops nothing else. */
export function onDemand<T>(key: Key<T>): Key<() => T> {
  return { schema: key.schema, read: (table, name) => () => key.read(table, name) };
}

export const seconds = (description: string): Key<number | undefined> =>
  optional(
    { description, type: 'number', exclusiveMinimum: 0 },
    'a number of seconds above 0',
    (value): value is number => Number.isFinite(value) && Number(value) > 0,
  );

export const atMost = (maximum: number, key: Key<number | undefined>): Key<number | undefined> =>
  limited(key, { maximum }, (value) => value > maximum && [`must be at most ${maximum}`]);

const STATUS = { type: 'integer', minimum: 0, maximum: 255 };
const isStatus = (value: unknown): value is number =>
  isWhole(value, STATUS.minimum, STATUS.maximum);

export const exitStatus = (description: string): Key<number | undefined> =>
  optional({ description, ...STATUS }, 'an exit status, from 0 to 255', isStatus);

export const exitStatuses = (description: string): Key<number[] | undefined> =>
  optional(
    { description, type: 'array', items: STATUS, minItems: 1 },
    'a list of exit statuses from 0 to 255, as in [0, 1]',
    (value): value is number[] => Array.isArray(value) && value.length > 0 && value.every(isStatus),
  );

export function schemaOf(keys: Keys): JsonSchema {
  const entries = Object.entries(keys);
  const needed = entries.flatMap(([name, key]) => (key.isRequired ? name : []));
  return {
    type: 'object',
    properties: Object.fromEntries(entries.map(([name, key]) => [name, key.schema])),
    additionalProperties: false,
    ...(needed.length > 0 && { required: needed }),
  };
}

/** A table, which is empty if it is missing. Whoever needs its values reads it with these `keys`. */
export function table(description: string, keys: Keys): Key<TomlTable> {
  return { schema: { description, ...schemaOf(keys) }, read: (outer, name) => outer.table(name) };
}

/** A table whose keys the user names. Each of its values is as the schema `each` says. */
export function named(
  description: string,
  each: JsonSchema,
  names?: readonly [RegExp, ...Refusal],
): Key<TomlTable> {
  const propertyNames = names && { pattern: names[0].source };
  return {
    schema: { description, type: 'object', additionalProperties: each, propertyNames },
    read(outer, name) {
      const inner = outer.table(name);
      if (names === undefined) return inner;
      const [pattern, ...refusal] = names;
      const odd = inner.keys.find((key) => !pattern.test(key));
      return odd === undefined ? inner : inner.refuse(odd, ...refusal);
    },
  };
}
