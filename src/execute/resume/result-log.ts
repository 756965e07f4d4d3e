import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, join } from 'node:path';

import { groupBy, times } from '../../values/arrays.js';
import { TimeSlicer } from '../../async/time-slicer.js';
import { Scope } from '../../async/scope.js';
import {
  type LogBlock,
  decodeBlock,
  HEADER_BYTES,
  isIntact,
  KEY_BYTES,
  MAX_BLOCK_ROWS,
  measureBlock,
} from './log-block.js';
import { KeyIndex } from './key-index.js';
import { listFolder, Quota, touch } from './quota.js';

/** The index of this many takes 200 MB. Older results are not looked at. */
const MAX_RESULTS = 12_000_000;
/** A run goes on to a new file after this long, so an older file has no writer any more. */
const WRITING_MS = 600_000;
/** So many small files of earlier runs are joined, or a job that runs every minute would slow down. */
const MAX_SMALL_FILES = 32;
const SMALL_BYTES = 1 << 20;

interface BlockPlace {
  readonly path: string;
  readonly offset: number;
  readonly bytes: number;
}

/**
 * The results of one step with one code and one set of arguments: a folder of files of blocks.
 * A run appends only to files of its own, so it needs no lock, and a kill can cut only a last block.
 * It reads what was there when it began.
 */
export class ResultLog {
  private readonly index = new KeyIndex();
  private readonly blocks: BlockPlace[] = [];
  private readonly used = new Set<string>();
  private own: { readonly path: string; readonly since: number; bytes: number } | undefined;

  /** `quota` is left out if nothing may be changed. */
  constructor(
    readonly folder: string,
    private readonly quota: Quota | undefined,
  ) {}

  async load(scope: Scope): Promise<this> {
    const slicer = new TimeSlicer();
    if (this.quota) this.joinSmallFiles();
    // The newest first, so that a result that was made again hides the one before.
    for (const path of listFolder(this.folder).sort().reverse()) {
      if (this.index.size >= MAX_RESULTS) break;
      for (const { keys, ...place } of blocksIn(path)) {
        for (let at = 0; at < keys.length; at += KEY_BYTES)
          this.index.add(keys, at, this.blocks.length);
        this.blocks.push(place);
        if (slicer.due) await scope.race(slicer.rest());
      }
    }
    return this;
  }

  /** The positions of the keys that it may have, with a number for `read`. */
  locate(keys: readonly (string | undefined)[]): Map<number, number[]> {
    if (this.index.size === 0) return new Map();
    const found = groupBy(
      times(keys.length, (at) => at),
      (at) => (keys[at] ? this.index.blockOf(keys[at]) : -1),
    );
    found.delete(-1);
    return found;
  }

  /** Nothing if it is damaged, or has been evicted since. */
  read(number: number): LogBlock | undefined {
    const place = this.blocks[number]!;
    const bytes = readIntact(place);
    if (this.quota && !this.used.has(place.path)) touch(place.path);
    this.used.add(place.path);
    return bytes && decodeBlock(bytes);
  }

  append(bytes: Buffer): void {
    const { own, quota } = this;
    const isOpen = own && Date.now() - own.since < WRITING_MS && own.bytes < quota!.largestLogFile;
    const file = isOpen
      ? own
      : { path: join(this.folder, `${Date.now()}-${randomUUID()}`), since: Date.now(), bytes: 0 };
    // After a write that failed, the file may end in half a block.
    this.own = undefined;
    // Made every time, since the store may be cleared while a run goes on.
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    fs.appendFileSync(file.path, bytes, { mode: 0o600 });
    file.bytes += bytes.length;
    this.own = file;
    quota!.add(bytes.length);
  }

  private joinSmallFiles(): void {
    const closed = listFolder(this.folder).filter(
      (path) => Date.now() - parseInt(basename(path)) > 2 * WRITING_MS,
    );
    if (closed.length < MAX_SMALL_FILES) return;
    // A newer result hides an older one, so only neighbours are joined, and they keep their order.
    const groups: string[][] = [[]];
    let bytes = 0;
    for (const path of closed.sort().reverse()) {
      const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
      if (size >= SMALL_BYTES || bytes >= Math.min(SMALL_BYTES, this.quota!.largestLogFile)) {
        groups.push([]);
        bytes = 0;
      }
      if (size >= SMALL_BYTES) continue;
      groups.at(-1)!.push(path);
      bytes += size;
    }
    for (const paths of groups.filter(({ length }) => length > 1)) this.join(paths);
  }

  /** `paths` has the newest first, whose time the joined file gets. */
  private join(paths: readonly string[]): void {
    const blocks = paths.flatMap((path) => [...blocksIn(path)]);
    const bytes = Buffer.concat(blocks.flatMap((place) => readIntact(place) ?? []));
    const name = `${parseInt(basename(paths[0]!))}-${randomUUID()}`;
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    fs.writeFileSync(join(this.folder, name), bytes, { mode: 0o600 });
    for (const path of paths) fs.rmSync(path, { force: true });
  }
}

/** As far as their headers make sense. */
function* blocksIn(path: string): Generator<BlockPlace & { keys: string }> {
  const file = openIfPresent(path);
  if (file === undefined) return;
  try {
    const { size } = fs.fstatSync(file);
    const head = Buffer.allocUnsafe(HEADER_BYTES + MAX_BLOCK_ROWS * KEY_BYTES);
    for (let offset = 0; fs.readSync(file, head, 0, head.length, offset) >= HEADER_BYTES;) {
      const { count = 0, bytes = Infinity } = measureBlock(head) ?? {};
      if (offset + bytes > size) return;
      yield {
        path,
        offset,
        bytes,
        keys: head.toString('latin1', HEADER_BYTES, HEADER_BYTES + count * KEY_BYTES),
      };
      offset += bytes;
    }
  } finally {
    fs.closeSync(file);
  }
}

function readIntact({ path, offset, bytes }: BlockPlace): Buffer | undefined {
  const file = openIfPresent(path);
  if (file === undefined) return undefined;
  try {
    const block = Buffer.allocUnsafe(bytes);
    return fs.readSync(file, block, 0, bytes, offset) === bytes && isIntact(block)
      ? block
      : undefined;
  } finally {
    fs.closeSync(file);
  }
}

/** Another run may evict a file at any moment. */
function openIfPresent(path: string): number | undefined {
  try {
    return fs.openSync(path, 'r');
  } catch (thrown) {
    if ((thrown as NodeJS.ErrnoException).code !== 'ENOENT') throw thrown;
  }
}
