import { compareText } from '../caps/tag.js';
import { checkLimit } from './limits.js';
import { refuse } from './refuse.js';
import type { Scanner } from './scanner.js';
import type { Constant } from './syntax.js';

const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?(?![\w.-])/y;
const KEYWORD = /(?:true|false|null)(?![\w-])/y;
const JSON_HINT = 'a constant is JSON: 20, true, "text" in double quotes, [1, 2] or {"k": 1}';
const ESCAPE_HINT = 'double each backslash, as in "\\\\d+", and write a tab as `\\t`';

/** Reads a JSON value. `JSON.parse` would round long integers, and not tell 1 from 1.0. */
export function readConstant(scanner: Scanner): Constant {
  const start = scanner.offset;
  const canonical = readValue(scanner, 0);
  const text = canonical.startsWith('"') ? (JSON.parse(canonical) as string) : canonical;
  const at = scanner.since(start);
  return { kind: 'constant', canonical, text: canonical === 'null' ? '' : text, at };
}

/** The text of a constant, but with the order of its keys and the digits of its numbers as written. */
export function writtenText({ canonical, text, at }: Constant): string {
  if (!/^[[{]/.test(canonical)) return text;
  return at.source.text.slice(at.start, at.end).replace(/("(?:[^"\\]|\\.)*")|#[^\r\n]*|\s+/g, '$1');
}

function readValue(scanner: Scanner, depth: number): string {
  const start = scanner.offset;
  if (scanner.sees('"')) return JSON.stringify(readString(scanner));
  const opening = scanner.match(/[[{]/y);
  if (opening === undefined) return scanner.match(KEYWORD) ?? readNumber(scanner);
  const hint = 'pass the value as a file instead';
  checkLimit('levels of nesting in a constant', depth + 1, scanner.since(start), hint);
  if (opening === '[') return `[${scanner.list(']', () => readValue(scanner, depth + 1)).join()}]`;
  const fields = scanner.list('}', (): [string, string] => {
    if (!scanner.sees('"')) scanner.expected('a key in double quotes', JSON_HINT);
    const key = readString(scanner);
    if (!scanner.take(':')) scanner.expected('`:`', JSON_HINT);
    return [key, readValue(scanner, depth + 1)];
  });
  const sorted = [...new Map(fields)].sort(([a], [b]) => compareText(a, b));
  return `{${sorted.map(([key, value]) => `${JSON.stringify(key)}:${value}`).join()}}`;
}

/** The offset just past the quote that closes the one at `start`, if any does. */
export function endOfQuote(text: string, start: number): number | undefined {
  for (let at = start + 1; at < text.length; at += text[at] === '\\' ? 2 : 1) {
    if (text[at] === '"') return at + 1;
  }
  return undefined;
}

/** Reads the JSON string whose opening quote the scanner rests on. */
export function readString(scanner: Scanner): string {
  const { offset: start, source } = scanner;
  const end = endOfQuote(source.text, start);
  const written = source.text.slice(start, end);
  if (end === undefined || /[\r\n]/.test(written)) {
    const at = { source, start, end: start + written.search(/[\r\n]|$/) };
    const hint = 'end it with `"`, and write a line break as `\\n`';
    refuse('ParseError', at, 'this string is not closed on its line', hint);
  }
  scanner.advance(written.length);
  let value: string;
  try {
    value = JSON.parse(written) as string;
  } catch {
    const hint = /(?<!\\)\\[|+?({]/.test(written)
      ? `${ESCAPE_HINT}; but where grep has \\| \\+ \\? \\( or \\{, a pattern here has no backslash`
      : ESCAPE_HINT;
    const message = 'this string has an escape or a control character that JSON does not allow';
    refuse('ParseError', scanner.since(start), message, hint);
  }
  if (value.isWellFormed()) return value;
  const hint = 'write the character itself, or both of its `\\u` escapes';
  return refuse('ParseError', scanner.since(start), 'this string has half a surrogate pair', hint);
}

function readNumber(scanner: Scanner): string {
  const start = scanner.offset;
  const written = scanner.match(NUMBER) ?? scanner.expected('a value', JSON_HINT);
  if (/^-?\d{1,20}$/.test(written) && written !== '-0') {
    const integer = BigInt(written);
    if (integer >= -(2n ** 63n) && integer < 2n ** 64n) return written;
  }
  const double = Number(written);
  if (!Number.isFinite(double)) {
    refuse('ParseError', scanner.since(start), 'this number is too large', 'write it as a string');
  }
  if (double === 0) return Object.is(double, -0) ? '-0.0' : '0.0';
  if (Math.abs(double) < 1e-5 || Math.abs(double) >= 1e16) return double.toExponential();
  return Number.isInteger(double) ? `${double}.0` : `${double}`;
}
