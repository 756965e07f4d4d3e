import { randomUUID } from 'node:crypto';
import { deflateSync } from 'node:zlib';

import type { Msg } from '@nats-io/transport-node';

import { toFailure } from '../../events/failure.js';
import { failedWith, type Verdict } from '../../events/verdict.js';
import type { Host } from '../../project/host.js';
import { cancellation } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import { offerOf } from '../offers.js';
import { peerLost, type Reason, verdictOf } from '../peers.js';
import type { Serving } from '../site.js';
import { Lanes } from './lanes.js';
import { Reporter } from './reporter.js';
import type { Run } from './run.js';
import { FLEET_VERSION, shortened } from './talk.js';
import type { Answer, Beacon, Question, Terms } from './talk.js';
import { Workshop } from './workshop.js';

const OVER = cancellation('ABORTED', 'internal', 'the run has ended');
/**
 * A factor on `reconnect_timeout`: a driver also needs time to notice an outage and to be heard.
 */
const SLACK = 1.5;

/** One worker's part in one run, with processes that serve no other. */
export class Shift {
  private readonly reporter: Reporter;
  private host: Promise<Host> | undefined;
  private workshop: Workshop | undefined;
  private lanes: Lanes | undefined;
  private state: 'idle' | 'busy' | 'serving' | { readonly unfit: Reason } = 'idle';
  private latest: Beacon | undefined;
  private silentMs = 0;
  private verdict: Verdict | undefined;
  private isAbandoned = false;

  constructor(
    readonly run: Run,
    private readonly serving: Serving,
  ) {
    this.reporter = new Reporter(run);
    run.broker.every(run.broker.beatMs, run.scope, () => this.beat());
  }

  hear(beacon: Beacon): void {
    [this.latest, this.silentMs] = [beacon, 0];
    if (beacon.verdict) return this.end(verdictOf(beacon.verdict, 'the driver'));
    this.lanes?.review(beacon);
    if (this.state === 'idle') this.run.scope.spawn(this.follow());
  }

  /** Resolves after cleaning up, with the run's verdict unless this worker was stopped first. */
  async finish(): Promise<Verdict | undefined> {
    const { broker, scope, queue } = this.run;
    await scope.cancelled();
    if (broker.scope.failure) {
      // The broker may have denied another subject, and still deliver this report.
      this.state = { unfit: shortened(broker.scope.failure, broker.maxPayload) };
      this.show();
    }
    await scope.settle();
    scope.close();
    await this.workshop?.close();
    await this.host?.then((host) => host.close(), ignore);
    if (this.isAbandoned) await queue.remove().catch(ignore);
    return scope.failure ? failedWith(scope.failure) : this.verdict;
  }

  private end(verdict: Verdict): void {
    if (this.run.scope.reason === undefined) this.verdict = verdict;
    this.run.scope.cancel(OVER);
  }

  private beat(): void {
    const { beatMs, reconnectMs, title } = this.run.broker;
    this.show();
    if ((this.silentMs += beatMs) < SLACK * reconnectMs) return;
    this.isAbandoned = true;
    const message = `the driver of a run on ${title} has been away for ${reconnectMs / 1000} s`;
    this.end(failedWith(peerLost(message)));
  }

  private show(): void {
    const { state, reporter } = this;
    const worker = this.run.peerId;
    if (state === 'serving') reporter.emit({ say: 'here', worker });
    else if (typeof state === 'object')
      reporter.emit({ say: 'unfit', worker, reason: state.unfit });
  }

  /** Loads the caps, and then acts on the phase in the latest heartbeat. */
  private async follow(): Promise<void> {
    const { scope, broker } = this.run;
    this.state = 'busy';
    try {
      if (this.latest?.version !== FLEET_VERSION)
        throw new Error('it has another version of capdag');
      const host = await scope.race((this.host ??= this.serving.openHost()));
      if (this.latest.phase === 'asking for caps') this.offer(host);
      const isWorking = this.latest.phase === 'working';
      if (isWorking) await this.enlist(host, this.latest.purpose);
      this.state = isWorking ? 'serving' : 'idle';
    } catch (thrown) {
      if (scope.reason) return;
      this.state = { unfit: shortened(toFailure(thrown), broker.maxPayload) };
      broker.note(`a run cannot be served: ${this.state.unfit.message}`);
    }
    this.show();
  }

  private offer({ providers }: Host): void {
    this.reporter.emit({
      say: 'offer',
      cartridges: deflateSync(JSON.stringify(offerOf(providers))),
    });
  }

  private async enlist(host: Host, purpose: Beacon['purpose']): Promise<void> {
    const { run, reporter } = this;
    const nonce = randomUUID();
    const answer = await reporter.ask({ say: 'enlist', nonce }, run.scope);
    const terms = run.seal.open(nonce, answer) as Terms | undefined;
    if (terms === undefined) throw new Error('the driver did not prove the secret');
    const workshop = new Workshop(host, terms, run, reporter, this.serving.offline === true);
    this.workshop = workshop;
    const asked = (message: Msg): void => run.scope.spawn(this.answer(message, workshop));
    run.broker.listen(run.names.questions, run.scope, asked, 'workers');
    run.broker.listen(run.names.questionsFor(run.peerId), run.scope, asked);
    if (purpose !== 'run') return;
    this.lanes = new Lanes(run, terms, workshop, reporter);
    if (this.latest) this.lanes.review(this.latest);
  }

  private async answer(message: Msg, workshop: Workshop): Promise<void> {
    const { broker, seal, names } = this.run;
    const question = seal.open(names.questions, message.data) as Question | undefined;
    if (question === undefined) return;
    const answer = await workshop.codeOf(question).then(
      (text): Answer => ({ text }),
      (thrown): Answer => ({ reason: shortened(toFailure(thrown), broker.maxPayload) }),
    );
    broker.reply(message, seal.close(question.nonce, answer));
  }
}
