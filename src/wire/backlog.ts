import { type Item, releaseAll } from '../stream/item.js';
import { Pack } from './pack.js';

/** A pack of more is left closed while it waits: its items would burden every garbage collection. */
const MOST_OPENED_EARLY = 64;

interface Arrival {
  readonly items: Item[] | Pack;
  chunks: number;
}

/** What has come on a stream and has not been read, in the batches in which it will be. */
export class Backlog {
  /** Those that brought it, which are not to be paid for yet. */
  chunks = 0;
  private readonly arrivals: Arrival[] = [];

  /** Takes what one chunk has brought. */
  add(brought: Item[] | Pack): void {
    const isSmall = brought instanceof Pack && brought.length <= MOST_OPENED_EARLY;
    const items = isSmall ? brought.open() : brought;
    const last = this.arrivals.at(-1);
    if (last && Array.isArray(items) && Array.isArray(last.items)) {
      last.items.push(...items);
      last.chunks++;
    } else if (items.length > 0) this.arrivals.push({ items, chunks: 1 });
    else return;
    this.chunks++;
  }

  take(): Item[] {
    const { items, chunks } = this.arrivals.shift() ?? { items: [], chunks: 0 };
    this.chunks -= chunks;
    return items instanceof Pack ? items.open() : items;
  }

  discard(): void {
    for (const { items } of this.arrivals.splice(0)) if (Array.isArray(items)) releaseAll(items);
    this.chunks = 0;
  }
}
