import { readRun, type RecordedRun } from '../run/history/reader.js';
import type { Schedule } from './schedule.js';
import type { State } from './state.js';

/** Where a schedule stands. Its times are as `Timing.shown` gives them. */
interface Standing {
  /** The turn of the latest run. */
  readonly last?: {
    readonly turn: string;
    readonly outcome: RecordedRun['outcome'];
    readonly run: string;
    readonly isRetrying: boolean;
  };
  /** A later turn that was skipped or missed. */
  readonly passed?: { readonly turn: string; readonly outcome: 'skipped' | 'missed' };
  /** How many other turns wait to start, or for a retry. */
  readonly queued: number;
}

export function standingOf(
  { name, timing }: Pick<Schedule, 'name' | 'timing'>,
  state: State,
): Standing {
  const own = state.schedules.find((each) => each.name === name);
  if (own === undefined) return { queued: 0 };
  const { turns, ended, passed } = own;
  const going = turns.find(({ run }) => run);
  const retried = turns.flatMap(({ run, failed }) => (failed && !run ? failed : []));
  // The ids of runs sort by their start.
  const latest = [...retried, ...ended.slice(0, 1)].sort((a, b) => (a.run < b.run ? 1 : -1))[0];
  const last = going?.run
    ? {
        at: going.at,
        run: going.run.id,
        // The run may have ended since a scheduler last looked.
        outcome: readRun(going.run.id)?.outcome ?? ('running' as const),
      }
    : latest;
  const isRetrying = retried.some((each) => each === last);
  return {
    last: last && { turn: timing.shown(last.at), outcome: last.outcome, run: last.run, isRetrying },
    passed:
      passed && passed.at > (last?.at ?? 0)
        ? { turn: timing.shown(passed.at), outcome: passed.outcome }
        : undefined,
    queued: turns.filter(({ run }) => !run).length - Number(isRetrying),
  };
}
