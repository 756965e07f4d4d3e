import { hostname } from 'node:os';

import type { Clock } from '../async/clock.js';
import type { Outcome } from '../events/events.js';
import { cancelIfNotBegun, type DetachedRun, startDetached } from '../run/detached.js';
import { HEARTBEAT_MS } from '../run/history/format.js';
import { readRun } from '../run/history/reader.js';
import { isRunning } from '../values/spool-folder.js';

/** A run that is being started has no record, or no process, for a moment. */
const STARTING_MS = 5000;

export interface RunEnding {
  readonly outcome: Outcome | 'lost';
  readonly exit?: number | undefined;
  /** It has no record, and so may as well have completed. */
  readonly isUnknown?: boolean;
  /** It has done nothing, and never will. */
  readonly hasNotBegun?: boolean;
}

/** The runs of turns. A test puts others in their place. */
export interface Runs {
  /** Does nothing if a run with this id has been started, by any process. */
  start(run: DetachedRun): void;
  isGoing(id: string): boolean;
  /** Undefined while it is going, and until it is certain that it is lost. */
  endingOf(id: string): RunEnding | undefined;
  signal(id: string, signal: NodeJS.Signals): void;
}

/** Runs that are processes of their own, and are followed through the history. */
export class RecordedRuns implements Runs {
  private readonly lostSince = new Map<string, number>();

  constructor(private readonly clock: Clock) {}

  start(run: DetachedRun): void {
    try {
      startDetached(run);
    } catch (thrown) {
      if (!['EEXIST', 'ENOTEMPTY'].includes((thrown as NodeJS.ErrnoException).code ?? ''))
        throw thrown;
    }
  }

  signal(id: string, signal: NodeJS.Signals): void {
    const run = readRun(id);
    if (run?.outcome === 'running' && run.host === hostname()) process.kill(run.pid, signal);
  }

  isGoing(id: string): boolean {
    return readRun(id)?.outcome === 'running';
  }

  endingOf(id: string): RunEnding | undefined {
    const run = readRun(id);
    if (run && run.outcome !== 'lost') {
      this.lostSince.delete(id);
      return run.outcome === 'running' ? undefined : { outcome: run.outcome, exit: run.exit };
    }
    if (run && cancelIfNotBegun(run)) return { outcome: 'lost', hasNotBegun: true };
    // After a suspend or a jump of the clock, a run reads as lost until its next heartbeat.
    const mayBeAlive = run && (run.host !== hostname() || isRunning(run.pid));
    const since = this.lostSince.get(id) ?? this.clock.now();
    this.lostSince.set(id, since);
    if (this.clock.now() - since < (mayBeAlive ? 3 * HEARTBEAT_MS : STARTING_MS)) return undefined;
    this.lostSince.delete(id);
    return { outcome: 'lost', isUnknown: run === undefined };
  }
}
