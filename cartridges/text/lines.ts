import { cap, type Item, LineSplitter } from 'capdag/sdk';

import { emitAll } from '../common/emit.js';
import { contentOf } from '../common/strings.js';

export const lines = cap<Item>({
  description: 'Splits a text into lines, without their line ends.',
  in: { as: 'item', streaming: true },
  out: { sequence: true, streaming: true },
  start(_, call) {
    const splitter = new LineSplitter();
    return {
      async item(piece) {
        for (const batch of splitter.batches(contentOf(piece))) await call.emit(batch);
      },
      end: () => emitAll(call, splitter.end()),
    };
  },
});
