import { cap, CapError, type Item } from 'capdag/sdk';

import { namesIn, parsedJson } from '../common/arguments.js';
import { Field } from '../common/field.js';
import { JsonRecord, recordItem } from '../common/record.js';
import { RECORDS_IN, RECORDS_OUT } from './records.js';

export const pick = cap<Item, { fields: string }>({
  description: 'Keeps some fields of each record, in the order given.',
  in: RECORDS_IN,
  out: RECORDS_OUT,
  args: { fields: { required: true, description: 'Names with commas between, or a JSON array.' } },
  start(args, call) {
    const fields = [...new Set(namesIn('fields', args.fields))].map((name) => new Field(name));
    return {
      item(item) {
        const record = new JsonRecord(item);
        const members: [string, string][] = [];
        for (const field of fields) {
          const name = field.nameIn(record);
          if (name !== undefined) members.push([field.name, record.members.get(name)!]);
        }
        return call.emit(recordItem(members));
      },
      end() {
        for (const field of fields) field.checkFound();
      },
    };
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
    return recordItem(new JsonRecord(item).members.set(field, written));
  },
});

function checkedJson(text: string): string {
  // The constant null arrives as nothing.
  const json = text.trim() || 'null';
  parsedJson('json', json);
  return json.replace(/[\r\n]+[ \t]*/g, '');
}
