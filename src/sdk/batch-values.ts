import { times } from '../values/arrays.js';
import { countOf, isInMemory, NO_VALUE } from '../values/column.js';
import type { ItemStream } from '../values/item-stream.js';
import { ItemBatch, ItemBatchBuilder } from '../values/item-batch.js';
import { Item, ITEM_OVERHEAD, itemOf, releaseAll, type TextOrItem } from '../values/item.js';
import { Scope } from '../async/scope.js';
import { Sequence, type WholeValue } from '../values/value.js';
import type { InputMeta } from '../wire/extension-meta.js';
import { protocolError } from '../wire/frame.js';
import { OutStream } from '../wire/streams.js';
import type { DeclaredArg } from './declare-arg.js';
import { SpooledArgument } from './input.js';
import type { CallValue } from './output-buffer.js';
import type { Args } from './spec.js';

/** Items are unpacked in small groups, so that they die in V8's young generation. */
const UNPACKED_AT_ONCE = 512;

/** One input stream of a batch, which has a value for each call. */
export class BatchInput {
  private readonly batches: ItemBatch[] = [];
  /** How many of the first batch have been unpacked. */
  private unpacked = 0;
  private items: readonly TextOrItem[] = [];
  private taken = 0;
  private calls = 0;

  private constructor(
    private readonly counts: InputMeta['counts'],
    private readonly areSequences: boolean,
  ) {}

  /** Reads the whole stream. Items that no call takes are released when `scope` ends. */
  static async read(stream: ItemStream, areSequences: boolean, scope: Scope): Promise<BatchInput> {
    const input = new BatchInput(stream.meta?.counts as InputMeta['counts'], areSequences);
    try {
      for (let items; (items = await stream.read());) input.batches.push(items);
    } finally {
      scope.onCancel(() => input.release());
    }
    return input;
  }

  /** It takes over the items, one for each call, until `release`. */
  static of(items: ItemBatch): BatchInput {
    const input = new BatchInput(undefined, false);
    input.batches.push(items);
    return input;
  }

  /** The next call's value, which the caller must release. */
  next(): WholeValue | undefined {
    const count = this.counts?.[this.calls++] ?? 1;
    if (count === NO_VALUE) return undefined;
    return this.areSequences ? this.nextSequence(count) : itemOf(this.nextItem(false));
  }

  /** Like `next`, for a function that needs only the text of a value. */
  nextText(): string | WholeValue | undefined {
    return this.counts || this.areSequences ? this.next() : this.nextItem(true);
  }

  /** Takes the next value only if it is a text with no meta. */
  nextIfText(): string | undefined {
    if (this.counts || this.areSequences) return undefined;
    const item = this.nextItem(true);
    if (typeof item === 'string') return item;
    this.taken--;
  }

  /** Some of the next values, still packed, if they are one for each call and lie in memory. */
  peek(most: number): ItemBatch | undefined {
    if (this.counts || this.areSequences || this.taken < this.items.length) return undefined;
    if (this.unpacked === 0) this.batches.unshift(ItemBatch.concat(this.batches.splice(0)));
    const items = this.batches[0]!.slice(this.unpacked, this.unpacked + most);
    return items.inMemory ? items : undefined;
  }

  /** Passes over values that `peek` has given. */
  skip(count: number): void {
    this.unpacked += count;
  }

  /** Lets go of the items that no call has taken. */
  release(): void {
    releaseAll(this.items.slice(this.taken).map(itemOf));
    this.batches.forEach((batch, at) => batch.slice(at === 0 ? this.unpacked : 0).release());
  }

  private nextSequence(count: number): Sequence {
    return new Sequence(times(count, () => itemOf(this.nextItem(false))));
  }

  private nextItem(mayBeText: boolean): TextOrItem {
    if (this.taken === this.items.length) {
      const batch = this.more();
      this.items = mayBeText && batch.withMeta().length === 0 ? batch.contents() : batch.items;
      this.taken = 0;
    }
    return this.items[this.taken++]!;
  }

  private more(): ItemBatch {
    const [batch] = this.batches;
    if (batch === undefined) throw protocolError('a batch has fewer values than calls');
    const from = this.unpacked;
    this.unpacked += UNPACKED_AT_ONCE;
    if (this.unpacked >= batch.length) {
      this.unpacked = 0;
      this.batches.shift();
    }
    return batch.slice(from, from + UNPACKED_AT_ONCE);
  }
}

/** What the calls of one report have given for one output. */
export class BatchOutput {
  weight = 0;
  /** The items of each call. Unset as long as every call has given exactly one. */
  counts: number[] | undefined;
  private calls = 0;
  private readonly builder = new ItemBatchBuilder();
  /** What came before the builder's items. A sequence on disk stays there until it is sent. */
  private readonly parts: (ItemBatch | Sequence)[] = [];

  /** Takes ownership of the value. */
  add(value: CallValue | undefined): void {
    const count =
      typeof value === 'string' ? 1 : Array.isArray(value) ? value.length : countOf(value);
    if (count !== 1) this.counts ??= ones(this.calls);
    this.counts?.push(count);
    this.calls++;
    if (typeof value === 'string') this.addText(value);
    else if (Array.isArray(value)) for (const text of value) this.addText(text);
    else if (value !== undefined) this.addWhole(value);
  }

  /** The values of several calls, which are in memory. */
  addMany(calls: number, items: ItemBatch, counts: readonly number[] | undefined): void {
    if (counts) this.counts ??= ones(this.calls);
    for (let at = 0; this.counts && at < calls; at++) this.counts.push(counts?.[at] ?? 1);
    this.calls += calls;
    this.weight += items.load;
    if (items.length > 0) this.parts.push(...this.builder.take(), items);
  }

  async send(stream: Pick<OutStream, 'write'>): Promise<void> {
    this.parts.push(...this.builder.take());
    for (const part of this.parts) {
      for (const items of part instanceof Sequence ? part.batches() : [part.retain()]) {
        await stream.write(items);
        items.release();
      }
    }
  }

  release(): void {
    for (const part of [...this.parts.splice(0), ...this.builder.take()]) part.release();
  }

  private addText(text: string): void {
    this.weight += ITEM_OVERHEAD + text.length;
    this.builder.add(text);
  }

  private addWhole(value: WholeValue): void {
    this.weight += value.weight;
    if (value instanceof Item) this.builder.add(value);
    else if (value.store.items) for (const item of value.store.items) this.builder.add(item);
    else this.parts.push(...this.builder.take(), value);
  }
}

function ones(count: number): number[] {
  return new Array<number>(count).fill(1);
}

/** Adds the per-call arguments. Every input advances, even if decoding one of them throws. */
export function withOwnValues(
  args: Args,
  varying: readonly (readonly [DeclaredArg, BatchInput])[],
  scope: Scope,
): Args {
  const values = varying.map(([, input]) => input.next());
  for (const value of values) if (!isInMemory(value)) scope.onCancel(() => value?.release());
  const own = args as Record<string, unknown>;
  varying.forEach(([arg], at) => {
    const value = values[at];
    if (value instanceof Sequence)
      own[arg.name] = arg.spooled
        ? new SpooledArgument(value, arg)
        : value.store.items!.map((item) => arg.decode(item));
    else if (value) own[arg.name] = arg.decode(value);
  });
  return own;
}
