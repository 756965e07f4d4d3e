import type { CartridgeSpec } from 'capdag/sdk';

import {
  EXPANDS,
  givingItems,
  HEARS_STOP,
  IN_HOST,
  PURE,
  QUICK,
  reading,
  withMetadata,
  yielding,
  YIELDS,
} from '../common/metadata.js';
import { timed } from '../common/pattern.js';
import { csvRows } from './csv-rows.js';
import { pick, set } from './fields.js';
import { grid } from './grid.js';
import { group } from './group.js';
import { jsonRows } from './json-rows.js';
import { sql } from './sql.js';
import { toCsv } from './to-csv.js';
import { where } from './where.js';

export const cartridge: CartridgeSpec = {
  name: 'data',
  version: '1.0.0',
  description: 'Reads, filters, sums up, queries and writes tables.',
  caps: {
    ...timed({
      ...withMetadata(
        { ...IN_HOST, ...HEARS_STOP },
        {
          'csv-rows': reading(
            'csv tsv',
            yielding('quote header columns decimal subheader totals', csvRows),
          ),
          'json-rows': reading('json jsonl ndjson', yielding('arrays', jsonRows)),
        },
      ),
      ...withMetadata(IN_HOST, { set, group }),
      ...withMetadata(QUICK, {
        where: givingItems('picked', yielding('invert', where)),
        pick: givingItems('one for one', pick),
        ...withMetadata(
          { header: 'true' },
          { 'to-csv': reading('records', yielding('exact', toCsv)) },
        ),
      }),
      ...withMetadata({ ...PURE, ...EXPANDS, ...YIELDS }, { grid }),
    }),
    // A query may rightly be silent for hours.
    ...withMetadata(
      { ...PURE, ...EXPANDS, ...YIELDS },
      { sql: reading('csv tsv json jsonl ndjson parquet', sql) },
    ),
  },
};
