import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';

import { parse } from 'smol-toml';

import { encodedLike, rewrite } from '../io/rewrite.js';
import { parseToml, tomlTextOf } from './toml-file.js';

const STRING = /"""(?:[^\\]|\\[^])*?"{3,5}|'''[^]*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'/y;
const EQUALS = /["']?[ \t]*=[ \t]*/y;

type Values = Record<string, unknown>;

/** Sets a key of the table at `path` to a text. The rest of the file stays as it was written. */
export function setText(file: string, path: readonly string[], key: string, value: string): void {
  const text = tomlTextOf(file);
  const table = path.reduce((outer, name) => outer.table(name), parseToml(file, text));
  const wanted = valuesOf(text);
  path.reduce((outer, name) => outer[name] as Values, wanted)[key] = value;

  const literal = literalOf(value);
  const isThere = table.value(key) !== undefined;
  const at = table.spanOf(isThere ? key : table.keys.at(-1));
  const edits = !at
    ? []
    : isThere
      ? [replaced(text, at.end, literal)]
      : added(text, at.start, `${key} = ${literal}`);
  if (!applyEdit(file, edits, wanted))
    table.refuse(
      key,
      'cannot be updated where it is written',
      `write it under [${path.join('.')}]`,
    );
}

/** Adds the table `[outer.name]`, or replaces its keys. Both names are bare keys. Comments stay. */
export function setTable(
  file: string,
  [outer, name]: readonly [string, string],
  values: Readonly<Record<string, string | number | readonly string[]>>,
): void {
  const text = tomlTextOf(file);
  const root = parseToml(file, text);
  const header = `[${outer}.${name}]`;
  const entries = Object.entries(values).map(([key, value]) => {
    const list = typeof value === 'object' && `[${value.map(literalOf).join(', ')}]`;
    return `${key} = ${list || (typeof value === 'string' ? literalOf(value) : String(value))}`;
  });
  const wanted = valuesOf(text);
  ((wanted[outer] ??= valuesOf('')) as Values)[name] = valuesOf(entries.join('\n'));

  const lines = text.trimEnd().split('\n');
  const start = lines.findIndex((line) => line.trimStart().startsWith(header)) + 1;
  const next = lines.findIndex((line, at) => at >= start && /^\s*\[/.test(line));
  const end = next < 0 ? lines.length : next;
  const comments = lines.slice(start, end).filter((line) => /^\s*(#|$)/.test(line));
  const edited =
    start > 0
      ? [...lines.slice(0, start), ...entries, ...comments, ...lines.slice(end)]
      : [...(text.trim() === '' ? [] : [...lines, '']), header, ...entries];
  if (!applyEdit(file, [`${edited.join('\n')}\n`], wanted))
    root.refuse(
      outer,
      'cannot be updated as it is written',
      `write each as a table, as in ${header}`,
    );
}

/** The parser keeps no positions of values, so only parsing an edit shows that it is right. */
function applyEdit(file: string, edits: Iterable<string>, wanted: Values): boolean {
  for (const edited of edits) {
    const values = unlessInvalid(() => valuesOf(edited));
    if (!isDeepStrictEqual(values, wanted)) continue;
    const original = readFileSync(file);
    const isCrLf = original.includes('\r\n') || original.includes('\r\0\n');
    rewrite(file, encodedLike(original, isCrLf ? edited.replaceAll('\n', '\r\n') : edited));
    return true;
  }
  return false;
}

function valuesOf(toml: string): Values {
  return parse(toml, { integersAsBigInt: true });
}

function replaced(text: string, keyEnd: number, literal: string): string {
  const endOf = (pattern: RegExp, from: number): number => {
    pattern.lastIndex = from;
    return from + (pattern.exec(text)?.[0].length ?? 0);
  };
  const start = endOf(EQUALS, keyEnd);
  return text.slice(0, start) + literal + text.slice(endOf(STRING, start));
}

/** The ways to add an entry beside the table's last key: in an inline table, or on a later line. */
function* added(text: string, lastKey: number, entry: string): Generator<string> {
  yield `${text.slice(0, lastKey)}${entry}, ${text.slice(lastKey)}`;
  // This is the indent, and the table's path if the key is dotted.
  const lead = text.slice(text.lastIndexOf('\n', lastKey) + 1, lastKey).replace(/["']$/, '');
  for (const { index } of text.matchAll(/$/gm)) {
    if (index > lastKey) yield `${text.slice(0, index)}\n${lead}${entry}${text.slice(index)}`;
  }
}

/** Text of several lines is written on several, and with no escapes where it needs none. */
function literalOf(value: string): string {
  const escaped = (part: string): string => JSON.stringify(part).replaceAll('\x7f', '\\u007f');
  if (!/\n./s.test(value)) return escaped(value);
  if (!/'''|(?![\n\t])\p{Cc}/u.test(value)) return `'''\n${value}'''`;
  const lines = value.split('\n').map((line) => escaped(line).slice(1, -1));
  return `"""\n${lines.join('\n')}"""`;
}

function unlessInvalid(read: () => unknown): unknown {
  try {
    return read();
  } catch {
    return undefined;
  }
}
