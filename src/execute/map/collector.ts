import { Scope, UNWANTED } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import type { Export } from '../../plan/plan.js';
import { sliced, startsOf, stretchAt, times } from '../../values/arrays.js';
import { Channel } from '../../values/channel.js';
import { Column, NO_VALUE } from '../../values/column.js';
import { ItemBatch, sourceIn } from '../../values/item-batch.js';
import type { ItemStream } from '../../values/item-stream.js';
import { Item, type Place, type Source } from '../../values/item.js';
import { placeIn } from '../../values/places.js';
import { streamOf, type Value } from '../../values/value.js';
import { Batch } from '../batch.js';
import { NodeWriter } from '../node-writer.js';
import { PendingRows } from '../pending-rows.js';
import { exportedSources } from '../sources.js';
import type { Pass } from './pass.js';
import { gapAt } from './rows.js';

/** How long a row that may yet be dropped is waited for, before it is taken to be endless. */
const HOLD_MS = 5000;

/** Makes one node of a map's body into a sequence outside it. It is shown rows in order. */
export class Collector {
  /** How many of the pass's outer rows have their whole sequence. */
  finished = 0;
  /** For the next outer row, if only some of its rows have come. */
  private writer: NodeWriter | undefined;
  private count = 0;

  constructor(
    private readonly of: Export,
    private readonly outer: Batch,
    private readonly pass: Pass,
    private readonly onUnwanted: () => void,
  ) {
    // Its readers can start before any row has ended.
    if (pass.ends[0] === Infinity) this.open();
  }

  get wanted(): boolean {
    return this.writer?.wanted ?? true;
  }

  /** Whether the row has something to give before it has ended. */
  isStreaming(batch: Batch, row: number): boolean {
    const { read } = this.of;
    return read.live && batch.cell(read.slot).isReady(read, row);
  }

  /** Takes a row that is still under way, as soon as it has something to give. */
  async addEarly(batch: Batch, row: number, ended: Promise<void>): Promise<void> {
    const { read } = this.of;
    if (!read.live) await ended;
    else if (batch.context.plan.mapFailure === 'DropItem') await this.hold(batch, row, ended);
    else await batch.ready([read], new PendingRows([row], true));
    await this.add(batch, [row]);
  }

  async add(batch: Batch, rows: readonly number[]): Promise<void> {
    const { ends } = this.pass;
    let mayBeWhole = true;
    for (let rest = rows; rest.length > 0;) {
      const taken: number | undefined =
        !this.writer && mayBeWhole ? this.setWhole(batch, rest) : undefined;
      mayBeWhole &&= this.writer !== undefined || taken !== undefined;
      const own = sliced(rest, 0, taken ?? ends[this.finished]! - this.count);
      this.count += own.length;
      rest = rest.slice(own.length);
      if (taken !== undefined) continue;
      await this.write(this.writer ?? this.open(), batch, own);
      if (this.count === ends[this.finished]) this.close();
    }
  }

  /** No more rows will come. */
  end(): void {
    while (this.finished < this.pass.outerRows.length) this.close();
  }

  /** After a failure. */
  discard(): void {
    this.writer?.discard();
  }

  private open(): NodeWriter {
    this.writer = new NodeWriter(
      this.outer,
      this.of.slot,
      this.pass.outerRows[this.finished]!,
      true,
    );
    this.writer.onUnwanted = this.onUnwanted;
    return this.writer;
  }

  private close(): void {
    (this.writer ?? this.open()).end();
    this.writer = undefined;
    this.finished++;
  }

  /**
   * Gives their sequences at once to the outer rows whose rows are all here. Returns how many rows
   * those had.
   */
  private setWhole(batch: Batch, rows: readonly number[]): number | undefined {
    const { ends, outerRows } = this.pass;
    let last = this.finished;
    while (last < ends.length && ends[last]! <= this.count + rows.length) last++;
    if (last === this.finished) return undefined;
    const own = sliced(rows, 0, ends[last - 1]! - this.count);
    const flat = this.flatten(batch, own);
    if (flat === undefined) return undefined;
    let at = 0;
    const counts = ends.slice(this.finished, last).map((end) => {
      let count = 0;
      for (; at < end - this.count; at++) count += flat.countAt(at);
      return count;
    });
    const column = Column.ofItems({ items: flat.items, counts, areSequences: true });
    this.outer.cell(this.of.slot).set(outerRows.slice(this.finished, last), column);
    this.finished = last;
    return own.length;
  }

