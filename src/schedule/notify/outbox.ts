import { setTimeout as sleep } from 'node:timers/promises';

import { type Failure, toFailure } from '../../events/failure.js';
import { masked } from '../../events/secrets.js';
import { counted, duration } from '../../report/format.js';
import type { Schedule } from '../schedule.js';
import type { ScheduleFile } from '../schedule-file.js';
import { type Delivery, isOver, type State } from '../state.js';
import type { StateStore } from '../store.js';
import { channelsOf, type Send } from './channels.js';
import type { NotificationBody } from './message.js';

const ATTEMPT_SECONDS = 10;
/** The wait after each attempt that fails. Together they are about four hours. */
const RETRY_SECONDS = [1, 4, 15, 60, 300, 900, 1800, 3600, 7200];
const MAX_PENDING = 100;
const MAX_FINISHED = 100;
const CLOSING_MS = 2000;

/** Adds a delivery for each channel, as part of the change that ends the turn. */
export function enqueue(
  state: State,
  schedule: Schedule,
  message: NotificationBody,
  now: number,
): Delivery[] {
  const { name, notify } = schedule;
  const added = channelsOf(notify).map((channel): Delivery => {
    const facts = { id: crypto.randomUUID(), schedule: name, channel, outcome: message.outcome };
    return { ...facts, created: now, status: 'pending', attempts: 0, message };
  });
  const all = [...state.deliveries, ...added];
  const isPending = ({ status }: Delivery): boolean => status === 'pending';
  const crowded = all.filter(isPending).slice(0, -MAX_PENDING);
  for (const each of crowded) finish(each, 'failed', `${MAX_PENDING} newer ones are waiting`);
  const old = new Set(all.filter((each) => !isPending(each)).slice(0, -MAX_FINISHED));
  state.deliveries = all.filter((each) => !old.has(each));
  return added;
}

function finish(delivery: Delivery, status: 'sent' | 'failed', problem: string | undefined): void {
  Object.assign(delivery, { status, problem, message: undefined, wait: undefined });
}

interface OutboxOptions {
  readonly log: (line: string) => void;
  readonly onProblem: (failure: Failure) => void;
  readonly time: () => number;
  readonly send: Send;
}

/** Sends what is pending, in the background. A kill in mid-attempt may cause a repeat, but no loss. */
export class Outbox {
  private readonly underWay = new Map<string, Promise<void>>();
  private readonly closing = new AbortController();

  constructor(
    private readonly store: StateStore,
    private readonly file: ScheduleFile,
    private readonly options: OutboxOptions,
  ) {}

  /** Starts an attempt at each delivery whose wait is over. */
  sendDue(isWanted: (delivery: Delivery) => boolean): void {
    const claimed = this.store.update(({ deliveries }) => {
      const now = this.options.time();
      const due = deliveries.filter(
        (each) =>
          each.status === 'pending' &&
          isOver(each.wait, now) &&
          !this.underWay.has(each.id) &&
          (this.file.schedules.has(each.schedule) || this.file.lacks(each.schedule)) &&
          isWanted(each),
      );
      for (const each of due) {
        each.attempts++;
        // Keeps other schedulers away for as long as the attempt can take.
        each.wait = { from: now, ms: (ATTEMPT_SECONDS + 2) * 1000 };
      }
      return due;
    });
    for (const delivery of claimed) {
      const attempt = this.attempt(delivery)
        .catch((thrown) => this.options.onProblem(toFailure(thrown)))
        .finally(() => this.underWay.delete(delivery.id));
      this.underWay.set(delivery.id, attempt);
    }
  }

  get isBusy(): boolean {
    return this.underWay.size > 0;
  }

  /** Resolves when no attempt is under way. */
  async idle(): Promise<void> {
    await Promise.all(this.underWay.values());
  }

  async close(): Promise<void> {
    await Promise.race([this.idle(), sleep(CLOSING_MS, undefined, { ref: false })]);
    this.closing.abort();
    await this.idle();
  }

  private async attempt(delivery: Delivery): Promise<void> {
    const { id, schedule, channel, message } = delivery;
    const notify = this.file.schedules.get(schedule)?.notify;
    if (!notify) return this.record(delivery, 'failed', 'its schedule is gone');
    const aborter = new AbortController();
    const abort = (): void => aborter.abort();
    const timer = setTimeout(abort, ATTEMPT_SECONDS * 1000);
    const signal = AbortSignal.any([aborter.signal, this.closing.signal]);
    const [status, problem] = await this.options
      .send({ id, channel, notify, message: message!, signal })
      .then(
        (note) => ['sent', note || undefined] as const,
        (thrown) => ['failed', toFailure(thrown).message] as const,
      );
    clearTimeout(timer);
    const cause = aborter.signal.aborted
      ? `no answer in ${ATTEMPT_SECONDS} s`
      : 'the scheduler ended';
    this.record(delivery, status, status === 'failed' && signal.aborted ? cause : problem);
  }

  private record(delivery: Delivery, status: 'sent' | 'failed', said: string | undefined): void {
    const { id, schedule, channel, outcome, attempts } = delivery;
    const problem = said && masked(said).slice(0, 300);
    const seconds =
      status === 'sent' || outcome === 'test' ? undefined : RETRY_SECONDS[attempts - 1];
    this.store.update(({ deliveries }) => {
      const stored = deliveries.find((each) => each.id === id && each.status === 'pending');
      if (stored === undefined) return;
      if (seconds === undefined) return finish(stored, status, problem);
      [stored.problem, stored.wait] = [problem, { from: this.options.time(), ms: seconds * 1000 }];
    });
    const next = seconds
      ? `next attempt in ${duration(seconds)}`
      : `gave up after ${counted(attempts, 'attempt')}`;
    const result =
      status === 'sent'
        ? `sent${problem ? `, but ${problem}` : ''}`
        : `not sent: ${problem}; ${next}`;
    this.options.log(`${schedule}: ${channel} ${result}`);
  }
}
