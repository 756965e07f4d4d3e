import { cap, type Item } from 'capdag/sdk';

const ITEMS = { type: 'bytes', sequence: true, streaming: true } as const;

export const cross = cap<Item, { with: Iterable<Item> }>({
  description: 'Gives two sequences that zip to every pair of an item and one of `with`.',
  in: { ...ITEMS, as: 'item' },
  out: { ...ITEMS, type: 'same' },
  outputs: { with: { ...ITEMS, description: 'The partner of each item.' } },
  args: {
    with: {
      type: 'bytes',
      as: 'item',
      sequence: true,
      spooled: true,
      required: true,
      description: 'The items to pair each one with.',
    },
  },
  metadata: { carries_argument: 'with' },
  start: (args, call) => ({
    async item(item) {
      for (const partner of args.with) {
        const [one, other] = [call.emit(item), call.emit(partner, 'with')];
        if (one ?? other) await Promise.all([one, other]);
      }
    },
  }),
});
