import { CapError, pathToField, valueAt } from 'capdag/sdk';

import { AMBIGUOUS, AMBIGUOUS_END, membersOf } from './json-text.js';
import { quote, withoutBom } from './strings.js';

/** One or more records that have the same names in the same order. */
export interface Records {
  readonly length: number;
  readonly names: readonly string[];
  /** The first of them. */
  readonly first: JsonRecord;
  has(name: string): boolean;
  column(name: string): RecordColumn;
}

/** The value that each of some records has under one name. */
export interface RecordColumn {
  /** As a table shows it: a string bare, null empty, anything else as its JSON. */
  cell(row: number): string;
  /** As it is written. */
  json(row: number): string;
  isString(row: number): boolean;
  /** Whether it has a point that may mark thousands. */
  isAmbiguous(row: number): boolean;
}

/** Any one JSON object, whose members can be had as they were written. */
export class JsonRecord implements Records {
  readonly length = 1;
  readonly text: string;
  readonly parsed: Readonly<Record<string, unknown>>;
  private written: Map<string, string> | undefined;
  /** The keys that lead to each nested value that `reach` has found. */
  private paths: Map<string, string[]> | undefined;

  constructor(text: string) {
    this.text = withoutBom(text);
    this.parsed = parseObject(this.text);
  }

  get names(): readonly string[] {
    return [...this.members.keys()];
  }

  get first(): this {
    return this;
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
    return Object.hasOwn(this.parsed, name);
  }

  /** If a value lies at this dotted path, lets it be read like a member, and returns its name. */
  reach(name: string): string | undefined {
    const path = pathToField(this.parsed, name);
    if (path === undefined) return undefined;
    (this.paths ??= new Map()).set(name, path);
    return name;
  }

  column(name: string): RecordColumn {
    return new Member(this, this.paths?.get(name) ?? [name]);
  }
}

/** It looks for its JSON in the record's text only if the parsed value will not do. */
class Member implements RecordColumn {
  private readonly value: unknown;

  constructor(
    private readonly record: JsonRecord,
    private readonly path: readonly string[],
  ) {
    this.value = valueAt(record.parsed, path);
  }

  cell(): string {
    const value = this.value ?? '';
    return typeof value === 'string' ? value : this.json();
  }

  json(): string {
    const { members } = this.record;
    return this.path.reduce((json, key, at) => (at ? membersOf(json) : members).get(key)!, '');
  }

  isString(): boolean {
    return typeof this.value === 'string';
  }

  isAmbiguous(): boolean {
    if (typeof this.value !== 'string' || !this.value.includes('.')) return false;
    return this.record.text.includes(AMBIGUOUS) && this.json().endsWith(AMBIGUOUS_END);
  }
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
