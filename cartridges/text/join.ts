import { cap, type Item } from 'capdag/sdk';

import { joiner } from '../common/joiner.js';

export const join = cap<Item, { sep: string }>({
  description: 'Joins items into one text.',
  in: { as: 'item', sequence: true, streaming: true },
  out: { streaming: true },
  args: { sep: { default: '\n', description: 'What goes between two items.' } },
  start: ({ sep }, call) => joiner(call, sep),
});
