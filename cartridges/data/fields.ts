import {
  cap,
  CapError,
  type Item,
  type ItemBatch,
  pathToField,
  rawItem,
  valueAt,
} from 'capdag/sdk';

import { namesIn, parsedJson } from '../common/arguments.js';
import { emitRecords, MIN_BLOCK_LENGTH } from '../common/emit.js';
import { Field } from '../common/field.js';
import { escaped, membersOf, objectJson } from '../common/json-text.js';
import { withPaths } from '../common/paths.js';
import { recordOf, recordsIn } from '../common/read-records.js';
import { RecordBlock } from '../common/record-block.js';
import type { RecordColumn, Records } from '../common/record.js';
import { withoutBom } from '../common/strings.js';
import { RECORDS_IN, RECORDS_OUT } from './records.js';

export const pick = cap<Item, { fields: string }>({
  description: 'Keeps some fields of each record, in the order given.',
  in: RECORDS_IN,
  out: RECORDS_OUT,
  args: { fields: { required: true, description: 'Names with commas between, or a JSON array.' } },
  start(args, call) {
    const fields = [...new Set(namesIn('fields', args.fields))].map((name) => new Field(name));
    function* picked(batch: ItemBatch): Generator<RecordBlock | string> {
      for (const records of recordsIn(batch, fields)) yield* withOnly(fields, records);
    }
    return withPaths(fields, call, {
      items: (batch) => emitRecords(call, picked(batch), batch.sourceAt(0)),
      end() {
        for (const field of fields) field.checkFound();
      },
    });
  },
});

function withOnly(fields: readonly Field[], records: Records): (RecordBlock | string)[] {
  const columns: [string, RecordColumn][] = [];
  for (const field of fields) {
    const column = field.columnIn(records);
    if (column) columns.push([field.name, column]);
  }
  if (records instanceof RecordBlock && records.length >= MIN_BLOCK_LENGTH)
    return [records.withOnly(columns)];
  const texts: string[] = [];
  for (let row = 0; row < records.length; row++)
    texts.push(objectJson(columns.map(([name, column]) => [name, column.json(row)])));
  return texts;
}

export const set = cap<string, { field: string; value?: string; json?: string }>({
  description: 'Sets one field of a record.',
  in: { type: 'json', as: 'text' },
  out: 'json',
  args: {
    field: { required: true, description: 'The field to add or replace.' },
    value: { suggested: true, description: 'Its value, as a string.' },
    json: { description: 'Its value as JSON, such as a number; instead of `value`.' },
  },
  run(text, { field, value, json }) {
    if ((value === undefined) === (json === undefined)) {
      const code = value === undefined ? 'MISSING_ARGUMENT' : 'INVALID_ARGUMENT';
      throw new CapError('give either `value` or `json`', { code });
    }
    const written = json === undefined ? JSON.stringify(value) : checkedJson(json);
    const record = recordOf(text);
    const path = pathToSet(record, field);
    if (path.length === 1) return rawItem(withMember(record, text, path[0]!, written));
    return rawItem(withValue(withoutBom(text), path, written));
  },
});

/** A name with dots is a path if the record has a value there, or an object or null on the way. */
function pathToSet(record: Records, name: string): string[] {
  if (!name.includes('.')) return [name];
  const { parsed } = record.first;
  for (let end = name.length; end > 0; end = name.lastIndexOf('.', end - 1)) {
    const path = pathToField(parsed, name.slice(0, end));
    if (path === undefined) continue;
    if (end === name.length) return path.length > 1 ? path : [name];
    const parent = valueAt(parsed, path);
    if (typeof parent !== 'object' || Array.isArray(parent)) break;
    return [...path, ...name.slice(end + 1).split('.')];
  }
  return [name];
}

function withMember(record: Records, text: string, key: string, value: string): string {
  const isCompact = record instanceof RecordBlock && !record.layout.hasBlanks;
  if (isCompact && record.names.length > 0 && !record.has(key))
    return `${text.slice(0, -1)},"${escaped(key)}":${value}}`;
  const members = record.names.map(
    (name) => [name, name === key ? value : record.column(name).json(0)] as const,
  );
  if (!record.has(key)) members.push([key, value]);
  return objectJson(members);
}

function withValue(json: string, [key, ...rest]: readonly string[], value: string): string {
  if (key === undefined) return value;
  const members = membersOf(json);
  members.set(key, withValue(members.get(key) ?? '{}', rest, value));
  return json.startsWith('[') ? `[${[...members.values()].join()}]` : objectJson(members);
}

function checkedJson(text: string): string {
  // The constant null arrives as nothing.
  const json = text.trim() || 'null';
  parsedJson('json', json);
  return json.replace(/[\r\n]+[ \t]*/g, '');
}
