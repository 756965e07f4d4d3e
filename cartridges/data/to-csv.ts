import { cap, type Item } from 'capdag/sdk';

import { emitPaced } from '../common/emit.js';
import { JsonRecord } from '../common/record.js';
import { Shelf } from '../common/shelf.js';
import { copyOf } from '../common/strings.js';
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
    const rows = new Shelf<string[]>(call);
    return {
      item(item) {
        const record = new JsonRecord(item);
        const row: string[] = [];
        let weight = 0;
        for (const name of record.members.keys()) {
          if (!columns.has(name)) columns.set(copyOf(name), columns.size);
          weight += (row[columns.get(name)!] = record.cell(name)).length;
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
