import type { BatchConsumer, Call } from 'capdag/sdk';

/** So much is joined at once. A long separator could make a batch too long for one string. */
const MAX_CHARACTERS = 1 << 20;

/** Emits the items of a sequence as the pieces of one value, with `separator` between them. */
export function joiner(call: Call, separator: string): BatchConsumer {
  let gap = '';
  return {
    async items(batch) {
      const isShort = batch.size + batch.length * separator.length <= MAX_CHARACTERS;
      const contents = isShort && batch.withMeta().length === 0 ? batch.contents() : batch.items;
      const areTexts = contents.every((content) => typeof content === 'string');
      for (const piece of areTexts ? [contents.join(separator)] : contents) {
        const before = gap;
        gap = separator;
        const isText = typeof piece === 'string';
        const pause = isText || before === '' ? undefined : call.emit(before);
        const last = call.emit(isText ? before + piece : piece) ?? pause;
        if (last) await last;
      }
    },
  };
}
