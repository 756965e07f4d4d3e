import { masked, maskStrings } from './secrets.js';

/** Control characters other than tab, bidirectional marks, and a file name's non-UTF-8 bytes. */
const UNSAFE = /(?!\t)[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu;

const NAMED: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r' };

/** Users' text as one line that cannot steer a terminal, and shows no declared secret. */
export function escapeControls(text: string): string {
  return masked(text).replace(UNSAFE, (character) => {
    const unit = character.charCodeAt(0);
    const isByte = unit < 0x80 || (unit >= 0xdc80 && unit <= 0xdcff);
    const digits = (isByte ? unit & 0xff : unit).toString(16).padStart(isByte ? 2 : 4, '0');
    return NAMED[character] ?? `\\${isByte ? 'x' : 'u'}${digits}`;
  });
}

/** Lines as text for a terminal, each escaped and ended. */
export function escapeLines(lines: readonly string[]): string {
  return lines.map((line) => `${escapeControls(line)}\n`).join('');
}

/** `JSON.stringify` leaves the second range of controls as they are, and terminals obey those too. */
export function escapeJson(json: string): string {
  return json.replace(
    /[\x7f-\x9f]/g,
    (character) => `\\u00${character.charCodeAt(0).toString(16)}`,
  );
}

/** A value as indented JSON that is safe to print. */
export function printable(value: unknown): string {
  return `${escapeJson(JSON.stringify(value, maskStrings, 2))}\n`;
}

/** Quotes a word for the shell, if it needs that. */
export function quoted(word: string): string {
  return /^[\w@%+:,./-][\w@%+:,./=-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A `capdag` command to paste into a shell, which supplies the values of the `variables`. */
export function commandLine(words: readonly string[], variables: readonly string[] = []): string {
  const settings = variables.map((name) => `${name}="$${name}"`);
  return [...settings, 'capdag', ...words.map(quoted)].join(' ');
}
