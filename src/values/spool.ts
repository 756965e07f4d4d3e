import type * as V8 from 'node:v8';

import { DiskFile, LARGE_VALUE, Stored } from './disk.js';
import { ItemBatch } from './item-batch.js';
import { Item, type Meta, type Place, type Source } from './item.js';
import { joinContents } from './join.js';
import { type PlaceRanges, placesIn, rangesOf } from './places.js';
import type { SpoolFolder } from './spool-folder.js';

const LF = 10;
const BLOCK_WEIGHT = 1 << 18;
/** A lighter batch is not worth a block of its own. */
const MIN_PACKED_WEIGHT = BLOCK_WEIGHT / 8;

/** Loaded on demand, since most runs spool no sequence. */
const v8 = (): typeof V8 => process.getBuiltinModule('node:v8');

type WholeFile = [path: string | Buffer, listedSize: number | undefined];

interface Extra {
  readonly meta: Meta | undefined;
  /** Bytes that are already on disk stay there: an index into `held`, or an input file. */
  readonly elsewhere: number | WholeFile | undefined;
}

interface SpoolBlock {
  readonly sizes: number[];
  readonly places: Place[];
  /** Each source, by the position from which on the items have it. */
  readonly sources: Map<number, Source | undefined>;
  readonly extras: Map<number, Extra>;
}

/** A packed batch, which is written and read with no `Item` made. */
interface PackedBlock {
  readonly bytes: number;
  readonly starts: Uint32Array;
  readonly ranges: PlaceRanges;
  readonly source: Source | undefined;
}

/**
 * A sequence on disk. The items' bytes lie end to end in `data`, so that the file can be adopted
 * as it is; their sizes and places go to a second file, a block at a time.
 */
export class Spool {
  length = 0;
  readonly weight = 1024;
  readonly data: DiskFile;
  /** False if some item's bytes are not in `data`. */
  selfContained = true;
  private readonly index: DiskFile;
  private indexSize = 0;
  private readonly held: Stored[] = [];
  private pending: Item[] = [];
  private pendingWeight = 0;

  constructor(private readonly folder: SpoolFolder) {
    this.data = folder.newFile();
    this.index = folder.newFile();
  }

  append(items: ItemBatch): void {
    this.length += items.length;
    const isUniform = !items.mayHaveSeveralSources;
    if (isUniform && items.weight >= MIN_PACKED_WEIGHT && items.size <= LARGE_VALUE)
      return this.appendPacked(items);
    for (const item of items) {
      this.pending.push(item);
      this.pendingWeight += item.weight;
      if (this.pendingWeight >= BLOCK_WEIGHT) this.flush();
    }
  }

  flush(): void {
    if (this.pending.length === 0) return;
    const extras = new Map<number, Extra>();
    const sources: SpoolBlock['sources'] = new Map();
    const contents = this.pending.map(({ content, source, meta }, at, items) => {
      if (at === 0 || source !== items[at - 1]!.source) sources.set(at, source);
      const elsewhere = content instanceof Stored ? this.hold(content) : undefined;
      if (meta || elsewhere !== undefined) extras.set(at, { meta, elsewhere });
      return content instanceof Stored ? '' : content;
    });
    const { bytes, sizes } = joinContents(contents);
    const block: SpoolBlock = {
      sizes,
      places: this.pending.map((item) => item.place),
      sources,
      extras,
    };
    [this.pending, this.pendingWeight] = [[], 0];
    this.write(bytes, block);
  }

  /** Every item appended so far. It may be read any number of times until it is released. */
  *batches(): Generator<ItemBatch, void> {
    this.flush();
    for (let at = 0, offset = 0; at < this.indexSize;) {
      const length = this.index.read(at, 4).readUInt32BE();
      const block = v8().deserialize(this.index.read(at + 4, length)) as SpoolBlock | PackedBlock;
      at += 4 + length;
      if ('ranges' in block) {
        const { bytes, starts, ranges, source } = block;
        const body = withLineEnds(this.data.read(offset, bytes), starts);
        yield ItemBatch.ofBytes({ body, starts }).placed(placesIn(ranges), source);
        offset += bytes;
        continue;
      }
      const size = block.sizes.reduce((sum, each) => sum + each, 0);
      yield ItemBatch.of(this.itemsOf(block, offset, size));
      offset += size;
    }
  }

  release(): void {
    for (const item of this.pending) item.release();
    for (const stored of this.held) stored.file.release();
    this.data.release();
    this.index.release();
  }

  private appendPacked(items: ItemBatch): void {
    this.flush();
    const { body, starts } = items.asBytes();
    const bytes = withoutLineEnds(body, starts);
    const ranges = rangesOf(items.length, (at) => items.placeAt(at));
    this.write(bytes, { bytes: bytes.length, starts, ranges, source: items.sourceAt(0) });
  }

  private write(bytes: Buffer, block: SpoolBlock | PackedBlock): void {
    const record = v8().serialize(block);
    const header = Buffer.alloc(4);
    header.writeUInt32BE(record.length);
    this.folder.append(this.data, bytes);
    this.folder.append(this.index, Buffer.concat([header, record]));
    this.indexSize += header.length + record.length;
  }

  private hold(stored: Stored): number | WholeFile {
    this.selfContained = false;
    return stored.size === undefined
      ? [stored.file.path, stored.listedSize]
      : this.held.push(stored) - 1;
  }

  private itemsOf(
    { sizes, places, sources, extras }: SpoolBlock,
    offset: number,
    total: number,
  ): Item[] {
    const bytes = total <= LARGE_VALUE ? this.data.read(offset, total) : undefined;
    let end = 0;
    let source: Source | undefined;
    return sizes.map((size, at) => {
      const start = end;
      end += size;
      if (sources.has(at)) source = sources.get(at);
      const extra = extras.get(at);
      const content =
        this.fetch(extra?.elsewhere) ??
        bytes?.subarray(start, end) ??
        new Stored(this.data, offset + start, size);
      return new Item(content, places[at], source, extra?.meta).retain();
    });
  }

  private fetch(elsewhere: Extra['elsewhere']): Stored | undefined {
    if (elsewhere === undefined) return undefined;
    return typeof elsewhere === 'number' ? this.held[elsewhere] : Stored.at(...elsewhere);
  }
}

/** The items of a packed body, end to end. Each moves down by one byte for every item before it. */
function withoutLineEnds(body: Buffer, starts: Uint32Array): Buffer {
  const [bytes, count, first] = [Buffer.from(body), starts.length - 1, starts[0]!];
  for (let at = 1; at < count; at++)
    bytes.copyWithin(starts[at]! - first - at, starts[at]! - first, starts[at + 1]! - first - 1);
  return bytes.subarray(0, bytes.length - count);
}

function withLineEnds(bytes: Buffer, starts: Uint32Array): Buffer {
  const [count, first] = [starts.length - 1, starts[0]!];
  const body = Buffer.concat([bytes], bytes.length + count);
  for (let at = count - 1; at >= 0; at--) {
    const [start, end] = [starts[at]! - first, starts[at + 1]! - first - 1];
    body.copyWithin(start, start - at, end - at);
    body[end] = LF;
  }
  return body;
}
