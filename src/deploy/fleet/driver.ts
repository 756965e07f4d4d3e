import type { Msg } from '@nats-io/transport-node';

import type { Failure } from '../../events/failure.js';
import type { Verdict } from '../../events/verdict.js';
import type { Code } from '../../project/provider.js';
import { systemClock } from '../../async/clock.js';
import type { Item } from '../../values/item.js';
import { deferred, ignore } from '../../async/waiting.js';
import type { IncomingRequest } from '../../wire/incoming.js';
import type { JoinOptions } from '../connection.js';
import { JobTracker, type JobOptions, type JobResponse } from './job-tracker.js';
import { Provenance } from './provenance.js';
import type { FleetRun } from './run.js';
import type {
  DriverHeartbeat,
  RequiredCap,
  CodeQuery,
  WorkerMessage,
  RunConfig,
} from './protocol.js';
import { WorkerWaitTimeout } from './worker-wait-timeout.js';

/** `check` does not wait for workers to start, but a running one needs time to load its caps. */
const LOOK_MS = 4000;

/** The driver's end of a run on a fleet. */
export class FleetDriver {
  private readonly tracker: JobTracker;
  /** One for each required cap. */
  private provenances: readonly Provenance[] = [];
  private readonly workerWait: WorkerWaitTimeout;
  private phase: DriverHeartbeat['phase'] = 'asking for caps';
  private config: RunConfig | undefined;
  private readonly offered = deferred<Uint8Array>();
  private readonly accepted = deferred();
  private isAwaitingWorker = true;
  private isHeartbeatDue = false;
  private renewal: Promise<void> | undefined;

  constructor(
    readonly run: FleetRun,
    readonly options: JoinOptions,
  ) {
    const { broker, names, scope } = run;
    this.tracker = new JobTracker(run);
    this.tracker.onCancel = () => this.sendHeartbeatSoon();
    const waitMs = options.purpose === 'run' ? options.file.connectMs : LOOK_MS;
    this.workerWait = new WorkerWaitTimeout(broker, waitMs);
    broker.listen(names.reports, scope, (message) => this.receive(message));
    broker.listen(names.refusals, scope, () => this.workerWait.refused());
    broker.listen(names.hello, scope, () => this.sendHeartbeatSoon());
    broker.every(broker.heartbeatMs, scope, () => this.tick());
    this.sendHeartbeat();
  }

  /** Set once the fleet has failed for good. */
  get lost(): Failure | undefined {
    return this.run.scope.failure ?? this.run.broker.scope.failure;
  }

  /** The cartridges of the first worker to answer. */
  offer(): Promise<Uint8Array> {
    return this.waitFor(this.offered.promise);
  }

  /** Resolves once a worker has confirmed that it can serve these caps. */
  async requireCaps(caps: readonly RequiredCap[]): Promise<void> {
    const { broker, queue, scope } = this.run;
    if (this.options.purpose === 'run') {
      await this.waitFor(this.renew(caps.length));
      broker.onReconnect = () => scope.spawn(this.renew(caps.length));
      broker.every(broker.reconnectMs, scope, broker.onReconnect);
      scope.spawn(queue.sweep().catch(ignore));
    }
    this.provenances = caps.map(({ alias }, capIndex) => new Provenance(this.run, capIndex, alias));
    this.config = { caps, ackWaitMs: queue.ackWaitMs };
    [this.phase, this.isAwaitingWorker] = ['working', true];
    this.sendHeartbeat();
    await this.waitFor(this.accepted.promise);
  }

  codeOf(capIndex: number, args: CodeQuery['args']): Promise<Code> {
    return this.waitFor((this.provenances[capIndex] as Provenance).codeOf(args));
  }

  /** Runs one request on whichever worker takes it. */
  async submit(
    request: IncomingRequest,
    input: Item,
    options: Omit<JobOptions, 'needsOrigin'>,
  ): Promise<JobResponse> {
    const provenance = this.provenances[options.capIndex] as Provenance;
    const needsOrigin = provenance.isAsked;
    const response = await this.tracker.submit(request, input, { ...options, needsOrigin });
    if (response.origin) provenance.record(response.origin);
    return response;
  }

  close(verdict: Verdict): Promise<void> {
    const cleanUp = async (): Promise<void> => {
      this.run.sendVerdict(this.options.purpose, verdict);
      if (this.renewal) await this.run.queue.remove();
    };
    const wentWell = ['completed', 'tolerated'].includes(verdict.outcome);
    return this.run.broker.close(cleanUp, { unhurried: wentWell });
  }

  private async waitFor<T>(work: Promise<T>): Promise<T> {
    try {
      return await this.options.scope.race(this.run.scope.race(work));
    } catch (thrown) {
      throw this.lost ?? thrown;
    }
  }

  private renew(capCount: number): Promise<void> {
    const { broker, queue, scope } = this.run;
    const held = (): Promise<Set<string>> => broker.retry(scope, () => queue.renew(capCount));
    const before = this.renewal ?? Promise.resolve();
    return (this.renewal = before.then(() => this.tracker.reconcile(held)));
  }

  private tick(): void {
    this.sendHeartbeat();
    const failure = (this.isAwaitingWorker || !this.tracker.isIdle) && this.workerWait.tick();
    if (failure) this.run.scope.fail(failure);
  }

  private sendHeartbeat(): void {
    const { phase, options, tracker } = this;
    const workers = this.workerWait.workers.size;
    this.run.sendHeartbeat({ purpose: options.purpose, phase, workers, ...tracker.wanted });
  }

  private sendHeartbeatSoon(): void {
    if (this.isHeartbeatDue) return;
    this.isHeartbeatDue = true;
    systemClock.soon(() => {
      this.isHeartbeatDue = false;
      if (this.run.scope.reason === undefined) this.sendHeartbeat();
    });
  }

  private receive(message: Msg): void {
    const { names, cipher, broker } = this.run;
    const report = cipher.decrypt(names.reports, message.data) as WorkerMessage | undefined;
    switch (report?.say) {
      case 'offer':
        if (this.phase !== 'asking for caps') return;
        [this.phase, this.isAwaitingWorker] = ['planning', false];
        this.workerWait.reset();
        return this.offered.resolve(report.cartridges);
      case 'register':
        return broker.reply(message, cipher.encrypt(report.nonce, this.config));
      case 'here':
        this.isAwaitingWorker = false;
        this.workerWait.addWorker(report.worker);
        return this.accepted.resolve();
      case 'unfit':
        return this.workerWait.unfit(report.worker, report.reason);
      case 'log':
        return this.tracker.log(report.id, report.entry);
      case 'stderr': {
        const line = `[${broker.group.name}] ${report.line}`;
        return this.options.emit({ type: 'stderr', cartridge: report.cartridge, line });
      }
      case 'no room':
        this.tracker.requeue(report.id);
        return broker.reply(message);
      case 'result':
        return this.tracker.settle(report, () => broker.reply(message));
      case undefined:
    }
  }
}
