import { Queue } from '../../async/queue.js';
import { ignore } from '../../async/waiting.js';
import { misuse } from '../errors.js';
import type { WiredEdge } from '../wiring/graph.js';

export interface Waker {
  wake(): void;
}

/** What an edge needs of a loop: how many more items may enter, and a check for its end. */
interface LoopGate {
  readonly room: number;
  review(): void;
}

/** On a tagged edge: a result that is not the last of its item. SKIP ends an item with none. */
export class More {
  constructor(readonly value: unknown) {}
}

/**
 * A queue between two nodes. An item keeps its place until the reader has released it, having
 * dealt with it and sent its results on. That one count serves backpressure, `on_demand` and the
 * end of a loop, in this process or across a link.
 */
export class Edge extends Queue<unknown> {
  reader: Waker = { wake: ignore };
  writer: Waker = this.reader;
  /** `loops` contain this edge or are entered by it. `gates` are only those that it enters. */
  readonly loops: LoopGate[] = [];
  readonly gates: LoopGate[] = [];
  highWater = 0;
  /** How many items to send over a link at once. Several such fit the capacity, so both ends work. */
  readonly sendSize: number;
  private head = 0;

  constructor(readonly wired: WiredEdge) {
    super(wired.capacity);
    this.sendSize = Math.min(wired.batch, Math.ceil(wired.capacity / 4));
  }

  get queued(): number {
    return this.memory.length - this.head;
  }

  /** Items that are queued, or taken and not yet released. */
  get load(): number {
    return this.weight;
  }

  get full(): boolean {
    return this.weight >= this.capacity;
  }

  /** There is nothing to take, and never will be. */
  get drained(): boolean {
    return this.ending !== undefined && this.queued === 0;
  }

  /** How many items may be taken now. */
  get available(): number {
    let max = this.queued;
    for (const loop of this.gates) max = Math.min(max, loop.room);
    return max;
  }

  /** Returns whether the writer should now wait. */
  put(item: unknown): boolean {
    if (this.ending !== undefined) return this.refuse();
    const queued = this.memory.push(item) - this.head;
    const full = ++this.weight >= this.capacity;
    if (queued === 1 || queued === this.sendSize) this.reader.wake();
    return full;
  }

  /** Takes ownership of the array. */
  putAll(items: unknown[]): boolean {
    if (this.ending !== undefined) return this.refuse();
    if (this.memory.length === 0) this.memory = items;
    else for (const item of items) this.memory.push(item);
    this.weight += items.length;
    this.reader.wake();
    return this.full;
  }

  take(count: number): unknown[] {
    const { memory, head } = this;
    const items = count === memory.length ? memory : memory.slice(head, head + count);
    this.advance(count);
    return items;
  }

  takeOne(): unknown {
    const item = this.memory[this.head];
    this.advance(1);
    return item;
  }

  /** Frees the capacity of items that were taken: by default, all of them. */
  release(count = this.weight - this.queued): void {
    if (count === 0 || !this.wanted) return;
    this.weight -= count;
    this.writer.wake();
    for (const loop of this.loops) loop.review();
  }

  override close(): void {
    this.head = 0;
    super.close();
  }

  protected notify(): void {
    this.reader.wake();
    this.writer.wake();
    for (const loop of this.loops) loop.review();
  }

  private advance(count: number): void {
    if (this.queued > this.highWater) this.highWater = this.queued;
    this.head += count;
    if (this.head * 2 < this.memory.length) return;
    this.memory = this.memory.slice(this.head);
    this.head = 0;
  }

  private refuse(): false {
    if (!this.wanted) return false;
    const hint = 'feed back while handling an item: by `onEnd` the loop has closed';
    throw misuse('ChannelClosed', 'it sent an item on an edge that has ended', hint);
  }
}
