import { CapError, type Item, rawItem, textOf } from 'capdag/sdk';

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
  private readonly text: string;
  private readonly parsed: Readonly<Record<string, unknown>>;
  private written: Map<string, string> | undefined;

  constructor(item: Item) {
    this.text = withoutBom(textOf(item));
    this.parsed = parseObject(this.text);
  }

  /** The JSON of each member, in order. */
  get members(): Map<string, string> {
    return (this.written ??= membersOf(this.text));
  }

  has(name: string): boolean {
    return Object.hasOwn(this.parsed, name);
  }

  isString(name: string): boolean {
    return typeof this.parsed[name] === 'string';
  }

  isAmbiguous(name: string): boolean {
    const value = this.parsed[name];
    if (typeof value !== 'string' || !value.includes('.')) return false;
    return this.text.includes(AMBIGUOUS) && this.members.get(name)!.endsWith(AMBIGUOUS_END);
  }

  /** A member as a table shows it: a string bare, null empty, anything else as its JSON. */
  cell(name: string): string {
    const value = this.has(name) ? (this.parsed[name] ?? '') : '';
    return typeof value === 'string' ? value : (this.members.get(name) ?? '');
  }
}

/** A record from the JSON of its members. */
export function recordItem(members: Iterable<readonly [string, string]>): Item {
  const written = Array.from(members, ([name, json]) => `${JSON.stringify(name)}:${json}`);
  return rawItem(`{${written.join()}}`);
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

/** The text is known to be a valid object. */
function membersOf(text: string): Map<string, string> {
  const members = new Map<string, string>();
  let name: string | undefined;
  for (let at = 0, depth = 0, start = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      const end = closingQuote(text, at);
      name ??= unquoted(text.slice(at, end + 1));
      at = end;
    } else if (character === '{' || character === '[') {
      depth++;
    } else if (depth > 1) {
      if (character === '}' || character === ']') depth--;
    } else if (character === ':') {
      start = at + 1;
    } else if (name !== undefined && (character === ',' || character === '}')) {
      // Between tokens a line break means nothing, but it would split a record in JSON Lines.
      let json = text.slice(start, at).trim();
      if (text[at - 1] === ' ' && AMBIGUOUS_CELL.test(text.slice(start, at))) json += AMBIGUOUS;
      members.set(name, json.includes('\n') ? json.replace(/\r?\n[ \t]*/g, '') : json);
      name = undefined;
    }
  }
  return members;
}

function closingQuote(text: string, opening: number): number {
  let at = opening + 1;
  while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}

function unquoted(json: string): string {
  return json.includes('\\') ? (JSON.parse(json) as string) : json.slice(1, -1);
}
