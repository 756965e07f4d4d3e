import { cap, CapError, type Item, pathToField, rawItem, valueAt } from 'capdag/sdk';

import { namesIn, parsedJson } from '../common/arguments.js';
import { Field } from '../common/field.js';
import { withPaths } from '../common/paths.js';
import { JsonRecord, membersOf, objectJson } from '../common/record.js';
import { RECORDS_IN, RECORDS_OUT } from './records.js';

export const pick = cap<Item, { fields: string }>({
  description: 'Keeps some fields of each record, in the order given.',
  in: RECORDS_IN,
  out: RECORDS_OUT,
  args: { fields: { required: true, description: 'Names with commas between, or a JSON array.' } },
  start(args, call) {
    const fields = [...new Set(namesIn('fields', args.fields))].map((name) => new Field(name));
    return withPaths(fields, call, {
      item(item) {
        const record = new JsonRecord(item);
        const members: [string, string][] = [];
        for (const field of fields) {
          const name = field.nameIn(record);
          if (name !== undefined) members.push([field.name, record.json(name)]);
        }
        return call.emit(rawItem(objectJson(members), undefined, item.source));
      },
      end() {
        for (const field of fields) field.checkFound();
      },
    });
  },
});

export const set = cap<Item, { field: string; value?: string; json?: string }>({
  description: 'Sets one field of a record.',
  in: { type: 'json', as: 'item' },
  out: 'json',
  args: {
    field: { required: true, description: 'The field to add or replace.' },
    value: { suggested: true, description: 'Its value, as a string.' },
    json: { description: 'Its value as JSON, such as a number; instead of `value`.' },
  },
  run(item, { field, value, json }) {
    if ((value === undefined) === (json === undefined)) {
      const code = value === undefined ? 'MISSING_ARGUMENT' : 'INVALID_ARGUMENT';
      throw new CapError('give either `value` or `json`', { code });
    }
    const written = json === undefined ? JSON.stringify(value) : checkedJson(json);
    const record = new JsonRecord(item);
    return rawItem(withValue(record.text, pathToSet(record, field), written));
  },
});

/** A name with dots is a path if the record has a value there, or an object or null on the way. */
function pathToSet({ parsed }: JsonRecord, name: string): string[] {
  if (!name.includes('.')) return [name];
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
