import { cap, type Item } from 'capdag/sdk';

import { DiskList } from '../common/disk-list.js';
import { emitPaced } from '../common/emit.js';
import { DECIMAL_HINT } from '../common/local-number.js';
import { recordsIn } from '../common/read-records.js';
import type { RecordColumn, Records } from '../common/record.js';
import { copyOf, quote } from '../common/strings.js';
import { csvCell, widened } from './csv/write.js';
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
    const places = new Map<string, number>();
    // The last record may bring a new column, so the rows wait until the header is known.
    const waiting = new DiskList<[width: number, lines: string]>(call);
    let hasWarned = false;
    const warn = (name: string, cell: string): void => {
      hasWarned = true;
      const risk = 'in a file with commas, its point will be read as a decimal mark';
      const what = `${quote(cell)} in the field ${quote(name)}`;
      call.log('warn', `${what} is written as it is, and ${risk}; ${DECIMAL_HINT}`);
    };
    const add = (records: Records): void => {
      const { names } = records;
      const given = names.map((name) => records.column(name));
      const columns: (RecordColumn | undefined)[] = [];
      names.forEach((name, at) => {
        if (!places.has(name)) places.set(copyOf(name), places.size);
        columns[places.get(name)!] = given[at];
      });
      const width = places.size;
      let lines = '';
      for (let row = 0; row < records.length; row++) {
        for (let at = 0; at < given.length && !hasWarned; at++)
          if (given[at]!.isAmbiguous(row)) warn(names[at]!, given[at]!.cell(row));
        for (let at = 0; at < width; at++) {
          const cell = csvCell(columns[at]?.cell(row) ?? '', exact);
          lines += at > 0 ? `,${cell}` : cell;
        }
        lines += '\n';
      }
      waiting.add([width, lines], lines.length + 16);
    };
    return {
      items(batch) {
        for (const records of recordsIn(batch, [])) add(records);
      },
      async end() {
        const { size } = places;
        if (size === 0) return;
        const header = Array.from(places.keys(), (name) => csvCell(name, exact)).join();
        await call.emit(widened(`${header}\n`, size, size));
        await emitPaced(call, waiting.blocks(), (block) =>
          block.map(([width, lines]) => widened(lines, width, size)).join(''),
        );
      },
    };
  },
});
