import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { historyFolder } from '../../io/home.js';
import { addFacts } from './facts.js';
import type { RunFacts, Series, Snapshot } from './format.js';
import { prune, SMALL_RUN_BYTES } from './prune.js';
import { RotatingLog } from './rotating-log.js';

const PRUNE_BYTES = 1 << 22;

/**
 * Writes the files of one run, and prunes the history as they grow. It never throws: after an error
 * it writes nothing more but the verdict.
 */
export class RunWriter {
  private files: ({ folder: string } & Record<Series, RotatingLog>) | undefined;
  private flushing: NodeJS.Immediate | undefined;
  private lastProgress = '';
  private bytes = 0;
  private pruneAt = SMALL_RUN_BYTES;

  constructor(private readonly id: string) {
    this.attempt(() => {
      const folder = join(historyFolder(), id);
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      this.files = {
        folder,
        events: new RotatingLog(folder, 'events', 2),
        failures: new RotatingLog(folder, 'failures', 4),
        results: new RotatingLog(folder, 'results', 3),
      };
    });
  }

  /** The run's folder. Undefined after an error, and after `close`. */
  get folder(): string | undefined {
    return this.files?.folder;
  }

  /** Runs `work`. If it throws, that counts as an error in writing. */
  attempt(work: () => void): void {
    try {
      work();
    } catch {
      this.files = undefined;
    }
  }

  addFacts(facts: Partial<RunFacts>): void {
    if (this.files) this.attempt(() => (this.bytes += addFacts(this.id, facts)));
  }

  /** Events and failures are written in the next turn of the event loop, and results by `flushResults`. */
  addLine(series: Series, line: string): void {
    this.files?.[series].add(line);
    if (series !== 'results') this.flushing ??= setImmediate(() => this.flush());
  }

  flushResults(): void {
    this.attempt(() => (this.bytes += this.files?.results.flush() ?? 0));
  }

  writePlan(text: string): void {
    this.bytes += text.length;
    this.replace('plan', text);
  }

  writeProgress(text: string): void {
    if (text !== this.lastProgress) this.replace('progress', (this.lastProgress = text));
  }

  /** Writes the lines that are still in memory, once no more will come. */
  flushLast(): void {
    this.bytes += this.lastProgress.length;
    this.flush();
  }

  /** The verdict is tried even after an error, so that the run does not read as lost. */
  close(verdict: Pick<RunFacts, 'seconds' | 'outcome' | 'exit'>): void {
    const is_incomplete = this.files === undefined || undefined;
    this.attempt(() => addFacts(this.id, { ...verdict, is_incomplete }));
    this.attempt(() => prune(this.bytes > SMALL_RUN_BYTES));
    this.files = undefined;
  }

  private replace(name: Snapshot, text: string): void {
    if (this.files === undefined) return;
    const path = join(this.files.folder, `${name}.json`);
    this.attempt(() => {
      writeFileSync(`${path}.new`, `${text}\n`, { mode: 0o600 });
      renameSync(`${path}.new`, path);
    });
  }

  private flush(): void {
    clearImmediate(this.flushing);
    this.flushing = undefined;
    this.attempt(() => {
      this.bytes += (this.files?.events.flush() ?? 0) + (this.files?.failures.flush() ?? 0);
      if (this.bytes <= this.pruneAt) return;
      this.pruneAt = this.bytes + PRUNE_BYTES;
      prune(true);
    });
  }
}
