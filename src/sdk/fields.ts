import { parse, stringify } from 'lossless-json';

import { CapError } from './errors.js';

const LISTED_FIELDS = 20;
const folded = (name: string): string => name.normalize().toLowerCase();

/**
 * The keys that lead to a field of parsed JSON, if it has that field. A name that is no key is a
 * path with dots, in which a number picks from an array. Letter case counts only to tell keys apart.
 */
export function pathToField(value: unknown, name: string): string[] | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) return undefined;
  for (let end = name.length; end > 0; end = name.lastIndexOf('.', end - 1)) {
    const key = keyLike(value, name.slice(0, end));
    if (key === undefined) continue;
    const rest =
      end === name.length
        ? []
        : pathToField((value as Record<string, unknown>)[key], name.slice(end + 1));
    if (rest) return [key, ...rest];
  }
}

export function valueAt(value: unknown, path: readonly string[]): unknown {
  return path.reduce((outer, key) => (outer as Record<string, unknown>)[key], value);
}

function keyLike(object: object, name: string): string | undefined {
  if (Object.prototype.propertyIsEnumerable.call(object, name)) return name;
  if (Array.isArray(object)) return undefined;
  const wanted = folded(name);
  const [key, rival] = Object.keys(object).filter((each) => folded(each) === wanted);
  return rival === undefined ? key : undefined;
}

/** Reads the fields of one JSON text: a string bare, null as empty, and anything else as it is written. */
export function fieldsOf(json: string): (name: string) => string {
  let record: unknown;
  try {
    record = parse(json.replace(/^\ufeff/, ''), null, {
      onDuplicateKey: ({ newValue }) => newValue,
    });
  } catch {
    const hint = 'make records first, with `csv-rows`, `json-rows` or `extract`';
    throw new CapError('the item is not JSON, so it has no fields', { code: 'NOT_JSON', hint });
  }
  return (name) => {
    const path = pathToField(record, name);
    if (path === undefined) throw noSuchField(record, name);
    const value = valueAt(record, path);
    return typeof value === 'string' ? value : value === null ? '' : stringify(value)!;
  };
}

function noSuchField(record: unknown, name: string): CapError {
  const isRecord =
    typeof record === 'object' &&
    record !== null &&
    Object.getPrototypeOf(record) === Object.prototype;
  const names = isRecord ? Object.keys(record) : [];
  const listed =
    names
      .slice(0, LISTED_FIELDS)
      .map((each) => JSON.stringify(each))
      .join(', ') || 'none';
  return new CapError(`the record has no field ${JSON.stringify(name)}`, {
    code: 'NO_SUCH_FIELD',
    hint: `the fields there are ${listed}${names.length > LISTED_FIELDS ? ' and more' : ''}`,
  });
}
