import { readFileSync, statSync } from 'node:fs';

import { parse, TomlError } from 'smol-toml';

import { Failure, type SourceText, type Span, toFailure } from '../events/failure.js';
import { utf16Of } from '../values/text-start.js';
import { isTable, TomlTable, type TomlValues } from './toml-table.js';

const MAX_BYTES = 1 << 20;
const OPTIONS = { integersAsBigInt: 'asNeeded' } as const;

const HINTS: Partial<Record<string, string>> = {
  'invalid value': 'text goes in quotes',
  'unrecognised escape sequence': "double each backslash, or put the text in 'single quotes'",
};

/** Reads a TOML file as people save it. This module loads the parser, so import it on demand. */
export function readToml(path: string, shown?: (text: string) => string): TomlTable {
  return parseToml(path, tomlTextOf(path), shown);
}

/** `shown` gives the text that errors quote, which must be of the same length. */
export function parseToml(
  path: string,
  text: string,
  shown = (same: string): string => same,
): TomlTable {
  const source = { name: path, text: shown(text) };
  try {
    const spanOf = (keys: readonly string[]): Span | undefined => locate(source, text, keys);
    return new TomlTable(parse(text, OPTIONS), { source, spanOf });
  } catch (thrown) {
    if (!(thrown instanceof TomlError)) throw thrown;
    const problem = thrown.message.replace('Invalid TOML document: ', '').split('\n')[0];
    const lines = source.text.split('\n').slice(0, thrown.line - 1);
    const start = lines.reduce((sum, line) => sum + line.length + 1, thrown.column - 1);
    const message = `${path} is not valid TOML: ${problem}`;
    const at = { source, start, end: start + 1 };
    const hint = lookalike(source.text, start) ?? HINTS[problem ?? ''];
    throw new Failure({ kind: 'InvalidConfig', message, at, hint });
  }
}

/** Text pasted from a page brings spaces and quotes that only look like the plain ones. */
function lookalike(text: string, offset: number): string | undefined {
  const point = text.codePointAt(offset) ?? 0;
  if (point < 0x80) return undefined;
  const code = point.toString(16).toUpperCase().padStart(4, '0');
  return `the character there is U+${code}; outside quotes, use plain spaces, quotes and letters`;
}

export function tomlTextOf(path: string): string {
  let bytes: Buffer | undefined;
  try {
    const stats = statSync(path);
    if (stats.isFile() && stats.size <= MAX_BYTES) bytes = readFileSync(path);
  } catch (thrown) {
    throw toFailure(thrown, `cannot read ${path}`);
  }
  if (bytes === undefined) {
    throw new Failure({ kind: 'InvalidConfig', message: `${path} is not a file of at most 1 MiB` });
  }
  try {
    // A CR would otherwise stay in a script that is written as a string of several lines.
    return new TextDecoder(utf16Of(bytes), { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch {
    const message = `${path} is not UTF-8 text`;
    throw new Failure({ kind: 'InvalidEncoding', message, hint: 'save it as UTF-8' });
  }
}

const MARK = /-at-(\d+)$/;

/**
 * The parser keeps no positions. So each occurrence of the key's text gets its offset as a suffix,
 * and parsing the result shows which occurrence is the key.
 */
function locate(source: SourceText, text: string, path: readonly string[]): Span | undefined {
  const key = path.at(-1);
  if (!key) return undefined;
  const word = new RegExp(`(?<![\\w\\\\-])${key.replace(/\W/g, '\\$&')}(?![\\w-])`, 'g');
  const marked = text.replace(word, (found, offset) => `${found}-at-${offset}`);
  try {
    const start = offsetIn(parse(marked, OPTIONS), path);
    return start === undefined ? undefined : { source, start, end: start + key.length };
  } catch {
    // The key reads like a value, such as `true`, which the mark has spoilt.
    return undefined;
  }
}

function offsetIn(table: TomlValues, [first, ...rest]: readonly string[]): number | undefined {
  for (const [key, value] of Object.entries(table)) {
    if (key.replace(MARK, '') !== first) continue;
    const mark = MARK.exec(key);
    if (rest.length === 0) return mark ? Number(mark[1]) : undefined;
    const offset = isTable(value) ? offsetIn(value, rest) : undefined;
    if (offset !== undefined) return offset;
  }
}
