import type { Export } from '../plan/plan.js';
import { Item, type Place } from '../stream/item.js';
import { flowOf, type Value } from '../stream/value.js';
import type { Batch } from './batch.js';
import { NodeWriter } from './node-writer.js';
import { gapAt, type Rows } from './rows.js';

/** Makes one node of a map's body into a sequence outside it. It is shown batches in order. */
export class Collector {
  readonly writer: NodeWriter;

  constructor(
    private readonly of: Export,
    outer: Batch,
    outerRun: number,
  ) {
    this.writer = new NodeWriter(outer, of.slot, outerRun, true);
  }

  async add(batch: Batch, rows: Rows, finished: Promise<void>, endless: boolean): Promise<void> {
    const { read, marksGaps } = this.of;
    await (read.live ? batch.settled([read]) : finished);
    this.writer.describe({ unbounded: endless });
    const valueOf = batch.reader(read);
    let singles: Item[] = [];
    for (let run = 0; run < batch.size; run++) {
      const place = rows.placeOf(run);
      const value = batch.isAlive(run) ? (valueOf(run) as Value | undefined) : undefined;
      if (value instanceof Item) {
        const { content, meta } = value.retain();
        singles.push(new Item(content, place, batch.fileOf(run), meta));
      } else if (value !== undefined) {
        if (singles.length > 0) await this.writer.write(singles);
        singles = [];
        await this.flatten(value, place, batch, run, endless);
      } else if (marksGaps && !batch.isAlive(run)) singles.push(gapAt(place));
    }
    if (singles.length > 0) await this.writer.write(singles);
  }

  private async flatten(
    value: Value,
    outer: Place,
    batch: Batch,
    run: number,
    endless: boolean,
  ): Promise<void> {
    const flow = flowOf(value);
    const file = batch.fileOf(run);
    const prefix = [outer].flat();
    flow.holdBack?.(true);
    for (let items; this.writer.wanted && (items = await flow.read());) {
      this.writer.describe({ unbounded: endless || flow.unbounded });
      const placed = ({ content, place, source, meta }: Item): Item =>
        new Item(content, prefix.concat(place), source ?? file, meta);
      await this.writer.write(items.map(placed));
      batch.scope.throwIfCancelled();
    }
    flow.close();
  }
}