  private async write(writer: NodeWriter, batch: Batch, rows: readonly number[]): Promise<void> {
    const { read, marksGaps, givesOne } = this.of;
    const { items } = batch.mapContext!;
    writer.describe({ unbounded: this.pass.reader.unbounded });
    const flat = this.flatten(batch, rows);
    if (flat) return writer.write(flat.items);
    const sourcesOf = exportedSources(batch, read.node);
    let singles: Item[] = [];
    for (const row of rows) {
      const value = batch.isAlive(row)
        ? (batch.valueOf(read, row) as Value | undefined)
        : undefined;
      if (value instanceof Item) {
        singles.push(
          new Item(
            value.retain().content,
            items.placeOf(row),
            sourceIn(sourcesOf([row]), 0),
            value.meta,
          ),
        );
      } else if (value !== undefined) {
        await writer.write(ItemBatch.of(singles));
        singles = [];
        await this.pour(writer, streamOf(value), batch, row, sourceIn(sourcesOf([row]), 0));
      } else if (marksGaps && !batch.isAlive(row)) {
        singles.push(gapAt(items.placeOf(row), givesOne && !items.hasWideGap(row)));
      }
    }
    await writer.write(ItemBatch.of(singles));
  }

  /** The items that these rows give, in their places outside. Nothing unless they are all in memory. */
  private flatten(
    batch: Batch,
    rows: readonly number[],
  ): { items: ItemBatch; countAt(at: number): number } | undefined {
    const { read, marksGaps } = this.of;
    const { items: table } = batch.mapContext!;
    const alive = batch.lost.size === 0 ? rows : rows.filter((row) => batch.isAlive(row));
    if (
      (marksGaps && alive.length < rows.length) ||
      batch.cell(read.slot).liveAmong(read, alive).length > 0
    )
      return undefined;
    const flat = batch.columnOf(read, alive).flat;
    if (flat === undefined) return undefined;
    const { items, counts, areSequences } = flat;
    const sourcesOf = exportedSources(batch, read.node);
    let next = 0;
    const countAt = (at: number): number =>
      batch.isAlive(rows[at]!) ? Math.max(0, counts?.[next++] ?? 1) : 0;
    if (!areSequences) {
      const present = counts ? alive.filter((_, at) => counts[at] !== NO_VALUE) : alive;
      return { items: items.placed(table.placesOf(present), sourcesOf(present)), countAt };
    }
    const outer = alive.length > 0 ? table.placesOf(alive) : 0;
    const starts = startsOf(counts!);
    // An array for each item would cost more than most steps do.
    const places = (at: number): Place =>
      nested(placeIn(outer, stretchAt(starts, at)), items.placeAt(at));
    const ofRows = sourcesOf(alive);
    const hasOwn = items.mayHaveSeveralSources || items.sourceAt(0) !== undefined;
    const sources =
      hasOwn || Array.isArray(ofRows)
        ? times(items.length, (at) => items.sourceAt(at) ?? sourceIn(ofRows, stretchAt(starts, at)))
        : ofRows;
    return { items: items.placed(places, sources), countAt };
  }

  /** Waits until the row has ended, or has gone on for long and has items to give. */
  private async hold(batch: Batch, row: number, ended: Promise<void>): Promise<void> {
    const { read } = this.of;
    const scope = new Scope(batch.scope);
    const overdue = async (): Promise<void> => {
      if (this.wanted) await scope.sleep(batch.context.runtime.clock, HOLD_MS);
      await batch.ready([read], new PendingRows([row], true));
      const value = batch.valueOf(read, row);
      if (!(value instanceof Channel && (await value.hasItems()))) await ended;
    };
    try {
      await Promise.race([ended, overdue().catch(ignore)]);
    } finally {
      scope.cancel(UNWANTED);
      scope.close();
    }
    if (this.wanted) batch.passedOn.add(row);
  }

  private async pour(
    writer: NodeWriter,
    stream: ItemStream,
    batch: Batch,
    row: number,
    file: Source | undefined,
  ): Promise<void> {
    const outer = batch.mapContext!.items.placeOf(row);
    stream.holdBack?.(true);
    try {
      for (let items; writer.wanted && (items = await stream.read());) {
        writer.describe({ unbounded: this.pass.reader.unbounded || stream.unbounded });
        const placed = within(outer, items);
        await writer.write(file ? placed.withSource(file) : placed);
        batch.scope.throwIfCancelled();
      }
    } catch (thrown) {
      // The row's failure has already been handled by the unit in which it happened.
      if (batch.isAlive(row)) throw thrown;
    }
    stream.close();
  }
}

function within(outer: Place, items: ItemBatch): ItemBatch {
  return items.withPlaces((at) => nested(outer, items.placeAt(at)));
}

function nested(outer: Place, inner: Place): Place {
  if (typeof outer === 'number' && typeof inner === 'number') return [outer, inner];
  return ([] as number[]).concat(outer, inner);
}
