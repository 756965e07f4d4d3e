import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { partName, type Series } from './format.js';

const PART_BYTES = 1 << 22;

/** Lines in numbered files, of which only the last few are kept. */
export class RotatingLog {
  private pending: string[] = [];
  private part = 0;
  private partBytes = 0;

  constructor(
    private readonly folder: string,
    private readonly series: Series,
    private readonly partsKept: number,
  ) {}

  add(line: string): void {
    this.pending.push(line);
  }

  /** Returns how many bytes it wrote. */
  flush(): number {
    let written = 0;
    for (let from = 0, to = 0; from < this.pending.length; from = to) {
      if (this.partBytes >= PART_BYTES) this.rotate();
      const before = this.partBytes;
      while (to < this.pending.length && this.partBytes < PART_BYTES)
        this.partBytes += Buffer.byteLength(this.pending[to++]!);
      appendFileSync(this.pathOf(this.part), this.pending.slice(from, to).join(''), {
        mode: 0o600,
      });
      written += this.partBytes - before;
    }
    this.pending = [];
    return written;
  }

  private rotate(): void {
    this.partBytes = 0;
    rmSync(this.pathOf(++this.part - this.partsKept), { force: true });
  }

  private pathOf(part: number): string {
    return join(this.folder, partName(this.series, part));
  }
}
