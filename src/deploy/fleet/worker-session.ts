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
import type { ServeOptions } from '../connection.js';
import { Consumers } from './consumers.js';
import { Reporter } from './reporter.js';
import type { FleetRun } from './run.js';
import { FLEET_VERSION, shortened } from './protocol.js';
import type { CodeReply, DriverHeartbeat, CodeQuery, RunConfig } from './protocol.js';
import { WorkerCartridges } from './worker-cartridges.js';

const OVER = cancellation('ABORTED', 'internal', 'the run has ended');
/** A factor on `reconnect_timeout`, since a driver also needs time to notice an outage. */
const SLACK = 1.5;

/** One worker's part in one run, with processes that serve no other. */
export class WorkerSession {
  private readonly reporter: Reporter;
  private host: Promise<Host> | undefined;
  private cartridges: WorkerCartridges | undefined;
  private consumers: Consumers | undefined;
  private state: 'idle' | 'busy' | 'serving' | { readonly unfit: Reason } = 'idle';
  private latest: DriverHeartbeat | undefined;
  private silentMs = 0;
  private verdict: Verdict | undefined;
  private isAbandoned = false;

  constructor(
    readonly run: FleetRun,
    private readonly options: ServeOptions,
  ) {
    this.reporter = new Reporter(run);
    run.broker.every(run.broker.heartbeatMs, run.scope, () => this.tick());
  }

  receive(heartbeat: DriverHeartbeat): void {
    [this.latest, this.silentMs] = [heartbeat, 0];
    if (heartbeat.verdict) return this.end(verdictOf(heartbeat.verdict, 'the driver'));
    this.consumers?.applyHeartbeat(heartbeat);
    if (this.state === 'idle') this.run.scope.spawn(this.advance());
  }

  /** Resolves after cleaning up, with the run's verdict unless this worker was stopped first. */
  async finish(): Promise<Verdict | undefined> {
    const { broker, scope, queue } = this.run;
    await scope.cancelled();
    if (broker.scope.failure) {
      // The broker may have denied another subject, and still deliver this report.
      this.state = { unfit: shortened(broker.scope.failure, broker.maxPayload) };
      this.reportState();
    }
    await scope.settle();
    scope.close();
    await this.cartridges?.close();
    await this.host?.then((host) => host.close(), ignore);
    if (this.isAbandoned) await queue.remove().catch(ignore);
    return scope.failure ? failedWith(scope.failure) : this.verdict;
  }

  private end(verdict: Verdict): void {
    if (this.run.scope.reason === undefined) this.verdict = verdict;
    this.run.scope.cancel(OVER);
  }

  private tick(): void {
    const { heartbeatMs, reconnectMs, title } = this.run.broker;
    this.reportState();
    if ((this.silentMs += heartbeatMs) < SLACK * reconnectMs) return;
    this.isAbandoned = true;
    const message = `the driver of a run on ${title} has been away for ${reconnectMs / 1000} s`;
    this.end(failedWith(peerLost(message)));
  }

  private reportState(): void {
    const { state, reporter } = this;
    const worker = this.run.peerId;
    if (state === 'serving') reporter.send({ say: 'here', worker });
    else if (typeof state === 'object')
      reporter.send({ say: 'unfit', worker, reason: state.unfit });
  }

  /** Loads the caps, and then acts on the phase in the latest heartbeat. */
  private async advance(): Promise<void> {
    const { scope, broker } = this.run;
    this.state = 'busy';
    try {
      if (this.latest?.version !== FLEET_VERSION)
        throw new Error('it has another version of capdag');
      const host = await scope.race((this.host ??= this.options.openHost()));
      if (this.latest.phase === 'asking for caps') this.offer(host);
      const isWorking = this.latest.phase === 'working';
      if (isWorking) await this.register(host, this.latest.purpose);
      this.state = isWorking ? 'serving' : 'idle';
    } catch (thrown) {
      if (scope.reason) return;
      this.state = { unfit: shortened(toFailure(thrown), broker.maxPayload) };
      broker.note(`a run cannot be served: ${this.state.unfit.message}`);
    }
    this.reportState();
  }

  private offer({ providers }: Host): void {
    const offer = deflateSync(JSON.stringify(offerOf(providers)));
    this.reporter.send({ say: 'offer', cartridges: offer });
  }

  private async register(host: Host, purpose: DriverHeartbeat['purpose']): Promise<void> {
    const { run, reporter } = this;
    const nonce = randomUUID();
    const answer = await reporter.ask({ say: 'register', nonce }, run.scope);
    const config = run.cipher.decrypt(nonce, answer) as RunConfig | undefined;
    if (config === undefined) throw new Error('the driver did not prove the secret');
    const cartridges = new WorkerCartridges(
      host,
      config,
      run,
      reporter,
      this.options.offline === true,
    );
    this.cartridges = cartridges;
    const asked = (message: Msg): void => run.scope.spawn(this.answer(message, cartridges));
    run.broker.listen(run.names.queries, run.scope, asked, 'workers');
    run.broker.listen(run.names.queriesFor(run.peerId), run.scope, asked);
    if (purpose !== 'run') return;
    this.consumers = new Consumers(run, config, cartridges, reporter);
    if (this.latest) this.consumers.applyHeartbeat(this.latest);
  }

  private async answer(message: Msg, cartridges: WorkerCartridges): Promise<void> {
    const { broker, cipher, names } = this.run;
    const query = cipher.decrypt(names.queries, message.data) as CodeQuery | undefined;
    if (query === undefined) return;
    const answer = await cartridges.codeOf(query).then(
      (text): CodeReply => ({ text }),
      (thrown): CodeReply => ({ reason: shortened(toFailure(thrown), broker.maxPayload) }),
    );
    broker.reply(message, cipher.encrypt(query.nonce, answer));
  }
}
