import { cap, type Item } from 'capdag/sdk';

import { emitPaced } from '../common/emit.js';
import { DECIMAL_HINT } from '../common/local-number.js';
import { JsonRecord } from '../common/record.js';
import { DiskList } from '../common/disk-list.js';
import { copyOf, quote } from '../common/strings.js';
import { RECORDS_IN } from './records.js';

export const toCsv = cap<Item, { exact: boolean }>({
  description: 'Writes records as CSV, with a header of their fields in order of first sight.',
  in: RECORDS_IN,
  out: 'csv',
  args: {
    exact: {
      default: false,
      description: 'Leave even a cell that could act as a formula as it is.',
    },
  },
  start({ exact }, call) {
    const columns = new Map<string, number>();
    // The last record may bring a new column, so the rows wait until the header is known.
    const rows = new DiskList<string[]>(call);
    let hasWarned = false;
    return {
      item(item) {
        const record = new JsonRecord(item);
        const row: string[] = [];
        let weight = 0;
        for (const name of record.names) {
          if (!columns.has(name)) columns.set(copyOf(name), columns.size);
          weight += (row[columns.get(name)!] = record.cell(name)).length;
          if (hasWarned || !record.isAmbiguous(name)) continue;
          hasWarned = true;
          const cell = `${quote(record.cell(name))} in the field ${quote(name)}`;
          const risk = 'in a file with commas, its point will be read as a decimal mark';
          call.log('warn', `${cell} is written as it is, and ${risk}; ${DECIMAL_HINT}`);
        }
        rows.add(row, weight + 16 * (columns.size + 1));
      },
      async end() {
        if (columns.size === 0) return;
        const { csvLines } = await import('./csv/write.js');
        const write = (block: string[][]): string => csvLines(block, columns.size, exact);
        await call.emit(write([[...columns.keys()]]));
        await emitPaced(call, rows.blocks(), write);
      },
    };
  },
});
