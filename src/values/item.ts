import { LARGE_VALUE, Stored } from './disk.js';
import { encodeUtf8 } from './utf8.js';

/** What an item in memory costs beside its content, roughly. */
export const ITEM_OVERHEAD = 96;

/** Bytes. A string stands for its UTF-8, which saves a conversion per line of text. */
export type Content = string | Buffer | Stored;

export type Meta = Readonly<Record<string, unknown>>;

/**
 * An item's position in the sequence where it began, kept through maps so that gaps show.
 * Out of nested maps it is one index per level.
 */
export type Place = number | readonly number[];

/** The input file that a value came from. */
export interface Source {
  /** As the user gave it. */
  readonly path: string;
  /** Where its results go below the output folder, up to the end of their stem. */
  readonly stem: string;
  /** Its path below the folder that the user typed. The default is `path`. */
  readonly name?: string | undefined;
  /** Under `--tag`: the line that the value came from, where a path would not tell items apart. */
  readonly line?: string | undefined;
}

/**
 * One whole value, one item of a sequence, or one piece of a value that is still arriving.
 * Whoever is handed an item must `release` it or hand it on, because it may hold a spool.
 */
export class Item {
  /**
   * The content's length, or -1 if it is on disk. It is kept because V8 is slow to read it from
   * strings of many kinds.
   */
  private readonly length: number;

  constructor(
    readonly content: Content,
    readonly place: Place = 0,
    readonly source?: Source,
    readonly meta?: Meta,
  ) {
    if (typeof content === 'string') this.length = content.length;
    else this.length = content instanceof Stored ? -1 : content.length;
  }

  get inMemory(): boolean {
    return this.length >= 0;
  }

  /** What it costs to keep in memory, roughly. */
  get weight(): number {
    return ITEM_OVERHEAD + (this.inMemory ? this.length : 256);
  }

  /** Its length for statistics: exact for bytes and ASCII, and 0 for a file not yet opened. */
  get roughSize(): number {
    return this.inMemory ? this.length : ((this.content as Stored).size ?? 0);
  }

  /** The bytes that sending it takes, roughly, wherever they lie now. */
  get load(): number {
    if (this.inMemory) return this.weight;
    const { size, smallSize } = this.content as Stored;
    if (smallSize !== undefined) return this.weight + smallSize;
    return Math.min(size ?? LARGE_VALUE / 4, LARGE_VALUE);
  }

  /** Its bytes, a bounded piece at a time. */
  pieces(): Iterable<Buffer> {
    return this.content instanceof Stored ? this.content.open().pieces : [toBuffer(this.content)];
  }

  /** All of its bytes in memory. */
  bytes(): Buffer {
    if (!(this.content instanceof Stored)) return toBuffer(this.content);
    const { file, offset, size } = this.content;
    return size === undefined ? Buffer.concat([...this.pieces()]) : file.read(offset, size);
  }

  retain(): this {
    if (!this.inMemory) (this.content as Stored).file.retain();
    return this;
  }

  release(): void {
    if (!this.inMemory) (this.content as Stored).file.release();
  }
}

/** An item, or only its text if there is no more to it. Most calls of a map then need no `Item`. */
export type TextOrItem = string | Item;

export function itemOf(value: TextOrItem): Item {
  return typeof value === 'string' ? new Item(value) : value;
}

export function toBuffer(content: string | Buffer): Buffer {
  return typeof content === 'string' ? encodeUtf8(content) : content;
}

export function releaseAll(items: readonly Item[]): void {
  for (const item of items) item.release();
}

export function weightOf(items: readonly Item[]): number {
  let total = 0;
  for (const item of items) total += item.weight;
  return total;
}

export function comparePlaces(a: Place, b: Place): number {
  if (typeof a === 'number' && typeof b === 'number') return a - b;
  const [left, right] = [[a].flat(), [b].flat()];
  const differs = left.findIndex((index, level) => index !== right[level]);
  return differs < 0 ? 0 : (left[differs] ?? 0) - (right[differs] ?? 0);
}
