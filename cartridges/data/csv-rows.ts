import { cap, rawItem } from 'capdag/sdk';

import { badArgument, checkCount } from '../common/arguments.js';
import { emitPaced } from '../common/emit.js';
import { quote } from '../common/strings.js';
import type { Layout, Table } from './csv/table.js';
import { Decoder } from './decoder.js';
import { RECORDS_OUT } from './records.js';

const ENCODING_HINT = 'name its encoding; that of Western Windows is encoding="windows-1252"';

export const csvRows = cap<Buffer, Layout & { encoding: string }>({
  description: 'Makes a record of each row of a CSV table. Cells stay strings.',
  in: { as: 'bytes', streaming: true },
  out: RECORDS_OUT,
  args: {
    delimiter: { description: 'By default it is found: a comma, a semicolon or a tab.' },
    encoding: { default: 'utf-8', description: 'The encoding of a file that has no BOM.' },
    skip: { default: 0, description: 'How many lines above the header to pass over.' },
    ragged: { default: false, description: 'Take short rows, and data below no heading.' },
  },
  start({ encoding, delimiter, skip, ragged }, call) {
    checkCount('skip', skip, 0);
    const layout = { delimiter: checkedDelimiter(delimiter), skip, ragged };
    const decoder = new Decoder(encoding, ENCODING_HINT);
    let table: Table | undefined;
    const read = async (text: string, isLast: boolean): Promise<void> => {
      table ??= new (await import('./csv/table.js')).Table(layout);
      await emitPaced(call, table.read(text, isLast), rawItem);
      if (isLast && table.warning) call.log('warn', table.warning);
    };
    return {
      item: (piece) => read(decoder.push(piece), false),
      end: () => read(decoder.end(), true),
    };
  },
});

function checkedDelimiter(written: string | undefined): string | undefined {
  // A tab is hard to type in a shell.
  if (written === '\\t' || written === 'tab') return '\t';
  if (written === undefined || /^[^"\r\n\ufeff]$/.test(written)) return written;
  const problem = `must be one character, and no quote or line end, not ${quote(written)}`;
  throw badArgument('delimiter', problem);
}
