import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';

import { statIfExists } from '../io/paths.js';
import { Reaper } from '../process/reaper.js';
import { type CartridgeProvider, UNSEEN } from './provider.js';

/** How long after a load began callers still wait for it. A Python module may take minutes. */
const PATIENCE_MS = 3000;
/** A failed load does not say which files it read, and a package may have been installed since. */
const FAILURE_MS = 5000;

export type StartProgram = (reaper: Reaper, signal?: AbortSignal) => Promise<CartridgeProvider>;

interface Entry {
  readonly interpreter: string;
  readonly stamps: Map<string, string>;
  readonly stop: AbortController;
  readonly loaded: Promise<CartridgeProvider>;
  readonly overdue: Promise<undefined>;
  isLoading: boolean;
  expires: number;
}

/**
 * The caps of modules and cartridges, for a process that plans again and again and runs nothing.
 * Each program is started once, ended at once, and started again when one of its files has changed.
 */
export class ManifestCache {
  private readonly entries = new Map<string, Entry>();

  get isLoading(): boolean {
    return [...this.entries.values()].some(({ isLoading }) => isLoading);
  }

  /** Undefined while the program is still loading. What is returned cannot be launched. */
  get(
    path: string,
    interpreter: string,
    start: StartProgram,
  ): Promise<CartridgeProvider | undefined> {
    const key = resolve(path);
    let entry = this.entries.get(key);
    if (entry?.interpreter !== interpreter || !isCurrent(entry)) {
      entry?.stop.abort();
      this.entries.set(key, (entry = load(key, interpreter, start)));
    }
    const { loaded, overdue, stop } = entry;
    // If a newer load has taken its place, it has not failed.
    return Promise.race([loaded, overdue]).catch((thrown) => {
      if (!stop.signal.aborted) throw thrown;
      return undefined;
    });
  }

  /** Ends the loads that are under way, and forgets the others. */
  async clear(): Promise<void> {
    const entries = [...this.entries.values()];
    this.entries.clear();
    for (const { stop } of entries) stop.abort();
    await Promise.allSettled(entries.map(({ loaded }) => loaded));
  }
}

function load(path: string, interpreter: string, start: StartProgram): Entry {
  const [stop, reaper, began] = [new AbortController(), new Reaper(), Date.now()];
  const stamps = new Map([[path, stampOf(path)]]);
  async function read(): Promise<CartridgeProvider> {
    try {
      const provider = await start(reaper, stop.signal);
      await provider.close?.();
      for (const file of provider.filesUsed ?? []) {
        // One that was saved during the load may have been read before that.
        const { mtimeMs = 0 } = statIfExists(file) ?? {};
        if (!stamps.has(file))
          stamps.set(file, mtimeMs > began && mtimeMs <= Date.now() ? '' : stampOf(file));
      }
      return { ...UNSEEN, manifest: provider.manifest, origin: provider.origin };
    } finally {
      reaper.close();
      await reaper.ended();
    }
  }
  const overdue = setTimeout(PATIENCE_MS, undefined, { ref: false });
  const entry = {
    interpreter,
    stamps,
    stop,
    loaded: read(),
    overdue,
    isLoading: true,
    expires: Infinity,
  };
  const settle = (keptMs: number): unknown =>
    Object.assign(entry, { isLoading: false, expires: performance.now() + keptMs });
  entry.loaded.then(
    () => settle(Infinity),
    () => settle(FAILURE_MS),
  );
  return entry;
}

function isCurrent({ stamps, expires }: Entry): boolean {
  return performance.now() < expires && [...stamps].every(([file, was]) => stampOf(file) === was);
}

function stampOf(path: string): string {
  const stats = statIfExists(path);
  return [stats?.ino, stats?.size, stats?.mtimeMs, stats?.ctimeMs].join();
}
