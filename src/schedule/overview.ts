import type { TurnOutcome } from '../project/schedule-keys.js';
import { readRun } from '../run/history/reader.js';
import type { Schedule } from './schedule.js';
import type { EndedTurn, ScheduleState, State } from './state.js';

/** Where a schedule stands. Its times are as `Timing.shown` gives them. */
export interface Standing {
  /** The turn that is under way, or else the last that had a run. */
  readonly last?: {
    readonly turn: string;
    readonly outcome: TurnOutcome | 'running' | 'retrying';
    readonly run?: string | undefined;
  };
  /** A later turn that was skipped or missed. */
  readonly passed?: { readonly turn: string; readonly outcome: TurnOutcome };
  readonly queued: number;
}

export function standingOf({ name, timing }: Schedule, state: State): Standing {
  const own = state.schedules.find((each) => each.name === name);
  if (own === undefined) return { queued: 0 };
  const last = lastOf(own);
  const passed = own.passed && own.passed.at > (last?.at ?? 0) ? own.passed : undefined;
  return {
    last: last && { turn: timing.shown(last.at), outcome: last.outcome, run: last.run },
    passed: passed && { turn: timing.shown(passed.at), outcome: passed.outcome },
    queued: own.turns.filter(({ attempts }) => attempts === 0).length,
  };
}

type Last = Pick<EndedTurn, 'at' | 'run'> & Pick<NonNullable<Standing['last']>, 'outcome'>;

function lastOf({ turns, ended }: ScheduleState): Last | undefined {
  const turn = turns.find(({ run }) => run) ?? turns.find(({ attempts }) => attempts > 0);
  if (turn === undefined) return ended[0];
  if (turn.run === undefined) return { at: turn.at, outcome: 'retrying', run: turn.failedRun };
  // The run may have ended since a scheduler last looked.
  return { at: turn.at, outcome: readRun(turn.run.id)?.outcome ?? 'running', run: turn.run.id };
}
