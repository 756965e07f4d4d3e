import { cap, type Item } from 'capdag/sdk';

export const join = cap<Item, { sep: string }>({
  description: 'Joins items into one text.',
  in: { as: 'item', sequence: true, streaming: true },
  out: { streaming: true },
  args: { sep: { default: '\n', description: 'What goes between two items.' } },
  start({ sep }, call) {
    let gap = '';
    return {
      item(item) {
        const before = gap;
        gap = sep;
        if (typeof item.content === 'string') return call.emit(before + item.content);
        const pause = before === '' ? undefined : call.emit(before);
        return call.emit(item) ?? pause;
      },
    };
  },
});
