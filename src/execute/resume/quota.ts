import * as fs from 'node:fs';
import { join } from 'node:path';

const BLOCK_BYTES = 4096;
/** Eviction goes below the limit, so that it is not needed again at once. */
const KEPT_SHARE = 0.9;

const onDisk = (size: number): number => Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;

/**
 * Keeps a store within its limit, least recently used first out. Runs append what they have
 * written to a ledger, so the entries are counted only when that says that there are too many.
 */
export class Quota {
  private unrecorded = 0;

  constructor(
    private readonly entries: string,
    private readonly ledger: string,
    private readonly limit: number,
  ) {}

  add(size: number): void {
    this.unrecorded += onDisk(size);
    if (this.unrecorded > Math.min(this.limit / 100, 1 << 24)) this.settle();
  }

  settle(): void {
    if (!fs.existsSync(this.entries)) return;
    const isKnown = fs.existsSync(this.ledger);
    if (this.unrecorded > 0) fs.appendFileSync(this.ledger, `${this.unrecorded}\n`);
    this.unrecorded = 0;
    const text = isKnown ? fs.readFileSync(this.ledger, 'latin1') : '';
    const lines = text.split('\n').slice(0, -1);
    const total = lines.reduce((sum, line) => sum + Number(line), 0);
    if (!/^(\d+\n)+$/.test(text) || total > this.limit) this.record(this.evict());
    else if (lines.length > 1000) this.record(total);
  }

  private record(total: number): void {
    fs.writeFileSync(this.ledger, `${total}\n`);
  }

  /** Answers with the size of what is left. */
  private evict(): number {
    let total = 0;
    // Ages in whole numbers, rather than a list of paths, so that millions of entries fit.
    const byTime = new Map<number, number>();
    for (const { size, used } of this.scan()) {
      total += size;
      byTime.set(used, (byTime.get(used) ?? 0) + size);
    }
    if (total <= this.limit) return total;
    const goal = this.limit * KEPT_SHARE;
    let [excess, cutoff, atCutoff] = [total - goal, 0, 0];
    for (const [used, size] of [...byTime].sort(([a], [b]) => a - b)) {
      [cutoff, atCutoff] = [used, excess];
      if ((excess -= size) <= 0) break;
    }
    for (const { path, size, used } of this.scan()) {
      if (used > cutoff || (used === cutoff && atCutoff <= 0)) continue;
      if (used === cutoff) atCutoff -= size;
      fs.rmSync(path, { force: true });
      total -= size;
    }
    return total;
  }

  private *scan(): Generator<{ path: string; size: number; used: number }> {
    for (const shard of list(this.entries)) {
      for (const path of list(shard)) {
        const stats = fs.statSync(path, { throwIfNoEntry: false });
        if (stats) yield { path, size: onDisk(stats.size), used: Math.floor(stats.mtimeMs / 10) };
      }
    }
  }
}

function list(folder: string): string[] {
  try {
    return fs.readdirSync(folder).map((name) => join(folder, name));
  } catch {
    // It has been cleared meanwhile.
    return [];
  }
}
