import type { Consumer, JsMsg } from '@nats-io/jetstream';

import { toFailure } from '../../events/failure.js';
import { systemClock } from '../../stream/clock.js';
import { Item } from '../../stream/item.js';
import { cancellation, Scope } from '../../stream/scope.js';
import { ignore, Wakeup } from '../../stream/waiting.js';
import { RETRY_MS } from './dial.js';
import type { Reporter } from './reporter.js';
import type { Run } from './run.js';
import type { Outcome, Task } from './station.js';
import { type Beacon, factsOf, fleetFailure, type Job, type Terms } from './talk.js';
import type { Workshop } from './workshop.js';

/**
 * The consumer's own `max_deliver` would drop a job in silence, but for an advisory that can be
 * missed. So the delivery after the last is made too, and its worker reports the failure.
 */
const MOST_DELIVERIES = 5;
const PULL_MS = 10_000;
const UNWANTED = cancellation('ABORTED', 'internal', 'its result is no longer wanted');

interface Held {
  readonly scope: Scope;
  message: JsMsg;
}

/** Pulls the jobs that a worker has room for, and acknowledges each once the driver has its result. */
export class Lanes {
  private readonly held = new Map<number, Held>();
  private readonly roomMade = new Wakeup();
  private open = new Set<number>();
  private lastJob = 0;

  constructor(
    private readonly run: Run,
    terms: Terms,
    private readonly workshop: Workshop,
    private readonly reporter: Reporter,
  ) {
    const { broker, scope } = run;
    for (const lane of terms.lanes.keys()) scope.spawn(this.pull(lane));
    broker.every(terms.ackWaitMs / 4, scope, () => {
      for (const { message } of this.held.values()) message.working();
    });
  }

  /** Breaks off the jobs that the driver no longer wants. */
  review({ open, lastJob }: Beacon): void {
    [this.open, this.lastJob] = [new Set(open), lastJob];
    for (const [id, { scope }] of this.held) if (!this.isWanted(id)) scope.cancel(UNWANTED);
  }

  private isWanted(id: number): boolean {
    return id > this.lastJob || this.open.has(id);
  }

  private async pull(lane: number): Promise<void> {
    const { broker, names, scope } = this.run;
    let consumer: Consumer | undefined;
    for (;;) {
      while (!this.workshop.hasRoom(lane)) await scope.race(this.roomMade.wait());
      scope.throwIfCancelled();
      let forget = ignore;
      try {
        consumer ??= await scope.race(broker.js.consumers.get(names.stream, names.consumer(lane)));
        const messages = await consumer.fetch({ max_messages: 1, expires: PULL_MS });
        forget = scope.onCancel(() => messages.stop());
        for await (const message of messages) this.take(lane, message);
      } catch {
        // The broker is away, or has lost the queue, which the driver then makes again.
        await scope.sleep(systemClock, RETRY_MS);
      } finally {
        forget();
      }
    }
  }

  private take(lane: number, message: JsMsg): void {
    const job = this.run.seal.open(message.subject, message.data) as Job | undefined;
    if (job === undefined || !this.isWanted(job.id)) return message.ack();
    const known = this.held.get(job.id);
    // An outage made this worker seem silent.
    if (known !== undefined) return void (known.message = message);
    const held = { scope: new Scope(this.run.scope), message };
    this.held.set(job.id, held);
    this.run.scope.spawn(this.handle(lane, job, held));
  }

  private async handle(lane: number, job: Job, held: Held): Promise<void> {
    const { scope } = held;
    const { parcels, broker } = this.run;
    let isSettled = false;
    try {
      const { output, failure } = await this.outcomeOf(lane, job, held).catch((thrown) => {
        scope.throwIfCancelled();
        return { output: new Item(''), failure: toFailure(thrown) };
      });
      const result = await parcels.pack(output, scope).then(
        (parcel) => ({ output: parcel, failure: failure && factsOf(failure) }),
        (thrown) => ({ output: new Uint8Array(), failure: factsOf(toFailure(thrown)) }),
      );
      output.release();
      await this.reporter.ask({ say: 'result', id: job.id, ...result }, scope);
      isSettled = true;
    } catch (thrown) {
      if (scope.reason === undefined) broker.note(toFailure(thrown).message);
    }
    this.held.delete(job.id);
    scope.close();
    // A worker that leaves hands its jobs back, and so spares them the wait.
    if (broker.isUp) held.message[isSettled || scope.reason === UNWANTED ? 'ack' : 'nak']();
  }

  private async outcomeOf(lane: number, job: Job, { scope, message }: Held): Promise<Outcome> {
    const { workshop, reporter, roomMade, run } = this;
    if (message.info.deliveryCount > MOST_DELIVERIES) {
      const lost = `${MOST_DELIVERIES} workers of ${run.broker.title} were lost while they had it`;
      throw fleetFailure('DELIVERIES_EXHAUSTED', lost, 'see whether it exhausts their memory');
    }
    const station = workshop.stationFor(lane, job);
    const task: Task = {
      meta: job.meta,
      scope,
      log: (entry) => reporter.tell({ say: 'log', id: job.id, entry }),
      isWaiting: false,
      onWaiting: () => roomMade.notify(),
    };
    station.tasks.add(task);
    let input: Item | undefined;
    try {
      input = await run.parcels.unpack(job.input, workshop.folder, scope);
      if (!input)
        throw fleetFailure('PEER_FAILED', `the broker of ${run.broker.title} lost its input`);
      if (job.meta?.runs === undefined) task.log({ level: 'dequeued', message: 'a worker has it' });
      return await station.perform(task, input);
    } finally {
      input?.release();
      station.tasks.delete(task);
      roomMade.notify();
    }
  }
}
