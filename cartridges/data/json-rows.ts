import { cap } from 'capdag/sdk';

import { checkedChoice } from '../common/arguments.js';
import { inBlocks } from '../common/blocks.js';
import { emitRecords } from '../common/emit.js';
import { Decoder } from '../common/decoder.js';
import { JsonSplitter } from './json/splitter.js';
import { noteCutRecord, RECORDS_OUT } from './records.js';

export const jsonRows = cap<Buffer, { arrays?: string }>({
  description: 'Gives the elements of JSON arrays, or the values of JSON Lines.',
  in: { as: 'bytes', streaming: true },
  out: RECORDS_OUT,
  // The file's extension may change the result, so `--resume` must know it.
  wiring: true,
  args: {
    arrays: { description: 'Whether arrays give their "elements", or are "rows" themselves.' },
  },
  start(args, call) {
    const arrays = checkedChoice('arrays', args.arrays, ['elements', 'rows']);
    const decoder = new Decoder('convert it first, for instance with iconv');
    const isNamed = (pattern: RegExp): boolean =>
      typeof call.meta?.filename === 'string' && pattern.test(call.meta.filename);
    let splitter: JsonSplitter | undefined;
    let hasWarned = false;
    const read = async (piece?: Buffer): Promise<void> => {
      splitter ??= new JsonSplitter(arrays, isNamed(/\.json$/i) ? 'elements' : 'rows');
      if (piece) await emitRecords(call, splitter.parts(decoder.push(piece)));
      else if (!call.wasStopped) await emitRecords(call, splitter.end(decoder.end()));
      else {
        await emitRecords(call, splitter.heldValues());
        noteCutRecord(call, splitter.openValue);
      }
      if (!splitter.wasInDoubt || hasWarned || isNamed(/\.(jsonl|ndjson)$/i)) return;
      hasWarned = true;
      const taken = splitter.inDoubt === 'rows' ? 'are taken for rows' : 'give their elements';
      const choice = 'say which with arrays="elements" or arrays="rows"';
      call.log(
        'warn',
        `arrays on lines of their own may be pages or rows, and ${taken}; ${choice}`,
      );
    };
    return { item: (piece) => inBlocks<Buffer>(piece, read), end: () => read() };
  },
});
