import type { Export } from '../plan/plan.js';
import { Channel } from '../stream/channel.js';
import { Item, type Place } from '../stream/item.js';
import { Scope, UNWANTED } from '../stream/scope.js';
import { flowOf, type Value } from '../stream/value.js';
import { ignore } from '../stream/waiting.js';
import type { Batch } from './batch.js';
import { NodeWriter } from './node-writer.js';
import { gapAt, type Rows } from './rows.js';

/** How long a run that may yet be dropped is waited for, before it is taken to be endless. */
const HOLD_MS = 5000;

/** Makes one node of a map's body into a sequence outside it. It is shown runs in order. */
export class Collector {
  readonly writer: NodeWriter;

  constructor(
    private readonly of: Export,
    outer: Batch,
    outerRun: number,
  ) {
    this.writer = new NodeWriter(outer, of.slot, outerRun, true);
  }

  /** Waits until the only run of a batch has something to give. */
  async due(batch: Batch, finished: Promise<void>): Promise<void> {
    const { read } = this.of;
    if (!read.live) await finished;
    else if (batch.context.plan.mapFailure === 'DropItem') await this.hold(batch, finished);
    else await batch.settled([read]);
  }

  async add(batch: Batch, rows: Rows, runs: readonly number[], endless: boolean): Promise<void> {
    const { read, marksGaps, givesOne } = this.of;
    this.writer.describe({ unbounded: endless });
    const pack = rows.arePacked ? batch.packOf(read, runs) : undefined;
    if (pack) return this.writer.write(pack.placed(rows.indexOf(runs[0]!), batch.fileOf(runs[0]!)));
    const valueOf = batch.reader(read);
    let singles: Item[] = [];
    for (const run of runs) {
      const place = rows.placeOf(run);
      const value = batch.isAlive(run) ? (valueOf(run) as Value | undefined) : undefined;
      if (value instanceof Item) {
        const { content, meta } = value.retain();
        singles.push(new Item(content, place, batch.fileOf(run), meta));
      } else if (value !== undefined) {
        if (singles.length > 0) await this.writer.write(singles);
        singles = [];
        await this.flatten(value, place, batch, run, endless);
      } else if (marksGaps && !batch.isAlive(run)) {
        singles.push(gapAt(place, givesOne && !rows.hasWideGap(run)));
      }
    }
    if (singles.length > 0) await this.writer.write(singles);
  }

  /** Waits until the run has ended, or has gone on for long and has items to give. */
  private async hold(batch: Batch, finished: Promise<void>): Promise<void> {
    const { read } = this.of;
    const scope = new Scope(batch.scope);
    const overdue = async (): Promise<void> => {
      if (this.writer.wanted) await scope.sleep(batch.context.runtime.clock, HOLD_MS);
      await batch.settled([read]);
      const value = batch.reader(read)(0);
      if (!(value instanceof Channel && (await value.hasItems()))) await finished;
    };
    try {
      await Promise.race([finished, overdue().catch(ignore)]);
    } finally {
      scope.cancel(UNWANTED);
      scope.close();
    }
    batch.isPassedOn ||= this.writer.wanted;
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
