import { Failure } from '../events/failure.js';
import type { PlannedOutput } from '../plan/plan.js';
import type { ItemStream } from '../values/item-stream.js';
import { ItemBatch } from '../values/item-batch.js';
import type { Item, Meta, Source } from '../values/item.js';
import type { Scope } from '../async/scope.js';

/** What a delivery came from, to name it by. */
export interface ResultOrigin {
  /** The file that its row stands for. */
  readonly file: Source | undefined;
  /** The source of the value itself, if the plan tracks sources. */
  readonly source: Source | undefined;
  /** The number of its row. */
  readonly index: number;
  /** The number of its row in each map that encloses it, outermost first. */
  readonly address: readonly number[];
  /** The other nodes that its name is made of. One that is absent is left out. */
  readonly nodes: ReadonlyMap<string, Item>;
}

/** Takes one delivery of an output. If it throws, the run fails. */
export type OutputWriter = (delivery: TerminalOutput) => Promise<void>;

/**
 * An output, as it comes: a sequence's items or one value's pieces. An item is good until the
 * next is asked for. The value is complete only when a read answers `undefined`; if the run
 * fails first, what had arrived is still given, and then the read throws.
 */
export class TerminalOutput implements AsyncIterable<Item> {
  private batch = ItemBatch.EMPTY;
  private taken = 0;

  constructor(
    readonly output: PlannedOutput,
    readonly origin: ResultOrigin,
    private readonly stream: ItemStream,
    /** Cancelled when the run fails or is aborted. A writer that may block must heed it. */
    readonly scope: Scope,
    /** Reports an item that the writer leaves out. It throws unless the run may drop items. */
    readonly drop: (failure: Failure) => void,
  ) {}

  /** The file of this delivery, if the output is `perFile`. */
  get source(): Source | undefined {
    return this.origin.file;
  }

  /** Known once a read has answered. */
  get unbounded(): boolean {
    return this.stream.unbounded;
  }

  /** The meta of a single value that comes in pieces. Known once a read has answered. */
  get meta(): Meta | undefined {
    return this.stream.meta;
  }

  async nextBatch(): Promise<readonly Item[] | undefined> {
    return (await this.read())?.items;
  }

  /** As `nextBatch`, for a writer that has no need of an object for each item. */
  async read(): Promise<ItemBatch | undefined> {
    if (!(await this.fill())) return undefined;
    const rest = this.batch.slice(this.taken);
    this.taken = this.batch.length;
    return rest;
  }

  async nextItem(): Promise<Item | undefined> {
    return (await this.fill()) ? this.batch.items[this.taken++] : undefined;
  }

  /** Waits for the end, passing over what is left. */
  async finish(): Promise<void> {
    while (await this.read());
  }

  /** Says that the rest is not wanted. */
  close(): void {
    this.forget();
    this.stream.close();
  }

  /** All of it in memory: the items, or the one value as the only element. */
  async collect(): Promise<Buffer[]> {
    await this.fill();
    if (!this.unbounded) {
      const parts: Buffer[] = [];
      for await (const item of this) parts.push(item.bytes());
      return this.output.isSequence ? parts : [Buffer.concat(parts)];
    }
    throw new Failure({
      kind: 'UnboundedTerminal',
      class: 'internal',
      message: `the output \`${this.output.name}\` may never end, so it cannot be held in memory`,
      hint: 'give `executePlan` a `writeOutput` that reads it item by item',
    });
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Item> {
    for (let item; (item = await this.nextItem());) yield item;
  }

  private async fill(): Promise<boolean> {
    if (this.taken < this.batch.length) return true;
    this.forget();
    this.batch = (await this.stream.read()) ?? ItemBatch.EMPTY;
    return this.batch.length > 0;
  }

  private forget(): void {
    this.batch.release();
    [this.batch, this.taken] = [ItemBatch.EMPTY, 0];
  }
}
