import { type Call, cap } from 'capdag/sdk';

import { badArgument, checkCount, checkedChoice, namesIn } from '../common/arguments.js';
import { inBlocks } from '../common/blocks.js';
import { emitRecords } from '../common/emit.js';
import { quote } from '../common/strings.js';
import type { CsvOptions, CsvTable } from './csv/table.js';
import { type Decoder, decoderFor } from '../common/decoder.js';
import { noteCutRecord, RECORDS_OUT } from './records.js';

const ENCODING_HINT = 'name its encoding; that of Western Windows is encoding="windows-1252"';

interface CsvArguments extends Omit<
  CsvOptions,
  'columns' | 'decimal' | 'subheader' | 'totals' | 'isTsv'
> {
  readonly encoding: string;
  readonly columns?: string;
  readonly decimal?: string;
  readonly subheader?: string;
  readonly totals?: string;
}

export const csvRows = cap<Buffer, CsvArguments>({
  description: 'Makes a record of each row of a CSV table. Cells stay strings.',
  in: { as: 'bytes', streaming: true },
  out: RECORDS_OUT,
  wiring: true,
  args: {
    delimiter: { description: 'By default it is found: a comma, a semicolon, a tab or a bar.' },
    quote: { type: 'boolean', description: 'Whether quotes enclose cells, or are plain text.' },
    encoding: { default: 'utf-8', description: 'The encoding of a file that has no BOM.' },
    skip: { default: 0, description: 'How many lines above the table to pass over.' },
    header: { type: 'boolean', description: 'False if the first row is data.' },
    columns: { description: 'Names for a table with no header, with commas between.' },
    ragged: { default: false, description: 'Take short rows, and data below no heading.' },
    decimal: { description: 'The decimal mark, "," or ".". Numbers are rewritten as 1234.5.' },
    subheader: {
      description: 'What to do with a row of units below the header: "drop" or "keep".',
    },
    totals: { description: 'What to do with rows of totals: "drop" or "keep".' },
  },
  start({ encoding, ...args }, call) {
    checkCount('skip', args.skip, 0);
    const options: CsvOptions = {
      ...args,
      delimiter: checkedDelimiter(args.delimiter),
      columns: args.columns === undefined ? undefined : namesIn('columns', args.columns),
      decimal: checkedChoice('decimal', args.decimal, [',', '.']),
      subheader: checkedChoice('subheader', args.subheader, ['drop', 'keep']),
      totals: checkedChoice('totals', args.totals, ['drop', 'keep']),
    };
    let decoder: Decoder | undefined;
    let table: CsvTable | undefined;
    const read = async (piece?: Buffer): Promise<void> => {
      decoder ??= await decoderFor(encoding, ENCODING_HINT);
      table ??= new (await import('./csv/table.js')).CsvTable({ ...options, isTsv: isTsv(call) });
      table.wasStopped = piece === undefined && call.wasStopped;
      const text = piece === undefined ? decoder.end() : decoder.push(piece);
      await emitRecords(call, table.blocks(text, piece === undefined));
      noteCutRecord(call, table.cutRow);
      if (piece === undefined) for (const warning of table.warnings) call.log('warn', warning);
    };
    return { item: (piece) => inBlocks<Buffer>(piece, read), end: () => read() };
  },
});

/** Goes by the planned type, or by the file's name if the inputs are of several types. */
function isTsv({ wiring, meta }: Call): boolean {
  const planned = wiring?.extension ?? 'bin';
  if (planned === 'tsv' || planned === 'csv') return planned === 'tsv';
  return typeof meta?.filename === 'string' && /\.tsv$/i.test(meta.filename);
}

function checkedDelimiter(written: string | undefined): string | undefined {
  // A tab is hard to type in a shell.
  if (written === '\\t' || written === 'tab') return '\t';
  if (written === undefined || /^[^"\r\n\ufeff]$/.test(written)) return written;
  const problem = `must be one character, and no quote or line end, not ${quote(written)}`;
  throw badArgument('delimiter', problem);
}
