import { cap, type Item, LineSplitter } from 'capdag/sdk';

import { type Decoder, decoderFor } from '../common/decoder.js';
import { emitAll } from '../common/emit.js';
import { contentOf } from '../common/strings.js';

export const lines = cap<Item, { encoding?: string }>({
  description: 'Splits a text into lines, without their line ends.',
  in: { as: 'item', streaming: true },
  out: { sequence: true, streaming: true },
  args: { encoding: { description: 'The encoding of a text that is not UTF-8 and has no BOM.' } },
  start({ encoding }, call) {
    const splitter = new LineSplitter();
    let decoder: Decoder | undefined;
    return {
      async item(piece) {
        if (encoding !== undefined)
          decoder ??= await decoderFor(encoding, 'name another `encoding`');
        const text = decoder ? decoder.push(piece.bytes()) : contentOf(piece);
        for (const batch of splitter.batches(text)) await call.emit(batch);
      },
      end: () =>
        emitAll(call, [...(decoder ? splitter.push(decoder.end()) : []), ...splitter.end()]),
    };
  },
});
