import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';

import { parse } from 'smol-toml';

import { Failure } from '../events/failure.js';
import { encodedLike, rewrite } from '../io/rewrite.js';
import { utf16Of } from '../values/text-start.js';
import { readToml } from './toml-file.js';
import { type TomlEntry, type Range, TomlSpans } from './toml-spans.js';
import { isTable } from './toml-table.js';

type Path = readonly string[];
type Scalar = string | number | boolean;
export type TomlValue =
  Scalar | readonly string[] | { readonly [key: string]: TomlValue | undefined };

/**
 * Gives the key at `path` a value, or removes it. Only what differs is rewritten, so comments, layout,
 * line ends and encoding stay. `approve` is given the old text and the new, and may throw.
 */
export function setInToml(
  file: string,
  path: Path,
  value: TomlValue | undefined,
  approve?: (old: string, edited: string) => void,
): void {
  const root = readToml(file);
  const original = readFileSync(file);
  const old = new TextDecoder(utf16Of(original)).decode(original);
  const edited = withValue(old, path, value);
  if (edited === undefined) {
    const hint = `write it as a table of its own, as in [${path.slice(0, 2).join('.')}]`;
    return root.refuse(path[0], 'cannot be updated as it is written', hint);
  }
  approve?.(old, edited);
  if (edited === old) return;
  if (!readFileSync(file).equals(original))
    throw new Failure({
      kind: 'Conflict',
      message: `${file} has just been changed by someone else`,
    });
  rewrite(file, encodedLike(original, edited));
}

/** Undefined if no edit gives just that change. Each candidate is parsed to see whether it does. */
export function withValue(
  text: string,
  path: Path,
  value: TomlValue | undefined,
): string | undefined {
  const values = valuesOf(text);
  if (values === undefined) return undefined;
  const old = valueAt(values, path);
  if (isTable(old) && isTable(value)) {
    // Adding comes first, so that a table never loses its last key, and with it its place.
    const keys = new Set([...Object.keys(value), ...Object.keys(old)]);
    return [...keys].reduce<string | undefined>(
      (edited, key) => edited && withValue(edited, [...path, key], value[key]),
      text,
    );
  }
  if (isDeepStrictEqual(plain(old), plain(value))) return text;
  const wanted = plain(replacing(values, path, value));
  const editor = new Editor(text);
  const candidates =
    value === undefined ? [editor.without(path)] : editor.candidatesWith(path, value);
  return candidates.find((edited) => isDeepStrictEqual(plain(valuesOf(edited) ?? 0), wanted));
}

class Editor {
  private readonly spans: TomlSpans;
  private readonly lineEnd: string;

  constructor(private readonly text: string) {
    this.spans = new TomlSpans(text);
    this.lineEnd = /\r?\n/.exec(text)?.[0] ?? '\n';
  }

  candidatesWith(path: Path, value: TomlValue): string[] {
    const there = this.spans.entries.find((entry) => isDeepStrictEqual(entry.path, path));
    if (there) return [this.replaced(there.value, this.literalFor(there.value, value))];
    const section = isTable(value) && path.length === 2 ? [this.withSection(path, value)] : [];
    return [...section, this.withEntry(path, value)];
  }

  /** The comments of what goes stay, each on a line of its own. */
  without(path: Path): string {
    const { text, spans } = this;
    const entries = spans.entries.filter(
      (entry) =>
        startsWith(entry.path, path) &&
        !(entry.holder.isInline && startsWith(entry.holder.path, path)),
    );
    const headers = spans.holders.filter((each) => !each.isInline && startsWith(each.path, path));
    const last = [...entries, ...headers].sort((a, b) => a.start - b.start).at(-1);
    if (last === undefined) return text;
    const isInline = 'holder' in last && last.holder.isInline;
    const { start, end } = isInline ? this.withComma(last) : this.linesOf(last, 'isInline' in last);
    const line = this.lineStart(last.start);
    const comments = spans.commentsIn(start, end).map((each) => `${this.indentAt(line)}${each}\n`);
    const kept = comments.join('').replaceAll('\n', this.lineEnd);
    const before = kept
      ? text.slice(0, line) + kept + text.slice(line, start)
      : text.slice(0, start);
    return new Editor(before + text.slice(end)).without(path);
  }

  private withSection(path: Path, values: Record<string, TomlValue | undefined>): string {
    const lines = [`[${keyOf(path)}]`, ...entriesOf(values)];
    const gap = /(^|\n)\s*$/.test(this.text) ? '' : '\n';
    const blank = /^\s*$|\n\s*\n\s*$/.test(this.text) ? '' : '\n';
    const end = this.text.length;
    return this.replaced({ start: end, end }, `${gap}${blank}${lines.join('\n')}\n`);
  }

  /** It goes after its nearest relative, in the innermost table that can hold it. */
  private withEntry(path: Path, value: TomlValue): string {
    const { entries, holders } = this.spans;
    const holder = holders
      .filter((each) => startsWith(path, each.path))
      .reduce((outer, each) => (each.path.length > outer.path.length ? each : outer));
    const own = entries.filter((each) => each.holder === holder);
    const kinship = (entry: TomlEntry): number =>
      path.findIndex((key, at) => key !== entry.path[at]);
    const nearest = own.toSorted((a, b) => kinship(a) - kinship(b)).at(-1);
    const entry = `${keyOf(path.slice(holder.path.length))} = ${literalOf(value)}`;
    const after = nearest ?? holder;
    const insert = (at: number, part: string): string =>
      this.replaced({ start: at, end: at }, part);
    if (holder.isInline) return insert(after.end, nearest ? `, ${entry}` : ` ${entry} `);
    if (after.end === 0) return insert(0, `${entry}\n`);
    const indent = this.text.slice(this.lineStart(after.start), after.start);
    return insert(after.end + this.lengthAt(/[^\r\n]*/y, after.end), `\n${indent}${entry}`);
  }

