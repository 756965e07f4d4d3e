import type { TerminalOutput } from '../../execute/terminal-output.js';
import { ItemBatch } from '../../values/item-batch.js';
import type { Item } from '../../values/item.js';

/** Items that are lines of one file. They are good until the next are asked for. */
export interface NamedLines {
  readonly path: string;
  readonly items: ItemBatch;
}

/**
 * Sorts the items of a delivery, whose first batch has been read, by the files that they name. The
 * lines of each file keep their order. An item for which `pathOf` gives nothing is left out.
 */
export async function* linesByName(
  delivery: TerminalOutput,
  first: ItemBatch | undefined,
  pathOf: (index: number, item: Item) => string | undefined,
): AsyncGenerator<NamedLines> {
  let index = 0;
  for (let batch = first; batch; batch = await delivery.read()) {
    if (delivery.output.naming?.splitsBy === 'source') {
      for (const items of batch.bySource()) {
        const path = pathOf(index, items.at(0)!);
        index += items.length;
        if (path !== undefined) yield { path, items };
      }
      continue;
    }
    const groups = new Map<string, Item[]>();
    try {
      for (const item of batch) {
        const path = pathOf(index++, item);
        if (path === undefined) continue;
        if (!groups.has(path)) groups.set(path, []);
        groups.get(path)!.push(item);
      }
    } finally {
      // The items before one whose name is refused are still written.
      for (const [path, items] of groups) yield { path, items: ItemBatch.of(items) };
    }
  }
}
