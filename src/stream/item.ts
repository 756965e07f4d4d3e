import { LARGE_VALUE, Stored } from './disk.js';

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
}

/**
 * One whole value, one item of a sequence, or one piece of a value that is still arriving.
 * Whoever is handed an item must `release` it or hand it on, because it may hold a spool.
 */
export class Item {
  constructor(
    readonly content: Content,
    readonly place: Place = 0,
    readonly source?: Source,
    readonly meta?: Meta,
  ) {}

  get inMemory(): boolean {
    return !(this.content instanceof Stored);
  }

  /** What it costs to keep in memory, roughly. */
  get weight(): number {
    return ITEM_OVERHEAD + (this.content instanceof Stored ? 256 : this.content.length);
  }

  /** Its length for statistics: exact for bytes and ASCII, and 0 for a file not yet opened. */
  get roughSize(): number {
    return this.content instanceof Stored ? (this.content.size ?? 0) : this.content.length;
  }

  /** What it costs to have under way. */
  get load(): number {
    if (!(this.content instanceof Stored)) return this.weight;
    return Math.min(this.content.size ?? LARGE_VALUE / 4, LARGE_VALUE);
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
    if (this.content instanceof Stored) this.content.file.retain();
    return this;
  }

  release(): void {
    if (this.content instanceof Stored) this.content.file.release();
  }
}

export function toBuffer(content: string | Buffer): Buffer {
  return typeof content === 'string' ? Buffer.from(content) : content;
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
