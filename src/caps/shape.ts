import * as v from 'valibot';
import { DefinitionError, UrnError } from './errors.js';

/** Checks the shape of a definition's JSON, and names the first field that is wrong. */
export function readShape<S extends v.GenericSchema>(schema: S, json: unknown): v.InferOutput<S> {
  const result = v.safeParse(schema, json, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const path = v.getDotPath(issue);
  const field = path === null ? 'it' : `\`${path}\``;
  if (issue.expected === 'never') throw new DefinitionError(`${field} is not a known field`);
  if (issue.input === undefined) throw new DefinitionError(`${field} is missing`);
  if (issue.type === 'check') throw new DefinitionError(`${field} ${issue.message}`);
  const expected = issue.expected ?? 'an integer';
  throw new DefinitionError(`${field} must be ${expected}, not ${issue.received.slice(0, 80)}`);
}

/** Puts `place` before the message of any definition error that `read` throws. */
export function within<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof DefinitionError || error instanceof UrnError)) throw error;
    throw new DefinitionError(`${place}: ${error.message}`, { cause: error });
  }
}

/** A definition's own name for messages, if its JSON has one under `key`. */
export function titled(what: string, json: unknown, key: string): string {
  const name = (json as Record<string, unknown> | null | undefined)?.[key];
  return typeof name === 'string' ? `${what} \`${name.slice(0, 200)}\`` : what;
}

/** The first key that occurs twice. */
export function repeated<T>(keys: Iterable<T>): T | undefined {
  const seen = new Set<T>();
  for (const key of keys) {
    if (seen.has(key)) return key;
    seen.add(key);
  }
  return undefined;
}

export const optionalText = v.nullish(v.string());
export const count = v.pipe(v.number(), v.integer(), v.minValue(0));

export const dims = v.nullish(
  v.pipe(
    v.array(v.strictObject({ dim: v.string(), value: v.string() })),
    v.check((all) => repeated(all.map(({ dim }) => dim)) === undefined, 'gives a dim twice'),
  ),
);
