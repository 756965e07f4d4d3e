import { cap, type Item } from 'capdag/sdk';

import { checkCount } from '../common/arguments.js';
import { RECORDS_OUT } from './records.js';
import type { Query } from './sql/query.js';

const TABLE = { type: 'bytes', as: 'item', sequence: true } as const;

export const sql = cap<Item, { query: string; other?: Iterable<Item>; memory?: number }>({
  description: 'Runs a DuckDB query on records, or on CSV, JSON Lines or Parquet files.',
  in: { ...TABLE, streaming: true },
  out: RECORDS_OUT,
  args: {
    query: { required: true, description: 'One SELECT on the tables `input` and `other`.' },
    other: { ...TABLE, spooled: true, description: 'A second table.' },
    memory: { type: 'number', description: 'Megabytes to use before working on disk.' },
  },
  metadata: { splits_input: 'true', folds: 'true' },
  concurrency: 2,
  async run(input: unknown, { query: text, other, memory }, call) {
    checkCount('memory', memory, 64);
    const query: Query = await (await import('./sql/query.js')).Query.open(text, memory, call);
    try {
      await query.addTable('input', input as AsyncIterable<Item>);
      if (other) await query.addTable('other', other);
      await query.emitRows();
      // With nothing returned, a query that finds no rows would count as a mistake.
      return [];
    } finally {
      query.close();
    }
  },
});
