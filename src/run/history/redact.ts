import { mayHoldSecret, withoutSecrets } from '../../events/credentials.js';

const SECRET_VARIABLE = /TOKEN|SECRET|PASSW|API_?KEY/i;
/** A shorter value, such as `1` or `true`, is too likely to be an ordinary word. */
const MIN_VALUE = 6;

/** A text as it is, unless it may hold a secret. */
export function redacted(text: string): string {
  return mayHoldSecret(text) ? withoutSecrets(text) : text;
}

/**
 * A command's words, without the secrets that the shell has put into them. Until capdag.toml has been
 * read, any variable may be one.
 */
export function redactedCommand(words: readonly string[], areSecretsKnown: boolean): string[] {
  const values = Object.entries(process.env).flatMap(([name, value = '']) =>
    value.length >= MIN_VALUE && (!areSecretsKnown || SECRET_VARIABLE.test(name)) ? [value] : [],
  );
  return words.map((word, at) => {
    const own = redacted(values.reduce((rest, value) => rest.replaceAll(value, '***'), word));
    // As in `--password hunter2`.
    const option = words[at - 1];
    const isValue = own === word && option?.startsWith('-') && !mayHoldSecret(option);
    return isValue && mayHoldSecret(`${option} ${word}`) ? '***' : own;
  });
}
