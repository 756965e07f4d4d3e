import type { Schedule } from './schedule.js';
import type { ScheduleState } from './state.js';

/** A turn that is noticed later than this, as after a suspend, has been missed. */
export const LATE_MS = 60_000;
/** A scheduler that starts in the very second of a turn takes it, and does not call it missed. */
const SLACK_MS = 1000;
const MAX_SPANS = 32;

interface Due {
  /** The first and the last of those that passed while no scheduler was looking. */
  readonly missed?: readonly [first: number, last: number];
  readonly onTime: readonly number[];
  readonly wasSetBack?: boolean;
}

/**
 * The turns that have come since `state` was last looked at. It records them, so each is returned
 * only once. `since` is when the caller began to look.
 */
export function takeDue(
  { timing, paused }: Schedule,
  state: ScheduleState,
  now: number,
  since: number,
): Due {
  const key = paused ? undefined : `${timing.expression} ${timing.zone}`;
  if (state.timing !== key) [state.timing, state.checked] = [key, now - SLACK_MS];
  if (paused) return { onTime: [] };
  if (now < state.checked) {
    state.checked = now;
    return { onTime: [], wasSetBack: true };
  }
  const first = timing.after(state.checked);
  if (first > now) return { onTime: [] };

  const lateUpTo = Math.max(state.checked, now - LATE_MS, since - SLACK_MS);
  const isNew = (at: number): boolean => !state.taken.some(([from, to]) => from <= at && at <= to);
  const last = first <= lateUpTo ? Math.max(first, timing.upTo(lateUpTo)) : undefined;
  const onTime: number[] = [];
  for (let at = timing.after(lateUpTo); at <= now; at = timing.after(at))
    if (isNew(at)) onTime.push(at);
  state.checked = now;
  return last !== undefined && isNew(last) ? { missed: [first, last], onTime } : { onTime };
}

/**
 * One mark for "all up to here" would silence a schedule for a year, if the clock had once been a
 * year ahead. So there are several spans, and the two nearest are joined when there are too many.
 */
export function markTaken({ taken }: ScheduleState, at: number): void {
  taken.push([at, at]);
  taken.sort(([a], [b]) => a - b);
  if (taken.length <= MAX_SPANS) return;
  const gaps = taken.slice(1).map(([from], before) => from - taken[before]![1]);
  const nearest = gaps.indexOf(Math.min(...gaps));
  taken.splice(nearest, 2, [taken[nearest]![0], taken[nearest + 1]![1]]);
}
