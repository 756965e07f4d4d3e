import { cap, type Item } from 'capdag/sdk';

import { checkCount } from '../common/arguments.js';
import { joiner } from '../common/joiner.js';

const anyItems = { type: 'bytes', as: 'item', sequence: true, streaming: true } as const;

export const count = cap<Item>({
  description: 'Counts the items.',
  in: anyItems,
  start(_, call) {
    let seen = 0;
    return {
      items({ length }) {
        seen += length;
      },
      end: () => call.emit(seen),
    };
  },
});

export const take = cap<Item, { n: number }>({
  description: 'Keeps the first n items, and then ends its feed.',
  in: anyItems,
  out: { type: 'same', sequence: true, streaming: true },
  args: { n: { type: 'number', required: true, description: 'How many items to keep.' } },
  endsEarly: true,
  start({ n }, call) {
    checkCount('n', n, 0);
    let wanted = n;
    if (wanted === 0) call.enough();
    return {
      items(batch) {
        const taken = batch.slice(0, wanted);
        if ((wanted -= taken.length) === 0) call.enough();
        return call.emit(taken);
      },
    };
  },
});

export const concat = cap<Item>({
  description: 'Joins the bytes of the items into one value, with nothing between them.',
  in: anyItems,
  out: { type: 'same', streaming: true },
  start: (_, call) => joiner(call, ''),
});

/** capdag interleaves the members itself. This function serves a host that has gathered them. */
export const merge = cap<Item>({
  description: 'Passes on the items of several sequences, in the order in which they come.',
  in: anyItems,
  out: { type: 'same', sequence: true, streaming: true },
  metadata: { gather: 'first_come' },
  start: (_, call) => ({ items: (batch) => call.emit(batch) }),
});
