import { cap, textOf } from 'capdag/sdk';

import { checkCount } from '../common/arguments.js';
import { emitPaced } from '../common/emit.js';
import { GroupTable } from '../common/group-table.js';
import { compareText } from '../common/strings.js';
import { Words } from './words.js';

export const tally = cap<string, { top?: number }>({
  description: 'Counts each distinct item: most frequent first, ties by value.',
  in: { sequence: true, streaming: true },
  out: { type: 'json', sequence: true },
  args: { top: { type: 'number', description: 'How many to give; all by default.' } },
  start({ top }, call) {
    checkCount('top', top, 0);
    const groups = new GroupTable(() => ({ count: 0 }));
    return {
      items(batch) {
        const { block } = batch;
        if (block instanceof Words) countWords(block, groups);
        else for (const value of batch.contents()) groups.of(textOf(value)).count++;
      },
      end() {
        const records = groups.states.map(({ count }, at) => ({ value: groups.keys[at]!, count }));
        records.sort((a, b) => b.count - a.count || compareText(a.value, b.value));
        return emitPaced(call, records.slice(0, top));
      },
    };
  },
});

function countWords({ text, bounds }: Words, groups: GroupTable<{ count: number }>): void {
  for (let at = 0; at < bounds.length; at += 2) groups.of(text, bounds[at], bounds[at + 1]).count++;
}
