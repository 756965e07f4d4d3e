import type { Clock } from '../async/clock.js';
import type { Scope } from '../async/scope.js';
import { type Deferred, deferred, type Pending } from '../async/waiting.js';
import { Stored } from '../values/disk.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item, itemOf, type Meta, type TextOrItem, toBuffer } from '../values/item.js';
import { joinContents, WORTH_SENDING_ALONE } from '../values/join.js';
import type { DeclaredOutput } from './declare.js';
import { defect } from './errors.js';
import { valueMeta } from './forms.js';

/** Where one output goes. */
export interface Sink {
  /** The items stay in this process, so they gain nothing from being sent in larger batches. */
  readonly isLocal?: boolean;
  write(items: ItemBatch): Pending;
  end(): void;
}

/** What a call emits to. */
export interface OutputTarget {
  readonly output: DeclaredOutput;
  readonly used: boolean;
  /** Makes the output present, even if nothing is ever added. */
  begin(): void;
  add(item: TextOrItem): void;
  /** Items of a sequence that are in memory and have no meta. */
  addMany(items: ItemBatch): void;
  /** A promise only if the function should pause. */
  room(): Promise<void> | undefined;
}

const BATCH_WEIGHT = 3 << 17;
/** Handling a piece of this size apart costs little beside its content. */
const LONG_PIECE = 1 << 12;

/** Gathers what a function emits to one output, and sends it as soon as the function waits. */
export class OutputSender implements OutputTarget {
  private sink: Sink | undefined;
  private batches: ItemBatch[] = [];
  /** What has come one by one since the last of `batches`. */
  private pending: Item[] = [];
  private weight = 0;
  private sending: Promise<void> | undefined;
  /** Set while batches wait for more. */
  private gathering: Deferred<void> | undefined;
  private isEnding = false;

  constructor(
    readonly output: DeclaredOutput,
    private readonly open: (output: DeclaredOutput, meta?: Meta) => Sink,
    private readonly context: { readonly scope: Scope; readonly slicer: { readonly clock: Clock } },
  ) {}

  get used(): boolean {
    return this.sink !== undefined;
  }

  begin(first?: Item): Sink {
    const { output } = this;
    return (this.sink ??= this.open(
      output,
      first && !output.sequence ? valueMeta(first) : undefined,
    ));
  }

  add(value: TextOrItem): void {
    const item = itemOf(value);
    this.pending.push(item);
    this.weight += item.load;
    this.sending ??= this.send(this.begin(item));
  }

  addMany(items: ItemBatch): void {
    this.closeBatch();
    this.batches.push(items);
    this.weight += items.weight;
    this.sending ??= this.send(this.begin());
  }

  room(): Promise<void> | undefined {
    if (this.weight < BATCH_WEIGHT) return undefined;
    this.gathering?.resolve();
    return this.sending;
  }

  async finish(): Promise<void> {
    if (!this.used && this.output.optional) return;
    if (!this.used) requireMayBeEmpty(this.output);
    await this.flushed();
    this.context.scope.throwIfCancelled();
    this.begin().end();
  }

  /** Resolves once all that was emitted has been sent. Call it when the function has ended. */
  flushed(): Promise<void> | undefined {
    this.isEnding = true;
    this.gathering?.resolve();
    return this.sending;
  }

  private async send(sink: Sink): Promise<void> {
    await Promise.resolve();
    while (this.batches.length + this.pending.length > 0) {
      const mayGather = !sink.isLocal && this.batches.length > 0;
      if (mayGather && this.weight < BATCH_WEIGHT && !this.isEnding) await this.gather();
      this.closeBatch();
      const { batches } = this;
      [this.batches, this.weight] = [[], 0];
      try {
        const mayJoin = mayGather && batches.every(({ inMemory }) => inMemory);
        for (const items of mayJoin ? [ItemBatch.concat(batches)] : batches)
          await sink.write(items);
      } catch (thrown) {
        this.context.scope.fail(thrown);
      }
      for (const items of batches) items.release();
    }
    this.sending = undefined;
  }

  /** A frame costs as much as many items, and none leaves before the end of this turn anyway. */
  private gather(): Promise<void> {
    const gathering = (this.gathering = deferred());
    this.context.slicer.clock.soon(() => gathering.resolve());
    return gathering.promise;
  }

  private closeBatch(): void {
    const items = this.pending;
    if (items.length === 0) return;
    this.batches.push(ItemBatch.of(this.output.sequence ? items : asOnePiece(items, this.sink!)));
    this.pending = [];
  }
}

/** Joins small pieces, since each would cost a frame, and `join` emits one for every line. */
function asOnePiece(pieces: readonly Item[], { isLocal }: Sink): readonly Item[] {
  const meanSize = pieces.reduce((sum, { roughSize }) => sum + roughSize, 0) / pieces.length;
  if (pieces.length === 1 || (isLocal && meanSize >= LONG_PIECE)) return pieces;
  const contents: (string | Buffer)[] = [];
  for (const { content, meta } of pieces) {
    if (content instanceof Stored || meta !== undefined) return pieces;
    contents.push(content);
  }
  const isBulk = contents.every(
    (each) => typeof each !== 'string' && each.length >= WORTH_SENDING_ALONE,
  );
  if (isBulk) return pieces;
  return [
    new Item(
      meanSize < LONG_PIECE ? joinContents(contents).bytes : Buffer.concat(contents.map(toBuffer)),
    ),
  ];
}

/** Empty text and empty bytes are valid values, but empty JSON is not. */
export function requireMayBeEmpty({ name, form, sequence }: DeclaredOutput): void {
  if (form !== 'json' || sequence) return;
  const hint = 'pass its value to `emit`, or declare it `optional`';
  throw defect(`the function gave nothing for its output \`${name}\``, hint);
}
