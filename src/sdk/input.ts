import type { Scope } from '../async/scope.js';
import { times } from '../values/arrays.js';
import { materialize } from '../values/builders.js';
import { Stored } from '../values/disk.js';
import { drain, type ItemStream } from '../values/item-stream.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item, itemOf, type Source, type TextOrItem } from '../values/item.js';
import { sourceRestorer } from '../values/source-marks.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import { DECODED_AT_ONCE, Utf8Decoder } from '../values/utf8.js';
import { batchesIn, type WholeValue } from '../values/value.js';
import { protocolError } from '../wire/frame.js';
import type { DeclaredArg } from './declare-arg.js';
import type { DeclaredInput } from './declare.js';
import { type Decode, isTextual, notUtf8 } from './forms.js';

interface ValueOwner {
  readonly scope: Scope;
  readonly folder: SpoolFolder;
}

/** One value, or an array for a sequence. What it keeps on disk lasts as long as `scope`. */
export async function readValue(
  stream: ItemStream,
  decode: (item: Item) => unknown,
  { scope, folder }: ValueOwner,
): Promise<unknown> {
  const keep = (item: Item): unknown => {
    if (item.content instanceof Stored) scope.onCancel(() => item.release());
    return decode(item);
  };
  if (!stream.isSequence) return keep((await materialize(stream, folder)) as Item);
  const values: unknown[] = [];
  await drain(stream, (items) => {
    for (const item of items) values.push(keep(item.retain()));
  });
  return values;
}

export async function decodeArgument(
  arg: DeclaredArg,
  stream: ItemStream,
  owner: ValueOwner,
): Promise<unknown> {
  if (stream.unbounded) throw protocolError(`the argument \`${arg.name}\` is unbounded`);
  if (stream.isSequence && !arg.sequence) throw protocolError(`\`${arg.name}\` takes one value`);
  if (arg.spooled) {
    const whole = await materialize(stream, owner.folder);
    owner.scope.onCancel(() => whole.release());
    return new SpooledArgument(whole, arg);
  }
  const value = await readValue(stream, (item) => arg.decode(item), owner);
  return arg.sequence && !stream.isSequence ? [value] : value;
}

/** A class, so that it is not taken for data and copied for each call. */
export class SpooledArgument implements Iterable<unknown> {
  constructor(
    private readonly value: WholeValue,
    private readonly arg: DeclaredArg,
  ) {}

  *[Symbol.iterator](): Generator<unknown> {
    const restore = sourceRestorer();
    for (const batch of batchesIn(this.value)) {
      try {
        for (const item of restore(batch).items) yield this.arg.decode(item);
      } finally {
        batch.release();
      }
    }
  }
}

/** Decodes a streaming input as it comes. A character may straddle two pieces of one text. */
export class StreamDecoder {
  readonly decode: Decode;
  private readonly text = new Utf8Decoder();

  constructor(private readonly input: DeclaredInput) {
    this.decode = this.takesPiecesOfText ? (piece) => this.piece(itemOf(piece)) : input.decode;
  }

  /** What to give to `decode`. */
  partsOf(batch: ItemBatch): readonly TextOrItem[] {
    if (this.takesPiecesOfText) return batch.items.flatMap(inShortPieces);
    return isTextual(this.input.form) ? batch.contents() : batch.items;
  }

  end(): void {
    if (!this.text.isComplete) throw notUtf8();
  }

  private get takesPiecesOfText(): boolean {
    return this.input.form === 'text' && !this.input.sequence;
  }

  private piece(piece: Item): string {
    if (this.text.isComplete && typeof piece.content === 'string') return piece.content;
    const text = this.text.push(piece.bytes());
    if (text === undefined) throw notUtf8();
    return text;
  }
}

function inShortPieces(piece: Item): Item[] {
  const { content } = piece;
  if (!Buffer.isBuffer(content) || content.length <= DECODED_AT_ONCE) return [piece];
  const count = Math.ceil(content.length / DECODED_AT_ONCE);
  const size = Math.ceil(content.length / count);
  return times(count, (at) => new Item(content.subarray(at * size, (at + 1) * size)));
}

/**
 * The items of each batch share a source. One value that lies on disk is handed over a piece at a
 * time, as it would have arrived.
 */
export async function* batchesOf(stream: ItemStream): AsyncGenerator<ItemBatch> {
  for (let batch; (batch = await stream.read());) {
    try {
      if (stream.isSequence || batch.inMemory) yield* batch.bySource();
      else
        for (const item of batch)
          for (const piece of item.pieces()) yield ItemBatch.of([new Item(piece)]);
    } finally {
      batch.release();
    }
  }
}

export async function* iterate(
  stream: ItemStream,
  input: DeclaredInput,
  call: { itemSource: Source | undefined },
): AsyncGenerator<unknown> {
  const decoder = new StreamDecoder(input);
  for await (const items of batchesOf(stream)) {
    call.itemSource = items.length > 0 ? items.sourceAt(0) : undefined;
    for (const part of decoder.partsOf(items)) yield decoder.decode(part);
  }
  call.itemSource = undefined;
  decoder.end();
}
