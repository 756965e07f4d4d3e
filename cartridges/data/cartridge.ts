import type { CartridgeSpec } from 'capdag/sdk';

import { timed } from '../common/pattern.js';
import { csvRows } from './csv-rows.js';
import { pick, set } from './fields.js';
import { group } from './group.js';
import { jsonRows } from './json-rows.js';
import { toCsv } from './to-csv.js';
import { where } from './where.js';

export const cartridge: CartridgeSpec = {
  name: 'data',
  version: '1.0.0',
  description: 'Reads, filters, sums up and writes tables.',
  caps: timed({
    'csv-rows': csvRows,
    'json-rows': jsonRows,
    where,
    pick,
    set,
    group,
    'to-csv': toCsv,
  }),
};
