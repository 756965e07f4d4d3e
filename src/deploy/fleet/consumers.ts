import type { Consumer, JsMsg } from '@nats-io/jetstream';

import { systemClock } from '../../async/clock.js';
import { Scope, UNWANTED } from '../../async/scope.js';
import { Condition } from '../../async/waiting.js';
import { toFailure } from '../../events/failure.js';
import { Item } from '../../values/item.js';
import { peerFailure } from '../peers.js';
import { RETRY_MS } from './dial.js';
import type { JobOutput, RunningJob } from './job-runner.js';
import { PrefetchLimiter } from './prefetch-limiter.js';
import { failureFactsOf, type DriverHeartbeat, type Job, type RunConfig } from './protocol.js';
import type { Reporter } from './reporter.js';
import type { FleetRun } from './run.js';
import type { WorkerCartridges } from './worker-cartridges.js';

/**
 * JetStream's `max_deliver` drops a job with only an advisory, which can be missed. So the job is
 * delivered once more than this, and the worker that gets it reports the failure.
 */
const MAX_DELIVERIES = 5;
const PULL_MS = 10_000;
/** Shared by the inline results of all workers. NATS drops a driver that is 64 MiB behind. */
const MAX_INLINE_BYTES = 16 << 20;

interface HeldJob {
  readonly scope: Scope;
  message: JsMsg;
}

/** Pulls the jobs that a worker has room for, and acknowledges each once the driver has its result. */
export class Consumers {
  private readonly held = new Map<number, HeldJob>();
  private readonly roomMade = new Condition();
  private readonly limiters: readonly PrefetchLimiter[];
  private open = new Set<number>();
  private lastJob = 0;
  private inlineBudget = 0;

  constructor(
    private readonly run: FleetRun,
    config: RunConfig,
    private readonly cartridges: WorkerCartridges,
    private readonly reporter: Reporter,
  ) {
    const { broker, scope } = run;
    this.limiters = config.caps.map(
      (_, capIndex) => new PrefetchLimiter(() => cartridges.hasRoom(capIndex), this.roomMade),
    );
    this.limiters.forEach((limiter, capIndex) => scope.spawn(this.pull(capIndex, limiter)));
    broker.every(config.ackWaitMs / 4, scope, () => {
      for (const { message } of this.held.values()) message.working();
    });
  }

  /** Cancels the jobs that the driver no longer wants. */
  applyHeartbeat({ open, lastJob, workers }: DriverHeartbeat): void {
    this.inlineBudget = MAX_INLINE_BYTES / Math.max(1, workers);
    [this.open, this.lastJob] = [new Set(open), lastJob];
    for (const [id, { scope }] of this.held) if (!this.isWanted(id)) scope.cancel(UNWANTED);
  }

  private isWanted(id: number): boolean {
    return id > this.lastJob || this.open.has(id);
  }

  private async pull(capIndex: number, limiter: PrefetchLimiter): Promise<void> {
    const { broker, names, scope } = this.run;
    let known: { readonly consumer: Consumer; readonly session: Scope } | undefined;
    const fetch = async (session: Scope): Promise<void> => {
      // The broker may have come back without the consumer, and would then not answer a pull.
      if (known?.session !== session) {
        const consumer = await broker.js.consumers.get(names.stream, names.consumer(capIndex));
        session.throwIfCancelled();
        known = { consumer, session };
      }
      const messages = await known.consumer.fetch({ max_messages: 1, expires: PULL_MS });
      // After an outage the client would pull again beside its old pull, and drop the second job.
      const listeners = [scope, session].map((each) => each.onCancel(() => messages.stop()));
      try {
        for await (const message of messages) this.take(capIndex, message);
      } finally {
        for (const forget of listeners) forget();
      }
    };
    for (;;) {
      await limiter.untilPullAllowed(scope);
      // A queue that the broker has lost is made again by the driver.
      await broker.retry(scope, fetch).catch(() => scope.sleep(systemClock, RETRY_MS));
    }
  }

  private take(capIndex: number, message: JsMsg): void {
    const job = this.run.cipher.decrypt(message.subject, message.data) as Job | undefined;
    if (job === undefined || !this.isWanted(job.id)) return message.ack();
    const known = this.held.get(job.id);
    // A redelivery: an outage made this worker seem silent.
    if (known !== undefined) return void (known.message = message);
    const held = { scope: new Scope(this.run.scope), message };
    this.held.set(job.id, held);
    this.run.scope.spawn(this.handle(capIndex, job, held));
  }

  private async handle(capIndex: number, job: Job, held: HeldJob): Promise<void> {
    const { scope } = held;
    const { broker } = this.run;
    const forget = (): unknown => this.held.get(job.id) === held && this.held.delete(job.id);
    let isSettled = false;
    try {
      const result = await this.outputOf(capIndex, job, held);
      if (result === undefined) {
        // The driver queues it anew, so this delivery does not count, and it may come back here.
        forget();
        await this.reporter.ask({ say: 'no room', id: job.id }, scope);
      } else await this.report(job.id, result, scope);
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
  private async outputOf(
    capIndex: number,
    job: Job,
    held: HeldJob,
  ): Promise<JobOutput | undefined> {
    const { scope, message } = held;
    const { broker } = this.run;
    try {
      if (message.info.deliveryCount > MAX_DELIVERIES) {
        const lost = `${MAX_DELIVERIES} workers of ${broker.title} were lost while they had it`;
        const hint = 'see whether it exhausts their memory';
        throw peerFailure(lost, hint).with({ code: 'DELIVERIES_EXHAUSTED' });
      }
      return await this.limiters[capIndex]?.enter(scope, () => this.perform(capIndex, job, scope));
    } catch (thrown) {
      scope.throwIfCancelled();
      return { output: new Item(Buffer.alloc(0)), failure: toFailure(thrown) };
    }
  }

  private async report(id: number, result: JobOutput, scope: Scope): Promise<void> {
    const { reporter, run } = this;
    const failure = result.failure && failureFactsOf(result.failure, run.broker.maxPayload);
    // A failure may need most of the message.
    const output = run.blobs.pack(result.output, failure ? 0 : this.inlineBudget);
    try {
      await reporter.ask({ say: 'result', id, output, failure, origin: result.origin }, scope);
    } finally {
      run.blobs.discard(output);
      result.output.release();
    }
  }

  private async perform(capIndex: number, job: Job, scope: Scope): Promise<JobOutput> {
    const { cartridges, reporter, roomMade, run } = this;
    const runner = cartridges.runnerFor(capIndex, job);
    const task: RunningJob = {
      meta: job.meta,
      scope,
      log: (entry) => reporter.log(job.id, entry),
      isWaiting: false,
      onWaiting: () => roomMade.notify(),
    };
    runner.tasks.add(task);
    let input: Item | undefined;
    try {
      input = await run.blobs.unpack(job.input, cartridges.folder, scope, { unlimited: true });
      if (input === undefined) {
        throw peerFailure(`the broker of ${run.broker.title} did not pass on its input`);
      }
      if (job.meta?.calls === undefined)
        task.log({ level: 'dequeued', message: 'a worker has it' });
      const originNow = job.needsOrigin ? await cartridges.trackOrigin(capIndex) : undefined;
      return { ...(await runner.perform(task, input)), origin: await originNow?.() };
    } finally {
      input?.release();
      runner.tasks.delete(task);
    }
  }
}
