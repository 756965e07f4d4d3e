import type { Clock } from '../../async/clock.js';
import type { Scope } from '../../async/scope.js';
import { deferred, ignore } from '../../async/waiting.js';
import { BATCH_LOAD, Rows } from './rows.js';
import type { RowSource } from './zip.js';

/**
 * A batch below this size does not wait for more rows: its step is so slow that an extra request
 * costs nothing.
 */
const WORTH_FILLING = 64;
/** The longest that a row waits for others, if the batch before it has met a slow item. */
const FILLING_MS = 25;
/** Less than a batch may hold, so that what comes in one read need not be cut and copied. */
const ENOUGH_LOAD = BATCH_LOAD / 2;

/** Cuts the rows of a map into batches, however many come with each read. */
export class Batcher {
  private rows: Rows | undefined;
  /** The rows before this one have been taken. */
  private taken = 0;
  private reading: Promise<Rows | undefined> | undefined;

  constructor(
    private readonly reader: RowSource,
    private readonly clock: Clock,
    private readonly scope: Scope,
  ) {}

  /** The rows at hand. */
  get left(): number {
    return (this.rows?.size ?? 0) - this.taken;
  }

  /** Reads more rows, once none are left. Returns false at the end of the input. */
  async refill(): Promise<boolean> {
    [this.rows, this.taken] = [await this.scope.race(this.read()), 0];
    this.reading = undefined;
    return this.rows !== undefined;
  }

  /** Reads more rows for a short batch, for as long as the batch before it is `underWay`. */
  fillUp(size: number, underWay: Promise<void>): Promise<void> | undefined {
    const isShort = size >= WORTH_FILLING && this.left < size && this.rest()!.load < ENOUGH_LOAD;
    return isShort ? this.gather(size, underWay) : undefined;
  }

  /** Takes rows that have been read, up to the given number. The caller must release them. */
  take(size: number): Rows {
    const [rows, from] = [this.rows!, this.taken];
    this.taken = rows.endOfBatch(from, size);
    return rows.slice(from, this.taken);
  }

  close(): void {
    this.rest()?.release();
    this.reading?.then((late) => late?.release(), ignore);
  }

  private async gather(size: number, underWay: Promise<void>): Promise<void> {
    const due = deferred<undefined>();
    const end = (): void => due.resolve(undefined);
    const cancelTimer = this.clock.after(FILLING_MS, end);
    // One more turn of the event loop brings in the rows that have already arrived, and hardly
    // delays a lone item.
    underWay.then(() => this.clock.soon(end), end);
    const parts = [this.rest()!];
    try {
      let [count, load] = [parts[0]!.size, parts[0]!.load];
      while (count < size && load < ENOUGH_LOAD) {
        // The end, or a failure, is for `refill` to find once these rows have begun.
        const more = await this.scope.race(Promise.race([this.read().catch(end), due.promise]));
        if (!more) break;
        this.reading = undefined;
        parts.push(more);
        count += more.size;
        load += more.load;
      }
    } finally {
      cancelTimer();
      [this.rows, this.taken] = [Rows.concat(parts), 0];
    }
  }

  private read(): Promise<Rows | undefined> {
    return (this.reading ??= this.reader.read());
  }

  private rest(): Rows | undefined {
    return this.rows?.slice(this.taken, this.rows.size);
  }
}
