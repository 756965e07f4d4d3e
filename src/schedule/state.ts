import type { Outcome } from '../events/events.js';
import type { NotificationChannel } from './notify/channels.js';
import type { NotificationBody } from './notify/message.js';

/* What all the schedulers of a project share. Every time is in milliseconds since 1970. */

export const FORMAT = 1;

export interface State {
  readonly format: number;
  schedules: ScheduleState[];
  /** Oldest first. */
  deliveries: Delivery[];
  /** Where `capdag ui` was last served, for the links in notifications. */
  page?: string;
}

export interface ScheduleState {
  readonly name: string;
  /** The expression and zone that `checked` is for. There is none while it is paused. */
  timing?: string | undefined;
  /** The turns up to this time have been dealt with. It follows the clock back. */
  checked: number;
  /** Spans of time that cover every turn ever taken, so that none is taken again. */
  taken: [from: number, to: number][];
  /** Those that are under way, in order. At most one has a run. */
  turns: Turn[];
  /** The last few that had a run, newest first. */
  ended: EndedTurn[];
  /** The last that had none. */
  passed?: PassedTurn;
  /** Since when capdag.toml has lacked it. */
  gone?: number | undefined;
}

/**
 *     waiting --> claimed (`run`) --> started (`run.isStarted`) --> ended
 *        ^                               |
 *        +-- a retry (`wait`), or a run -+
 *            that never began
 */
export interface Turn {
  readonly at: number;
  /** Only a turn that someone asked for has this. `by` is the user, and `scheduler` the one asked. */
  readonly request?: {
    readonly id: string;
    readonly scheduler: string;
    readonly by?: string | undefined;
  };
  /** Until this is over, only the scheduler that was asked runs it, with its own variables. */
  hold?: Delay;
  attempts: number;
  /** It has been interrupted, and gets no retry. */
  isLastAttempt?: true;
  /** One of its runs never began, and was not counted as an attempt. */
  wasPutBack?: true;
  wait?: Delay;
  /** How its last attempt ended. */
  failed?: EndedTurn;
  run?: { readonly id: string; isStarted: boolean } | undefined;
}

export interface EndedTurn {
  readonly at: number;
  readonly request?: Turn['request'];
  readonly outcome: Outcome | 'lost';
  readonly attempts: number;
  readonly run: string;
  readonly exit?: number | undefined;
}

export interface PassedTurn {
  readonly at: number;
  readonly outcome: 'skipped' | 'missed';
}

/** One notification on one channel. Its URL is a secret, and so is looked up for each attempt. */
export interface Delivery {
  readonly id: string;
  readonly schedule: string;
  readonly channel: NotificationChannel;
  readonly outcome: NotificationBody['outcome'];
  readonly created: number;
  status: 'pending' | 'sent' | 'failed';
  attempts: number;
  wait?: Delay | undefined;
  /** Why the last attempt failed. */
  problem?: string | undefined;
  /** Kept only while it is pending. */
  message?: NotificationBody | undefined;
}

interface Delay {
  readonly from: number;
  readonly ms: number;
}

/** A clock that is set back ends a wait, which might otherwise last for years. */
export function isOver(wait: Delay | undefined, now: number): boolean {
  return wait === undefined || now >= wait.from + wait.ms || now < wait.from;
}

/** Adds it if it is not there. */
export function stateOf(state: State, name: string): ScheduleState {
  const known = state.schedules.find((each) => each.name === name);
  if (known) return known;
  const added = { name, checked: 0, taken: [], turns: [], ended: [] };
  state.schedules.push(added);
  return added;
}
