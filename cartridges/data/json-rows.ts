import { cap, rawItem } from 'capdag/sdk';

import { emitPaced } from '../common/emit.js';
import { Decoder } from './decoder.js';
import { JsonSplitter } from './json/splitter.js';
import { RECORDS_OUT } from './records.js';

export const jsonRows = cap<Buffer>({
  description: 'Gives the elements of JSON arrays, or the values of JSON Lines.',
  in: { as: 'bytes', streaming: true },
  out: RECORDS_OUT,
  start(_, call) {
    const decoder = new Decoder('convert it first, for instance with iconv');
    const splitter = new JsonSplitter();
    return {
      item: (piece) => emitPaced(call, splitter.push(decoder.push(piece)), rawItem),
      end: () => emitPaced(call, splitter.end(decoder.end()), rawItem),
    };
  },
});
