import type { Consumer, JsMsg } from '@nats-io/jetstream';

import { systemClock } from '../../async/clock.js';
import { Scope, UNWANTED } from '../../async/scope.js';
import { Condition } from '../../async/waiting.js';
import { toFailure } from '../../events/failure.js';
import { Item } from '../../values/item.js';
import { peerFailure } from '../peers.js';
import { RETRY_MS } from './dial.js';
import type { Reporter } from './reporter.js';
import { Room } from './room.js';
import type { Run } from './run.js';
import type { Outcome, Task } from './station.js';
import { type Beacon, factsOf, type Job, type Result, type Terms } from './talk.js';
import type { Workshop } from './workshop.js';

/**
 * JetStream's `max_deliver` drops a job with only an advisory, which can be missed. So the job is
 * delivered once more than this, and the worker that gets it reports the failure.
 */
const MAX_DELIVERIES = 5;
const PULL_MS = 10_000;
/** Shared by the inline results of all workers. NATS drops a driver that is 64 MiB behind. */
const MAX_INLINE_BYTES = 16 << 20;

type JobOutcome = Outcome & Pick<Result, 'maker'>;

interface Held {
  readonly scope: Scope;
  message: JsMsg;
}

/** Pulls the jobs that a worker has room for, and acknowledges each once the driver has its result. */
export class Lanes {
  private readonly held = new Map<number, Held>();
  private readonly roomMade = new Condition();
  private readonly rooms: readonly Room[];
  private open = new Set<number>();
  private lastJob = 0;
  private inlineBudget = 0;

  constructor(
    private readonly run: Run,
    terms: Terms,
    private readonly workshop: Workshop,
    private readonly reporter: Reporter,
  ) {
    const { broker, scope } = run;
    this.rooms = terms.lanes.map(
      (_, lane) => new Room(() => workshop.hasRoom(lane), this.roomMade),
    );
    this.rooms.forEach((room, lane) => scope.spawn(this.pull(lane, room)));
    broker.every(terms.ackWaitMs / 4, scope, () => {
      for (const { message } of this.held.values()) message.working();
    });
  }

  /** Cancels the jobs that the driver no longer wants. */
  review({ open, lastJob, workers }: Beacon): void {
    this.inlineBudget = MAX_INLINE_BYTES / Math.max(1, workers);
    [this.open, this.lastJob] = [new Set(open), lastJob];
    for (const [id, { scope }] of this.held) if (!this.isWanted(id)) scope.cancel(UNWANTED);
  }

  private isWanted(id: number): boolean {
    return id > this.lastJob || this.open.has(id);
  }

  private async pull(lane: number, room: Room): Promise<void> {
    const { broker, names, scope } = this.run;
    let known: { readonly consumer: Consumer; readonly session: Scope } | undefined;
    const fetch = async (session: Scope): Promise<void> => {
      // The broker may have come back without the consumer, and would then not answer a pull.
      if (known?.session !== session) {
        const consumer = await broker.js.consumers.get(names.stream, names.consumer(lane));
        session.throwIfCancelled();
        known = { consumer, session };
      }
      const messages = await known.consumer.fetch({ max_messages: 1, expires: PULL_MS });
      // After an outage the client would pull again beside its old pull, and drop the second job.
      const listeners = [scope, session].map((each) => each.onCancel(() => messages.stop()));
      try {
        for await (const message of messages) this.take(lane, message);
      } finally {
        for (const forget of listeners) forget();
      }
    };
    for (;;) {
      await room.wanting(scope);
      // A queue that the broker has lost is made again by the driver.
      await broker.persist(scope, fetch).catch(() => scope.sleep(systemClock, RETRY_MS));
    }
  }

  private take(lane: number, message: JsMsg): void {
    const job = this.run.seal.open(message.subject, message.data) as Job | undefined;
    if (job === undefined || !this.isWanted(job.id)) return message.ack();
    const known = this.held.get(job.id);
    // A redelivery: an outage made this worker seem silent.
    if (known !== undefined) return void (known.message = message);
    const held = { scope: new Scope(this.run.scope), message };
    this.held.set(job.id, held);
    this.run.scope.spawn(this.handle(lane, job, held));
  }

  private async handle(lane: number, job: Job, held: Held): Promise<void> {
    const { scope } = held;
    const { broker } = this.run;
    const forget = (): unknown => this.held.get(job.id) === held && this.held.delete(job.id);
    let isSettled = false;
    try {
      const outcome = await this.outcomeOf(lane, job, held);
      if (outcome === undefined) {
        // The driver queues it anew, so this delivery does not count, and the job may come back
        // here.
        forget();
        await this.reporter.ask({ say: 'no room', id: job.id }, scope);
      } else await this.report(job.id, outcome, scope);
      isSettled = true;
    } catch (thrown) {
      if (scope.reason === undefined) broker.note(toFailure(thrown).message);
    }
    forget();
    scope.close();
    // A worker that is stopping rejects its jobs, so that others get them without waiting.
    if (broker.isUp) held.message[isSettled || scope.reason === UNWANTED ? 'ack' : 'nak']();
  }

  /** Undefined if no slot became free in time. */
  private async outcomeOf(lane: number, job: Job, held: Held): Promise<JobOutcome | undefined> {
    const { scope, message } = held;
    const { broker } = this.run;
    try {
      if (message.info.deliveryCount > MAX_DELIVERIES) {
        const lost = `${MAX_DELIVERIES} workers of ${broker.title} were lost while they had it`;
        const hint = 'see whether it exhausts their memory';
        throw peerFailure(lost, hint).with({ code: 'DELIVERIES_EXHAUSTED' });
      }
      return await this.rooms[lane]?.enter(scope, () => this.perform(lane, job, scope));
    } catch (thrown) {
      scope.throwIfCancelled();
      return { output: new Item(Buffer.alloc(0)), failure: toFailure(thrown) };
    }
  }

  private async report(id: number, outcome: JobOutcome, scope: Scope): Promise<void> {
    const { reporter, run } = this;
    const failure = outcome.failure && factsOf(outcome.failure, run.broker.maxPayload);
    // A failure may need most of the message.
    const output = run.parcels.pack(outcome.output, failure ? 0 : this.inlineBudget);
    try {
      await reporter.ask({ say: 'result', id, output, failure, maker: outcome.maker }, scope);
    } finally {
      run.parcels.discard(output);
      outcome.output.release();
    }
  }

  private async perform(lane: number, job: Job, scope: Scope): Promise<JobOutcome> {
    const { workshop, reporter, roomMade, run } = this;
    const station = workshop.stationFor(lane, job);
    const task: Task = {
      meta: job.meta,
      scope,
      log: (entry) => reporter.log(job.id, entry),
      isWaiting: false,
      onWaiting: () => roomMade.notify(),
    };
    station.tasks.add(task);
    let input: Item | undefined;
    try {
      input = await run.parcels.unpack(job.input, workshop.folder, scope, { patient: true });
      if (input === undefined) {
        throw peerFailure(`the broker of ${run.broker.title} did not pass on its input`);
      }
      if (job.meta?.calls === undefined)
        task.log({ level: 'dequeued', message: 'a worker has it' });
      const makerNow = job.vouched ? await workshop.vouchFor(lane) : undefined;
      return { ...(await station.perform(task, input)), maker: await makerNow?.() };
    } finally {
      input?.release();
      station.tasks.delete(task);
    }
  }
}
