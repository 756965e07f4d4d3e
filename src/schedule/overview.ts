import { readRun, type RecordedRun } from '../run/history/reader.js';
import type { Schedule } from './schedule.js';
import type { State } from './state.js';

/** Where a schedule stands. Its times are as `Timing.shown` gives them. */
export interface Standing {
  /** The turn that is under way, or else the last that had a run. */
  readonly last?: {
    readonly turn: string;
    readonly outcome: RecordedRun['outcome'];
    readonly run: string;
    readonly isRetrying: boolean;
  };
  /** A later turn that was skipped or missed. */
  readonly passed?: { readonly turn: string; readonly outcome: 'skipped' | 'missed' };
  readonly queued: number;
}

export function standingOf({ name, timing }: Schedule, state: State): Standing {
  const own = state.schedules.find((each) => each.name === name);
  if (own === undefined) return { queued: 0 };
  const { turns, ended, passed } = own;
  const current = turns.find(({ run }) => run) ?? turns.find(({ failed }) => failed);
  const last = current?.run
    ? // The run may have ended since a scheduler last looked.
      {
        at: current.at,
        run: current.run.id,
        outcome: readRun(current.run.id)?.outcome ?? ('running' as const),
      }
    : (current?.failed ?? ended[0]);
  const isRetrying = current !== undefined && !current.run;
  return {
    last: last && { turn: timing.shown(last.at), outcome: last.outcome, run: last.run, isRetrying },
    passed:
      passed && passed.at > (last?.at ?? 0)
        ? { turn: timing.shown(passed.at), outcome: passed.outcome }
        : undefined,
    queued: turns.filter(({ attempts }) => attempts === 0).length,
  };
}
