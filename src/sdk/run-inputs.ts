import { type Item, releaseAll } from '../stream/item.js';
import { itemsOf, type Load, releaseLoad } from '../stream/load.js';
import { Pack } from '../stream/pack.js';

/** Items that are opened long before their turn outlive the cheap garbage collections. */
const OPENED_AT_ONCE = 512;

/** The items of a batch, one for each run. */
export class RunInputs {
  private readonly loads: Load[] = [];
  /** How many of the first load have been opened, if it is a pack. */
  private opened = 0;
  private items: Item[] = [];
  private taken = 0;

  add(load: Load): void {
    this.loads.push(load);
  }

  /** It becomes the caller's. */
  next(): Item | undefined {
    if (this.taken === this.items.length) [this.items, this.taken] = [this.more(), 0];
    return this.items[this.taken++];
  }

  release(): void {
    releaseAll(this.items.slice(this.taken));
    this.loads.forEach(releaseLoad);
  }

  private more(): Item[] {
    const [load = []] = this.loads;
    const from = this.opened;
    this.opened += OPENED_AT_ONCE;
    if (!(load instanceof Pack) || this.opened >= load.length) {
      this.loads.shift();
      this.opened = 0;
    }
    return load instanceof Pack ? itemsOf(load.slice(from, from + OPENED_AT_ONCE)) : load;
  }
}
