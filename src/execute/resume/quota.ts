import * as fs from 'node:fs';
import { dirname, join } from 'node:path';

const BLOCK_BYTES = 4096;
/** Eviction goes below the limit, so that it is not needed again at once. */
const KEPT_SHARE = 0.9;

const MAX_UNRECORDED_BYTES = 1 << 24;
const MAX_LOG_FILE_BYTES = 1 << 24;
const MAX_LEDGER_LINES = 1000;
/** Entries that were used within one tick count as equally old. */
const TICK_MS = 10;

const onDisk = (size: number): number => Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;

/**
 * Keeps a store within its limit, least recently used first out. Runs append what they have
 * written to a ledger, so the entries are counted only when that says that there are too many.
 */
export class Quota {
  private unrecorded = 0;

  constructor(
    /** Each holds folders of files. */
    private readonly folders: readonly string[],
    private readonly ledger: string,
    private readonly limit: number,
  ) {}

  /** Results are evicted a file at a time, so none may be a large part of the store. */
  get largestLogFile(): number {
    return Math.min(this.limit / 20, MAX_LOG_FILE_BYTES);
  }

  add(size: number): void {
    this.unrecorded += onDisk(size);
    if (this.unrecorded > Math.min(this.limit / 100, MAX_UNRECORDED_BYTES)) this.settle();
  }

  settle(): void {
    if (!fs.existsSync(dirname(this.ledger))) return;
    const isKnown = fs.existsSync(this.ledger);
    if (this.unrecorded > 0) fs.appendFileSync(this.ledger, `${this.unrecorded}\n`);
    this.unrecorded = 0;
    const text = isKnown ? fs.readFileSync(this.ledger, 'latin1') : '';
    const lines = text.split('\n').slice(0, -1);
    const total = lines.reduce((sum, line) => sum + Number(line), 0);
    const isSound = /^(\d+\n)+$/.test(text);
    if (!isSound || total > this.limit) this.record(this.evict());
    else if (lines.length > MAX_LEDGER_LINES) this.record(total);
  }

  private record(total: number): void {
    fs.writeFileSync(this.ledger, `${total}\n`);
  }

  /** Returns the size of what is left. */
  private evict(): number {
    let total = 0;
    // Bytes by age, rather than a list of paths, so that millions of entries fit.
    const held = new Map<number, number>();
    for (const { size, used } of this.scan()) {
      total += size;
      held.set(used, (held.get(used) ?? 0) + size);
    }
    if (total <= this.limit) return total;
    const toFree = oldestShare(held, total - this.limit * KEPT_SHARE);
    for (const { path, size, used } of this.scan()) {
      const due = toFree.get(used) ?? 0;
      if (due <= 0) continue;
      fs.rmSync(path, { force: true });
      toFree.set(used, due - size);
      total -= size;
    }
    return total;
  }

  private *scan(): Generator<{ path: string; size: number; used: number }> {
    for (const shard of this.folders.flatMap(listFolder)) {
      for (const path of listFolder(shard)) {
        const stats = fs.statSync(path, { throwIfNoEntry: false });
        if (stats)
          yield { path, size: onDisk(stats.size), used: Math.floor(stats.mtimeMs / TICK_MS) };
      }
    }
  }
}

/** Of the bytes held for each time of last use, the oldest that add up to `excess`. */
function oldestShare(held: ReadonlyMap<number, number>, excess: number): Map<number, number> {
  const share = new Map<number, number>();
  let missing = excess;
  for (const [used, size] of [...held].sort(([a], [b]) => a - b)) {
    if (missing <= 0) break;
    share.set(used, Math.min(size, missing));
    missing -= size;
  }
  return share;
}

/** Marks a file as recently used. */
export function touch(path: string): void {
  try {
    fs.utimesSync(path, new Date(), new Date());
  } catch {
    // Another run has just evicted it.
  }
}

export function listFolder(folder: string): string[] {
  try {
    return fs.readdirSync(folder).map((name) => join(folder, name));
  } catch {
    // It has been cleared meanwhile.
    return [];
  }
}
