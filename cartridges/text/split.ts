import { cap, type Item, LineSplitter } from 'capdag/sdk';

import { inBlocks } from '../common/blocks.js';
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
        for (const batch of splitter.batches(contentOf(piece))) await emitAll(call, batch);
      },
      end: () => emitAll(call, splitter.end()),
    };
  },
});

/** `\s` includes the BOM, but not U+0085. */
const WHITE_SPACE = /[\s\u0085]+/;

export const words = cap({
  description: 'Splits a text at white space.',
  in: { streaming: true },
  out: { sequence: true, streaming: true },
  start(_, call) {
    let unfinished = '';
    return inBlocks<string>({
      item(piece) {
        const parts = piece.split(WHITE_SPACE);
        parts[0] = unfinished + parts[0];
        unfinished = parts.pop() ?? '';
        if (parts[0] === '') parts.shift();
        return emitAll(call, parts);
      },
      end: () => (unfinished === '' ? undefined : call.emit(unfinished)),
    });
  },
});
