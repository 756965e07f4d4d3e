import * as v from 'valibot';

import type { Outcome } from '../../events/events.js';
import { endpoint, type Refusal } from './endpoint.js';
import type { Saved } from './files.js';

const texts = v.optional(v.array(v.string()));

/** The keys of `[schedules.NAME]`, as they are written. The engine checks their values. */
export const VALUES = v.strictObject({
  machine: v.string(),
  args: texts,
  cron: v.string(),
  timezone: v.optional(v.string()),
  overlap: v.optional(v.string()),
  missed: v.optional(v.string()),
  retries: v.optional(v.number()),
  backoff: v.optional(v.number()),
  paused: v.optional(v.boolean()),
  notify: v.optional(v.strictObject({ on: texts, webhook: v.optional(v.string()), email: texts })),
});
export type ScheduleValues = v.InferOutput<typeof VALUES>;

/** Times are in the schedule's own zone, as in "2027-01-31 09:05". */
export interface Times {
  readonly words: string;
  readonly zone: string;
  readonly next: readonly string[];
}

export interface ShownSchedule extends Times {
  readonly name: string;
  /** An edit is refused unless the schedule still has this. */
  readonly version: string;
  readonly values: ScheduleValues;
  /** With one, `next` has the turns of the schedule as it was before, if that is in force. */
  readonly mistake?: Refusal | undefined;
  readonly last?: {
    readonly turn: string;
    readonly outcome: Outcome | 'running' | 'lost';
    readonly run: string;
    readonly isRetrying: boolean;
  };
  readonly passed?: { readonly turn: string; readonly outcome: string };
  readonly queued: number;
}

export interface ShownDelivery {
  readonly id: string;
  readonly schedule: string;
  readonly channel: string;
  readonly outcome: string;
  readonly created: string;
  readonly status: 'pending' | 'sent' | 'failed';
  readonly attempts: number;
  readonly problem?: string | undefined;
}

export interface Schedules {
  readonly schedules: readonly ShownSchedule[];
  /** The other mistakes in capdag.toml. */
  readonly problems: readonly Refusal[];
  readonly warnings: readonly string[];
  /** Newest first. */
  readonly deliveries: readonly ShownDelivery[];
  readonly hostZone: string;
  /** What `notify.on` may have. */
  readonly outcomes: readonly string[];
}

const MEMBER = { role: 'member' } as const;
const ACTING = { ...MEMBER, needsTrust: true } as const;
const [name, version] = [v.string(), v.string()];

export const getSchedules = endpoint<Schedules>('GET', '/api/schedules', MEMBER)({});

/** A mistake is an ordinary answer here, since the expression is still being typed. */
export const previewTimes = endpoint<Times | { problem: Refusal }>(
  'GET',
  '/api/schedules/times',
  MEMBER,
)({ cron: v.string(), timezone: v.optional(v.string()) });

/** What `capdag run` makes of the words: the inputs that do not exist, or why it refuses them. */
export const previewArgs = endpoint<{ missing: string[]; problem?: Refusal }>(
  'POST',
  '/api/schedules/args',
  MEMBER,
)({ machine: v.string(), args: v.array(v.string()) });

/** Without a version it adds one. */
export const saveSchedule = endpoint<Saved>(
  'POST',
  '/api/schedules/save',
  MEMBER,
)({ name, version: v.optional(version), values: VALUES });

export const pauseSchedule = endpoint<Saved>(
  'POST',
  '/api/schedules/pause',
  MEMBER,
)({ name, version, isPaused: v.boolean() });

export const deleteSchedule = endpoint<Saved>(
  'POST',
  '/api/schedules/delete',
  MEMBER,
)({ name, version });

export const runSchedule = endpoint<void>('POST', '/api/schedules/run', ACTING)({ name });

/** It needs trust, since a webhook's URL can carry the server's variables anywhere. */
export const testNotifications = endpoint<ShownDelivery[]>(
  'POST',
  '/api/schedules/test',
  ACTING,
)({ name });
