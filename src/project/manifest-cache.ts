import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';

import { toFailure } from '../events/failure.js';
import { statIfExists } from '../io/paths.js';
import { Reaper } from '../process/reaper.js';
import { type CartridgeProvider, UNSEEN } from './provider.js';

/** How long after a load began callers still wait for it. A Python module may take minutes. */
const PATIENCE_MS = 2000;
/** A failed load does not say which files it read, so it is tried again, ever less often. */
const FIRST_RETRY_MS = 4000;

export type StartProgram = (reaper: Reaper, signal?: AbortSignal) => Promise<CartridgeProvider>;

/**
 * The caps of modules and cartridges, for a process that plans again and again and runs nothing.
 * Each program is started once, ended at once, and started again when one of its files has changed.
 */
export class ManifestCache {
  private readonly loads = new Map<string, Load>();

  /** Undefined while the program is still loading. What is returned cannot be launched. */
  get(
    path: string,
    interpreter: string,
    start: StartProgram,
  ): Promise<CartridgeProvider | undefined> {
    const key = resolve(path);
    let load = this.loads.get(key);
    const isSame = load?.interpreter === interpreter && !load.hasChangedFiles();
    if (!load || !isSame || performance.now() > load.retryAt) {
      load?.stop.abort();
      load = new Load(key, interpreter, start, isSame ? 2 * load!.retryMs : FIRST_RETRY_MS);
      this.loads.set(key, load);
    }
    return Promise.race([load.provider, load.overdue]);
  }

  /** For when the user may have installed what was missing. */
  forgetFailures(): void {
    for (const [key, { retryAt }] of this.loads) if (retryAt < Infinity) this.loads.delete(key);
  }

  /** Ends the loads that are under way, and forgets the others. */
  async clear(): Promise<void> {
    const loads = [...this.loads.values()];
    this.loads.clear();
    for (const { stop } of loads) stop.abort();
    await Promise.allSettled(loads.map(({ provider }) => provider));
  }
}

class Load {
  readonly stop = new AbortController();
  readonly overdue = setTimeout(PATIENCE_MS, undefined, { ref: false });
  /** Undefined if it was stopped. */
  readonly provider: Promise<CartridgeProvider | undefined>;
  retryAt = Infinity;
  private readonly stamps = new Map<string, string>();

  constructor(
    path: string,
    readonly interpreter: string,
    start: StartProgram,
    readonly retryMs: number,
  ) {
    this.watch(path);
    this.provider = this.read(start);
  }

  hasChangedFiles(): boolean {
    return [...this.stamps].some(([file, stamp]) => stampOf(file) !== stamp);
  }

  private async read(start: StartProgram): Promise<CartridgeProvider | undefined> {
    const [reaper, began] = [new Reaper(), Date.now()];
    try {
      const provider = await start(reaper, this.stop.signal);
      await provider.close?.();
      const { manifest, origin, filesUsed: { loaded = [], read = [] } = {} } = provider;
      for (const file of [...loaded, ...read]) this.watch(file);
      for (const file of loaded) {
        // It may have been imported before it was saved.
        const { mtimeMs = 0 } = statIfExists(file) ?? {};
        if (mtimeMs > began + 1 && mtimeMs <= Date.now()) this.stamps.set(file, '');
      }
      return { ...UNSEEN, manifest, origin };
    } catch (thrown) {
      if (this.stop.signal.aborted) return undefined;
      const { at } = toFailure(thrown);
      if (at) this.watch(resolve(at.source.name));
      this.retryAt = performance.now() + this.retryMs;
      throw thrown;
    } finally {
      reaper.close();
      await reaper.ended();
    }
  }

  private watch(file: string): void {
    if (!this.stamps.has(file)) this.stamps.set(file, stampOf(file));
  }
}

function stampOf(path: string): string {
  const stats = statIfExists(path);
  return [stats?.ino, stats?.size, stats?.mtimeMs, stats?.ctimeMs].join();
}
