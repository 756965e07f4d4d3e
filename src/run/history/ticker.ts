import { type FSWatcher, utimesSync, watch } from 'node:fs';
import { join } from 'node:path';

import { FACTS_FILE, HEARTBEAT_MS } from './format.js';

const TICK_MS = 500;
/** Rates go on changing for this long after a run's last event. */
export const QUIET_MS = 30_000;

/**
 * A run's timers: its heartbeat, and a tick twice a second. An idle run ticks only when its folder
 * changes, and after each heartbeat, since no watcher is told of a file from another host.
 */
export class Ticker {
  private readonly heartbeat = setInterval(() => this.beat(), HEARTBEAT_MS).unref();
  private ticking: NodeJS.Timeout | undefined;
  private watcher: FSWatcher | undefined;
  private ticksLeft = 0;

  constructor(
    private readonly folder: string,
    private readonly onTick: () => void,
  ) {
    this.noteActivity();
  }

  noteActivity(): void {
    this.ticksLeft = QUIET_MS / TICK_MS;
    this.resume();
  }

  close(): void {
    clearInterval(this.heartbeat);
    clearTimeout(this.ticking);
    this.watcher?.close();
  }

  private beat(): void {
    this.resume();
    try {
      utimesSync(join(this.folder, FACTS_FILE), new Date(), new Date());
    } catch {
      // The history may have been deleted, which does not concern the run.
    }
  }

  private resume(): void {
    this.ticking ??= setTimeout(() => this.tick(), TICK_MS).unref();
  }

  private tick(): void {
    this.ticking = undefined;
    const isIdle = --this.ticksLeft <= 0;
    if (!isIdle || !this.watcher) {
      // A busy run's own writes would call a watcher. A new one needs one more tick, for what it missed.
      this.watcher?.close();
      this.watcher = isIdle ? this.watchFolder() : undefined;
      this.resume();
    }
    this.onTick();
  }

  /** Undefined if the system has no watcher to spare. The ticks then go on. */
  private watchFolder(): FSWatcher | undefined {
    const resume = (): void => this.resume();
    try {
      return watch(this.folder, { persistent: false }, resume).on('error', resume);
    } catch {
      return undefined;
    }
  }
}
