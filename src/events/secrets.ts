/*
 * The variables that `secrets` in capdag.toml names. The list belongs to the process, as its
 * environment does, so that whatever makes a message can mask their values.
 */

const FLAG = '--secrets=';
const MASK = '***';
/** A shorter part of a secret tells little, and is too likely to be ordinary text. */
const MIN_PART = 4;

const names = new Set<string>();
/** The longest first, so that none is broken up by a part of itself. */
let spellings: readonly string[] = [];

export function declareSecrets(more: readonly string[]): void {
  for (const name of more) names.add(name);
  declareSecretValues(more.map((name) => process.env[name] ?? ''));
}

/** For secrets that are not the whole value of a variable. Only this process masks them. */
export function declareSecretValues(values: readonly string[]): void {
  const all = new Set([...spellings, ...values.flatMap(spellingsOf)]);
  spellings = [...all].sort((a, b) => b.length - a.length);
}

/** Gives the names to a cartridge of the build. */
export function secretsFlag(declared: readonly string[] = []): string[] {
  return declared.length === 0 ? [] : [FLAG + declared.join()];
}

/** Declares the secrets that a cartridge's first word names, and returns its other words. */
export function takeSecretsFlag(words: string[]): string[] {
  if (!words[0]?.startsWith(FLAG)) return words;
  declareSecrets(words[0].slice(FLAG.length).split(','));
  return words.slice(1);
}

export function secretNames(): string[] {
  return [...names];
}

export function masked(text: string): string {
  // Plain JavaScript may give anything for a message.
  if (typeof text !== 'string') return text;
  return spellings.reduce((shown, secret) => shown.replaceAll(secret, MASK), text);
}

/** For a piece of a longer text, which may begin or end in the middle of a secret. */
export function maskedPiece(piece: string): string {
  const text = masked(piece);
  let [from, to] = [0, text.length];
  for (const secret of spellings) {
    for (let size = Math.min(secret.length - 1, text.length); size >= MIN_PART; size--) {
      if (text.startsWith(secret.slice(-size))) from = Math.max(from, size);
      if (text.endsWith(secret.slice(0, size))) to = Math.min(to, text.length - size);
    }
  }
  return (from > 0 ? MASK : '') + text.slice(from, to) + (to < text.length ? MASK : '');
}

/** A replacer for `JSON.stringify`. Masking its result instead could break the JSON. */
export function maskStrings(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? masked(value) : value;
}

/** A value as it is, line by line, and as JSON, code, a URL or base64 would have it. */
export function spellingsOf(value: string): string[] {
  const whole = value.trim().toWellFormed();
  if (whole === '') return [];
  const inUrl = encodeURIComponent(whole);
  const inForm = new URLSearchParams({ v: whole }).toString().slice('v='.length);
  const lines = whole.split(/[\r\n]/).map((line) => line.trim());
  const parts = [...lines, ...base64Of(whole)].filter(({ length }) => length >= MIN_PART);
  const inCode = whole.replaceAll('\\', '\\\\');
  return [
    whole,
    inCode,
    inCode.replaceAll("'", "\\'"),
    JSON.stringify(whole).slice(1, -1),
    inUrl,
    inForm,
    ...parts,
  ];
}

/** In a login, other bytes come before and after the secret. These characters depend on neither. */
function base64Of(value: string): string[] {
  return [0, 1, 2].map((before) => {
    const bytes = new TextEncoder().encode(' '.repeat(before) + value);
    const encoded = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
    return encoded.slice(Math.ceil((before * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
}