  /** An array of several lines keeps them, and each comment stays with the item before it. */
  private literalFor(old: Range, value: TomlValue): string {
    const { text, spans } = this;
    const items = spans.items.get(old.start);
    if (!items || !Array.isArray(value) || !text.slice(old.start, old.end).includes('\n'))
      return literalOf(value);
    const outer = this.indentAt(this.lineStart(old.start));
    const indent = `\n${outer}  `;
    const known = items.map(({ start, end }, at) => ({
      literal: text.slice(start, end),
      comments: spans.commentsIn(end, items[at + 1]?.start ?? old.end),
    }));
    const lines = (value as readonly string[]).map((item) => {
      const at = known.findIndex(({ literal }) => valuesOf(`item = ${literal}`)?.item === item);
      const { literal = literalOf(item), comments = [] } = at < 0 ? {} : known.splice(at, 1)[0]!;
      return `${literal.replaceAll('\r\n', '\n')},${comments.length > 0 ? ' ' : ''}${comments.join(indent)}`;
    });
    const first = spans.commentsIn(old.start, items[0]?.start ?? old.end);
    const all = [...first, ...lines, ...known.flatMap(({ comments }) => comments)];
    return `[${all.map((line) => indent + line).join('')}\n${outer}]`;
  }

  private withComma({ start, end }: Range): Range {
    const after = this.lengthAt(/[ \t]*,[ \t]*/y, end);
    if (after > 0) return { start, end: end + after };
    const before = this.text.slice(this.lineStart(start), start).trimEnd();
    return { start: before.endsWith(',') ? this.lineStart(start) + before.length - 1 : start, end };
  }

  /** With the blank line before it, if it is a header. */
  private linesOf({ start, end }: Range, isHeader: boolean): Range {
    const first = this.lineStart(start);
    const previous = this.lineStart(first - 1);
    const hasBlank = isHeader && first > 0 && this.text.slice(previous, first).trim() === '';
    return { start: hasBlank ? previous : first, end: end + this.lengthAt(/[^\n]*\n?/y, end) };
  }

  private lineStart(at: number): number {
    return at <= 0 ? 0 : this.text.lastIndexOf('\n', at - 1) + 1;
  }

  private indentAt(line: number): string {
    return this.text.slice(line, line + this.lengthAt(/[ \t]*/y, line));
  }

  private lengthAt(pattern: RegExp, at: number): number {
    pattern.lastIndex = at;
    return pattern.exec(this.text)?.[0].length ?? 0;
  }

  private replaced({ start, end }: Range, part: string): string {
    return this.text.slice(0, start) + part.replaceAll('\n', this.lineEnd) + this.text.slice(end);
  }
}

function startsWith(path: Path, start: Path): boolean {
  return start.every((key, at) => key === path[at]);
}

function valuesOf(toml: string): Record<string, unknown> | undefined {
  try {
    return parse(toml.replaceAll('\r\n', '\n'), { integersAsBigInt: 'asNeeded' });
  } catch {
    return undefined;
  }
}

function valueAt(values: unknown, path: Path): unknown {
  return path.reduce((outer, key) => (isTable(outer) ? outer[key] : undefined), values);
}

function replacing(outer: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const table = isTable(outer) ? outer : {};
  return { ...table, [key]: replacing(table[key], rest, value) };
}

/** For comparing. A table with nothing in it is the same as none. */
function plain(value: unknown): unknown {
  if (!isTable(value)) return value;
  const entries = Object.entries(value).map(([key, each]) => [key, plain(each)] as const);
  const filled = entries.filter(([, each]) => each !== undefined);
  return filled.length > 0 ? Object.fromEntries(filled) : undefined;
}

function keyOf(path: Path): string {
  return path.map((key) => (/^[\w-]+$/.test(key) ? key : escaped(key))).join('.');
}

function entriesOf(values: Record<string, TomlValue | undefined>): string[] {
  return Object.entries(values).flatMap(([key, value]) =>
    value === undefined ? [] : `${keyOf([key])} = ${literalOf(value)}`,
  );
}

/** Text of several lines is written on several, and with no escapes where it needs none. */
function literalOf(value: TomlValue): string {
  if (Array.isArray(value)) return `[${value.map(literalOf).join(', ')}]`;
  if (isTable(value)) return `{ ${entriesOf(value).join(', ')} }`;
  if (typeof value !== 'string') return JSON.stringify(value);
  if (!/\n./s.test(value)) return escaped(value);
  if (!/'''|(?![\n\t])\p{Cc}/u.test(value)) return `'''\n${value}'''`;
  const lines = value.split('\n').map((line) => escaped(line).slice(1, -1));
  return `"""\n${lines.join('\n')}"""`;
}

function escaped(text: string): string {
  return JSON.stringify(text).replaceAll('\x7f', '\\u007f');
}
