import { Item, releaseAll } from '../stream/item.js';
import type { ReadonlyLoad } from '../stream/load.js';
import type { Pack } from '../stream/pack.js';
import { Packer } from '../stream/packer.js';
import { Sequence, type Whole } from '../stream/value.js';
import type { Pending } from '../stream/waiting.js';
import { ABSENT, type RunsReport } from '../wire/runs.js';

/** Where the response to a batch goes. */
export interface RunSink {
  write(load: ReadonlyLoad): Pending;
  end(): void;
}

const MOST_WRITTEN_AT_ONCE = 4096;

/** What the runs of one report have given. Short items are packed at once, and so die young. */
export class RunResults {
  done = 0;
  weight = 0;
  bytesIn = 0;
  /** None until a run gives anything but one item. */
  counts: number[] | undefined;
  private readonly parts: (Whole | Pack)[] = [];
  private readonly packer = new Packer();

  add(value: Whole | undefined): void {
    const count = value === undefined ? ABSENT : value instanceof Item ? 1 : value.length;
    if (count !== 1) this.counts ??= new Array<number>(this.done).fill(1);
    this.counts?.push(count);
    this.done++;
    if (value === undefined) return;
    this.weight += value.weight;
    if (value instanceof Item && this.packer.add(value)) return;
    this.closePack();
    if (!(value instanceof Item && this.packer.add(value))) this.parts.push(value);
  }

  async send(report: RunsReport, sink: RunSink): Promise<void> {
    this.closePack();
    let items = [new Item('', 0, undefined, report)];
    const flush = async (): Promise<void> => {
      if (items.length > 0) await sink.write(items);
      releaseAll(items);
      items = [];
    };
    for (const part of this.parts) {
      if (part instanceof Item) items.push(part);
      else if (part instanceof Sequence) {
        for (const batch of part.batches()) {
          if (items.push(...batch) > MOST_WRITTEN_AT_ONCE) await flush();
        }
        part.release();
      } else {
        await flush();
        await sink.write(part);
      }
    }
    await flush();
  }

  /** In place of sending them. */
  discard(): void {
    for (const part of this.parts)
      if (part instanceof Item || part instanceof Sequence) part.release();
  }

  private closePack(): void {
    const pack = this.packer.take();
    if (pack !== undefined) this.parts.push(pack);
  }
}
