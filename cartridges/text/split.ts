import { type Call, cap, type Consumer, type Item, ItemBatch, LineSplitter } from 'capdag/sdk';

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
        for (const batch of splitter.batches(contentOf(piece))) await call.emit(batch);
      },
      end: () => emitAll(call, splitter.end()),
    };
  },
});

/** `\s` includes the BOM, but not U+0085. */
const WHITE_SPACE = /[\s\u0085]+/;

/** A class, since a mapped `words` makes one for each line, and closures would cost more than its work. */
class WordSplitter implements Consumer<string> {
  private unfinished = '';

  constructor(private readonly call: Call) {}

  item(piece: string): Promise<void> | undefined {
    return inBlocks(piece, (block) => {
      const parts = block.split(WHITE_SPACE);
      parts[0] = this.unfinished + parts[0];
      this.unfinished = parts.pop() ?? '';
      if (parts[0] === '') parts.shift();
      return this.call.emit(ItemBatch.ofTexts(parts));
    });
  }

  end(): Promise<void> | undefined {
    return this.unfinished === '' ? undefined : this.call.emit(this.unfinished);
  }
}

export const words = cap({
  description: 'Splits a text at white space.',
  in: { streaming: true },
  out: { sequence: true, streaming: true },
  start: (_, call) => new WordSplitter(call),
});
