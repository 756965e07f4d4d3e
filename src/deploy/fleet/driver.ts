import type { Msg } from '@nats-io/transport-node';

import type { Failure } from '../../events/failure.js';
import type { Verdict } from '../../events/verdict.js';
import type { Code } from '../../project/provider.js';
import { systemClock } from '../../async/clock.js';
import type { Item } from '../../values/item.js';
import { deferred, ignore } from '../../async/waiting.js';
import type { IncomingRequest } from '../../wire/incoming.js';
import type { Joining } from '../site.js';
import { Dispatcher, type JobTerms, type Response } from './dispatcher.js';
import { Provenance } from './provenance.js';
import type { Run } from './run.js';
import type { Beacon, LaneTerms, Question, Report, Terms } from './talk.js';
import { Vigil } from './vigil.js';

/** `check` does not wait for workers to start, but a running one needs time to load its caps. */
const LOOK_MS = 4000;

/** The driver's end of a run on a fleet. */
export class Driver {
  private readonly dispatcher: Dispatcher;
  /** One for each required cap. */
  private provenances: readonly Provenance[] = [];
  private readonly vigil: Vigil;
  private phase: Beacon['phase'] = 'asking for caps';
  private terms: Terms | undefined;
  private readonly offered = deferred<Uint8Array>();
  private readonly routed = deferred();
  private isAwaitingWorker = true;
  private isBeaconDue = false;
  private renewal: Promise<void> | undefined;

  constructor(
    readonly run: Run,
    readonly joining: Joining,
  ) {
    const { broker, names, scope } = run;
    this.dispatcher = new Dispatcher(run);
    this.dispatcher.onCancel = () => this.signalSoon();
    this.vigil = new Vigil(broker, joining.purpose === 'run' ? joining.file.connectMs : LOOK_MS);
    broker.listen(names.reports, scope, (message) => this.hear(message));
    broker.listen(names.refusals, scope, () => this.vigil.refused());
    broker.listen(names.hello, scope, () => this.signalSoon());
    broker.every(broker.beatMs, scope, () => this.beat());
    this.signal();
  }

  /** Set once the fleet has failed for good. */
  get lost(): Failure | undefined {
    return this.run.scope.failure ?? this.run.broker.scope.failure;
  }

  /** The cartridges of the first worker to answer. */
  offer(): Promise<Uint8Array> {
    return this.await(this.offered.promise);
  }

  /** Resolves once a worker has confirmed that it can serve these caps. */
  async enlist(lanes: readonly LaneTerms[]): Promise<void> {
    const { broker, queue, scope } = this.run;
    if (this.joining.purpose === 'run') {
      await this.await(this.renew(lanes.length));
      broker.onReturn = () => scope.spawn(this.renew(lanes.length));
      broker.every(broker.reconnectMs, scope, broker.onReturn);
      scope.spawn(queue.sweep().catch(ignore));
    }
    this.provenances = lanes.map(({ alias }, lane) => new Provenance(this.run, lane, alias));
    this.terms = { lanes, ackWaitMs: queue.ackWaitMs };
    [this.phase, this.isAwaitingWorker] = ['working', true];
    this.signal();
    await this.await(this.routed.promise);
  }

  codeOf(lane: number, args: Question['args']): Promise<Code> {
    return this.await((this.provenances[lane] as Provenance).codeOf(args));
  }

  /** Runs one request on whichever worker takes it. */
  async submit(
    request: IncomingRequest,
    input: Item,
    terms: Omit<JobTerms, 'vouched'>,
  ): Promise<Response> {
    const provenance = this.provenances[terms.lane] as Provenance;
    const vouched = provenance.isAsked;
    const response = await this.dispatcher.submit(request, input, { ...terms, vouched });
    if (response.maker) provenance.record(response.maker);
    return response;
  }

  close(verdict: Verdict): Promise<void> {
    const lastWords = async (): Promise<void> => {
      this.run.signalVerdict(this.joining.purpose, verdict);
      if (this.renewal) await this.run.queue.remove();
    };
    const wentWell = ['completed', 'tolerated'].includes(verdict.outcome);
    return this.run.broker.leave(lastWords, { unhurried: wentWell });
  }

  private async await<T>(work: Promise<T>): Promise<T> {
    try {
      return await this.joining.scope.race(this.run.scope.race(work));
    } catch (thrown) {
      throw this.lost ?? thrown;
    }
  }

  private renew(lanes: number): Promise<void> {
    const { broker, queue, scope } = this.run;
    const held = (): Promise<Set<string>> => broker.persist(scope, () => queue.renew(lanes));
    const before = this.renewal ?? Promise.resolve();
    return (this.renewal = before.then(() => this.dispatcher.reconcile(held)));
  }

  private beat(): void {
    this.signal();
    const failure = (this.isAwaitingWorker || !this.dispatcher.isIdle) && this.vigil.waited();
    if (failure) this.run.scope.fail(failure);
  }

  private signal(): void {
    const { phase, joining, dispatcher } = this;
    const workers = this.vigil.workers.size;
    this.run.signal({ purpose: joining.purpose, phase, workers, ...dispatcher.wanted });
  }

  private signalSoon(): void {
    if (this.isBeaconDue) return;
    this.isBeaconDue = true;
    systemClock.soon(() => {
      this.isBeaconDue = false;
      if (this.run.scope.reason === undefined) this.signal();
    });
  }

  private hear(message: Msg): void {
    const { names, seal, broker } = this.run;
    const report = seal.open(names.reports, message.data) as Report | undefined;
    switch (report?.say) {
      case 'offer':
        if (this.phase !== 'asking for caps') return;
        [this.phase, this.isAwaitingWorker] = ['planning', false];
        this.vigil.heard();
        return this.offered.resolve(report.cartridges);
      case 'enlist':
        return broker.reply(message, seal.close(report.nonce, this.terms));
      case 'here':
        this.isAwaitingWorker = false;
        this.vigil.serving(report.worker);
        return this.routed.resolve();
      case 'unfit':
        return this.vigil.unfit(report.worker, report.reason);
      case 'log':
        return this.dispatcher.log(report.id, report.entry);
      case 'stderr': {
        const line = `[${broker.group.name}] ${report.line}`;
        return this.joining.emit({ type: 'stderr', cartridge: report.cartridge, line });
      }
      case 'no room':
        this.dispatcher.requeue(report.id);
        return broker.reply(message);
      case 'result':
        return this.dispatcher.settle(report, () => broker.reply(message));
      case undefined:
    }
  }
}
