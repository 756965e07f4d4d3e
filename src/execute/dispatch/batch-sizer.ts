/** A batch should take about this long: enough to hide its cost, too little to unbalance workers. */
const TARGET_MS = 56;
/** Calls that wait for I/O overlap only if they are in different batches, so their batches are kept shorter. */
const WAITING_TARGET_MS = 32;
/**
 * The cost of a call is a running mean, in which all earlier batches count as at most this many
 * calls.
 */
const REMEMBERED_CALLS = 16;
/** A batch should give about this many bytes at most, since a map holds the results of several. */
const TARGET_BYTES = 1 << 21;
/** A batch gives more than this only if results have grown since it was sized. The rest goes to disk. */
export const MAX_BYTES_IN_MEMORY = 2 * TARGET_BYTES;
const SLOW_CALL_MS = 40;
const GROWTH = 8;

/** Learns how many rows make a good batch for a fused group. It starts with the fewest. */
export class BatchSizer {
  size: number;
  /** Set once a function has been seen to wait. */
  waits = false;
  private msPerCall: number | undefined;
  private remembered = 0;
  private lastRows = Infinity;

  /** `unit` is how many items the function takes at once. The size is a multiple of that. */
  constructor(readonly unit = 1) {
    this.size = unit;
  }

  get hasMeasured(): boolean {
    return this.msPerCall !== undefined;
  }

  /**
   * How many batches a worker may hold. A second one hides the round trip, but a slow one is better
   * left for whichever worker is free first.
   */
  get prefetch(): number {
    // A function that takes many items needs many small requests, to gather them from.
    const perUnit = Math.max(1, Math.ceil(this.unit / this.lastRows));
    return perUnit * ((this.msPerCall ?? Infinity) * this.unit < SLOW_CALL_MS ? 2 : 1);
  }

  measured(rows: number, ms: number, bytesOut: number): void {
    if (rows === 0) return;
    this.msPerCall = ((this.msPerCall ?? 0) * this.remembered + ms) / (this.remembered + rows);
    this.remembered = Math.min(this.remembered + rows, REMEMBERED_CALLS);
    const targetMs = this.waits ? WAITING_TARGET_MS : TARGET_MS;
    const fitting = Math.floor(
      Math.min(targetMs / this.msPerCall, (TARGET_BYTES * rows) / bytesOut),
    );
    const size = Math.min(fitting, Math.max(this.size, rows * GROWTH));
    this.size = Math.max(1, Math.floor(size / this.unit)) * this.unit;
    this.lastRows = rows;
  }
}

/** Rows that come back within this time lose little by going through the executor together. */
const QUICK_MS = 50;
const QUICK_ROWS_TO_TRUST = 1000;
const PLAIN_BATCH = 32;

/** Sizes batches for a chain that takes a request for each row. They grow only after many quick rows. */
export class PlainSizer {
  private quickRows = 0;

  get size(): number {
    return this.quickRows < QUICK_ROWS_TO_TRUST ? 1 : PLAIN_BATCH;
  }

  /** `ms` is from the start of the first to the end of the last. */
  measured(rows: number, ms: number): void {
    if (ms < QUICK_MS) this.quickRows = Math.min(this.quickRows + rows, 2 * QUICK_ROWS_TO_TRUST);
    else this.quickRows = Math.max(0, this.quickRows - rows * Math.ceil(ms / QUICK_MS));
  }
}
