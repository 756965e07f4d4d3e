import { mayHoldSecret, withoutSecrets } from '../../events/credentials.js';
import { maskStrings, spellingsOf } from '../../events/secrets.js';
import type { ArgumentJson } from '../../plan/json.js';

const SECRET_VARIABLE = /TOKEN|SECRET|PASSW|API_?KEY/i;
/** A shorter value, such as `1` or `true`, is too likely to be an ordinary word. */
const MIN_VALUE = 6;
/** A lower limit for a variable that was set for one run, which is likelier to be a secret. */
const MIN_OWN_VALUE = 4;

/** A text as it is, unless it may hold a secret. */
export function redacted(text: string): string {
  return mayHoldSecret(text) ? withoutSecrets(text) : text;
}

/** The values of the variables that are named like secrets, or of all. */
export function variableValues(ofAll = false): string[] {
  return Object.entries(process.env).flatMap(([name, value = '']) =>
    value.length >= MIN_VALUE && (ofAll || SECRET_VARIABLE.test(name)) ? [value] : [],
  );
}

/** The values of these variables in all their spellings, the longest first. */
export function secretValuesOf(names: readonly string[] = []): string[] {
  return names
    .flatMap((name) => spellingsOf(process.env[name] ?? ''))
    .filter(({ length }) => length >= MIN_OWN_VALUE)
    .sort((a, b) => b.length - a.length);
}

export function withoutValues(text: string, values: readonly string[]): string {
  return values.reduce((rest, value) => rest.replaceAll(value, '***'), text);
}

/** The fields of an event that hold what a step printed, or the start of an item. */
const PRINTED = ['message', 'problem', 'context', 'printed', 'source', 'hint', 'stop'];

/** An event without these values, which a command may print as `set -x` does. */
export function redactedEvent<T extends object>(record: T, values: readonly string[]): T {
  if (values.length === 0) return record;
  const hide = (text: unknown): unknown =>
    Array.isArray(text)
      ? text.map(hide)
      : typeof text === 'string'
        ? withoutValues(text, values)
        : text;
  const fields = PRINTED.filter((key) => key in record).map(
    (key) => [key, hide(record[key as keyof T])] as const,
  );
  return { ...record, ...Object.fromEntries(fields) };
}

/** A replacer for `JSON.stringify`. A constant is hidden as it is in the machine's text. */
export function redactedPlan(this: unknown, key: string, value: unknown): unknown {
  if (key !== 'constants') return maskStrings(key, value);
  const { name } = this as ArgumentJson;
  return (value as ArgumentJson['constants']).map((constant) => {
    const written = `${name}=${constant.json}`;
    return redacted(written) === written ? constant : { ...constant, json: '"***"' };
  });
}

/**
 * A command's words, without the secrets that the shell has put into them. Until capdag.toml has been
 * read, any variable may be one.
 */
export function redactedCommand(words: readonly string[], areSecretsKnown: boolean): string[] {
  const values = variableValues(!areSecretsKnown);
  return words.map((word, at) => {
    const own = redacted(withoutValues(word, values));
    // As in `--password hunter2`.
    const option = words[at - 1];
    const isValue = own === word && option?.startsWith('-') && !mayHoldSecret(option);
    return isValue && mayHoldSecret(`${option} ${word}`) ? '***' : own;
  });
}
