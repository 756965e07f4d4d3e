import { CapError, type Item, pathToField, rawItem, textOf, valueAt } from 'capdag/sdk';

import { escaped, type FlatRecord, flatRecordOf, learnShape } from './flat-json.js';
import { quote, withoutBom } from './strings.js';

/**
 * Blanks after the JSON of a cell such as "1.200", whose point may mark thousands. They mean nothing
 * to other readers of JSON, and unlike meta they last through maps, batches and `--resume`.
 */
export const AMBIGUOUS = '  ';
const AMBIGUOUS_END = `"${AMBIGUOUS}`;
const AMBIGUOUS_CELL = new RegExp(`^"[^".]*\\.[^"]*${AMBIGUOUS_END}$`);

/**
 * A JSON object whose members can be had as they were written. A parsed one rounds long numbers
 * and moves names such as "2024" to the front.
 */
export class JsonRecord {
  readonly text: string;
  private readonly flat: FlatRecord | undefined;
  private object: Readonly<Record<string, unknown>> | undefined;
  private written: Map<string, string> | undefined;
  /** The keys that lead to each nested value that `reach` has found. */
  private paths: Map<string, string[]> | undefined;

  constructor(item: Item) {
    this.text = withoutBom(textOf(item));
    this.flat = flatRecordOf(this.text);
    if (this.flat === undefined) learnShape(this.text, this.parsed);
  }

  get parsed(): Readonly<Record<string, unknown>> {
    return (this.object ??= parseObject(this.text));
  }

  get names(): Iterable<string> {
    return (this.flat?.positions ?? this.members).keys();
  }

  /** The JSON of each member, in order. */
  get members(): Map<string, string> {
    return (this.written ??= membersOf(this.text));
  }

  get hasDottedKey(): boolean {
    for (const key in this.parsed) if (key.includes('.')) return true;
    return false;
  }

  has(name: string): boolean {
    return this.flat ? this.flat.positions.has(name) : Object.hasOwn(this.parsed, name);
  }

  /** If a value lies at this dotted path, lets it be read like a member, and returns its name. */
  reach(name: string): string | undefined {
    const path = pathToField(this.parsed, name);
    if (path === undefined) return undefined;
    (this.paths ??= new Map()).set(name, path);
    return name;
  }

  isString(name: string): boolean {
    return typeof this.value(name) === 'string';
  }

  isAmbiguous(name: string): boolean {
    const value = this.flat ? undefined : this.value(name);
    if (typeof value !== 'string' || !value.includes('.')) return false;
    return this.text.includes(AMBIGUOUS) && this.json(name).endsWith(AMBIGUOUS_END);
  }

  /** A member as a table shows it: a string bare, null empty, anything else as its JSON. */
  cell(name: string): string {
    const value = this.value(name) ?? '';
    return typeof value === 'string' ? value : this.json(name);
  }

  /** A member as it is written. */
  json(name: string): string {
    const path = this.paths?.get(name);
    const { flat } = this;
    if (path === undefined)
      return flat ? flat.values[flat.positions.get(name)!]! : this.members.get(name)!;
    return path.reduce((json, key, at) => (at ? membersOf(json) : this.members).get(key)!, '');
  }

  private value(name: string): unknown {
    const path = this.paths?.get(name);
    if (path !== undefined) return valueAt(this.parsed, path);
    if (this.flat === undefined) return this.parsed[name];
    // Only strings and null are read as values. The rest are taken as they are written.
    const json = this.json(name);
    return json.startsWith('"') ? unquoted(json) : json === 'null' ? null : true;
  }
}

/** An object from the JSON of its members. */
export function objectJson(members: Iterable<readonly [string, string]>): string {
  let text = '';
  for (const [name, json] of members) text += `${text ? ',' : ''}"${escaped(name)}":${json}`;
  return `{${text}}`;
}

export function recordItem(members: Iterable<readonly [string, string]>): Item {
  return rawItem(objectJson(members));
}

function parseObject(text: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    const hint = 'make records first, with `csv-rows`, `json-rows` or `extract`';
    throw new CapError(`${quote(text)} is not JSON`, { code: 'NOT_JSON', hint });
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    const hint = Array.isArray(value) ? '`json-rows` gives the elements of an array' : undefined;
    throw new CapError(`${quote(text)} is not a record`, { code: 'NOT_A_RECORD', hint });
  }
  return value as Record<string, unknown>;
}

/** The JSON of each member of a valid object, or of each element of an array under its index. */
export function membersOf(text: string): Map<string, string> {
  const members = new Map<string, string>();
  let name: string | undefined;
  let isArray = false;
  for (let at = 0, depth = 0, start = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      const end = closingQuote(text, at);
      name ??= unquoted(text.slice(at, end + 1));
      at = end;
    } else if (character === '{' || character === '[') {
      if (depth++ === 0 && character === '[') [isArray, name, start] = [true, '0', at + 1];
    } else if (depth > 1) {
      if (character === '}' || character === ']') depth--;
    } else if (character === ':') {
      start = at + 1;
    } else if (
      name !== undefined &&
      (character === ',' || character === '}' || character === ']')
    ) {
      // Between tokens a line break means nothing, but it would split a record in JSON Lines.
      let json = text.slice(start, at).trim();
      if (text[at - 1] === ' ' && AMBIGUOUS_CELL.test(text.slice(start, at))) json += AMBIGUOUS;
      if (json === '') break;
      members.set(name, json.includes('\n') ? json.replace(/\r?\n[ \t]*/g, '') : json);
      name = isArray ? String(members.size) : undefined;
      start = at + 1;
    }
  }
  return members;
}

function closingQuote(text: string, opening: number): number {
  let at = opening + 1;
  while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}

export function unquoted(json: string): string {
  return json.includes('\\') ? (JSON.parse(json) as string) : json.slice(1, -1);
}
