import { jetstream, JetStreamApiError, type JetStreamClient } from '@nats-io/jetstream';
import { type Msg, type NatsConnection, RequestError, TimeoutError } from '@nats-io/transport-node';

import { systemClock } from '../../async/clock.js';
import { cancellation, Scope } from '../../async/scope.js';
import { Condition, ignore } from '../../async/waiting.js';
import { type Failure, toFailure } from '../../events/failure.js';
import { type FleetGroup, titleOf } from '../groups.js';
import { peerFailure, peerLost } from '../peers.js';
import type { GroupContext } from '../connection.js';
import { dialBroker, RETRY_MS } from './dial.js';
import { denialIn, brokerFailure } from './broker-errors.js';

const OUTAGE = cancellation('ABORTED', 'environment', 'the broker is out of reach');
const CLOSED = cancellation('ABORTED', 'internal', 'the broker has been left');
const DEFAULT_MAX_PAYLOAD = 1 << 20;
const CLOSE_MS = 2000;
/** After a successful run nobody is waiting to abort, so a slow broker gets longer. */
const UNHURRIED_CLOSE_MS = 10_000;

/** These requests only delete old streams, so a run goes on if they are denied. */
const HOUSEKEEPING = /^\$JS\.API\.STREAM\.(LIST|DELETE)\b/;

export interface RetryOptions {
  /** Retry timeouts without limit: the peer may be slow, and its death is detected elsewhere. */
  readonly unlimited?: boolean;
}

/** A connection to a fleet's NATS server. It survives outages of up to `reconnect_timeout`. */
export class Broker {
  readonly title: string;
  readonly js: JetStreamClient;
  /** Fails if the broker is lost or denies a permission, and is cancelled by `close`. */
  readonly scope = new Scope();
  /** The interval of heartbeats, in both directions. */
  readonly heartbeatMs: number;
  readonly reconnectMs: number;
  /** How long a request may take. */
  readonly timeoutMs: number;
  onReconnect: () => void = ignore;
  /** Lasts until the next outage, which loses any request under way. */
  private session = new Scope();
  private readonly reconnected = new Condition();
  private cancelLossTimer = ignore;

  private constructor(
    readonly group: FleetGroup,
    readonly connection: NatsConnection,
    private readonly context: GroupContext,
  ) {
    this.title = titleOf(group);
    this.reconnectMs = context.file.reconnectMs;
    this.heartbeatMs = Math.min(1000, this.reconnectMs / 4);
    this.timeoutMs = Math.max(5000, this.reconnectMs);
    this.js = jetstream(connection, { timeout: this.timeoutMs });
    this.scope.spawn(this.watch());
  }

  static async open(group: FleetGroup, context: GroupContext, connectMs: number): Promise<Broker> {
    const { reconnectMs } = context.file;
    const connection = await dialBroker(group, { connectMs, reconnectMs }, context.scope);
    if (connection.info?.jetstream) return new Broker(group, connection, context);
    await connection.close();
    const message = `the broker of ${titleOf(group)} has no JetStream`;
    throw peerFailure(message, 'start nats-server with -js');
  }

  get isUp(): boolean {
    return this.session.reason === undefined && !this.connection.isClosed();
  }

  /** The most bytes that one message may have. */
  get maxPayload(): number {
    return this.connection.info?.max_payload ?? DEFAULT_MAX_PAYLOAD;
  }

  note(message: string): void {
    this.context.emit({ type: 'note', message });
  }

  /** The message is dropped during an outage. */
  publish(subject: string, data?: Uint8Array): void {
    try {
      if (this.isUp) this.connection.publish(subject, data);
    } catch (thrown) {
      throw this.failureFrom(thrown);
    }
  }

  reply({ reply }: Msg, data?: Uint8Array): void {
    if (reply) this.publish(reply, data);
  }

  /** Subscribes until the scope ends. Subscribers with the same `queue` share its messages. */
  listen(subject: string, scope: Scope, onMessage: (message: Msg) => void, queue?: string): void {
    const subscription = this.connection.subscribe(subject, {
      queue,
      callback: (refusal, message) => {
        try {
          if (refusal) this.scope.fail(brokerFailure(this.group, refusal));
          else onMessage(message);
        } catch (thrown) {
          scope.fail(thrown);
        }
      },
    });
    scope.onCancel(() => subscription.unsubscribe());
  }

  /** Calls `action` at intervals, but not during an outage, so that no peer is blamed for it. */
  every(ms: number, scope: Scope, action: () => void): void {
    const timer = setInterval(() => this.isUp && action(), ms);
    scope.onCancel(() => clearInterval(timer));
  }

  /** Retries idempotent work through outages and transient errors. An outage cancels `session`. */
  async retry<T>(
    scope: Scope,
    work: (session: Scope) => Promise<T>,
    { unlimited = false }: RetryOptions = {},
  ): Promise<T> {
    let deadline: number | undefined;
    for (;;) {
      scope.throwIfCancelled();
      while (!this.isUp) await scope.race(this.reconnected.wait());
      const { session } = this;
      try {
        return await scope.race(session.race(work(session)));
      } catch (thrown) {
        scope.throwIfCancelled();
        if (session.reason !== undefined || (unlimited && thrown instanceof TimeoutError)) {
          deadline = undefined;
          continue;
        }
        deadline ??= systemClock.now() + 2 * this.reconnectMs;
        if (!isTransient(thrown) || systemClock.now() > deadline) throw this.failureFrom(thrown);
      }
      await scope.sleep(systemClock, RETRY_MS);
    }
  }

  /** Runs `cleanUp` with a time limit, if the broker is up, and disconnects. Never rejects. */
  async close(
    cleanUp: () => Promise<unknown> = () => Promise.resolve(),
    { unhurried = false } = {},
  ): Promise<void> {
    this.scope.cancel(CLOSED);
    const limitMs = unhurried ? UNHURRIED_CLOSE_MS : CLOSE_MS;
    const cancelTimer = systemClock.after(limitMs, () => this.session.cancel(CLOSED));
    const flushed = async (): Promise<void> =>
      cleanUp()
        .finally(() => this.connection.flush())
        .then(ignore);
    if (this.isUp) await this.session.race(flushed()).catch(ignore);
    cancelTimer();
    this.cancelLossTimer();
    await this.connection.close().catch(ignore);
  }

  private failureFrom(thrown: unknown): Failure {
    const failure = toFailure(thrown);
    return failure === thrown ? failure : brokerFailure(this.group, thrown);
  }

  /**
   * A publish or subscribe that is refused gets no answer of its own, and the connection stays
   * open. After any other error the broker closes it, which is an outage.
   */
  private onError(error: Error): void {
    const denial = denialIn(error);
    if (denial === undefined && !/maximum (subscriptions|payload)/i.test(error.message)) return;
    const failure = brokerFailure(this.group, error);
    if (denial && HOUSEKEEPING.test(denial.subject)) {
      this.note(`${failure.message}, so streams may be left there`);
    } else this.scope.fail(failure);
  }

  private async watch(): Promise<void> {
    const broker = `the broker of ${this.title}`;
    for await (const status of this.connection.status()) {
      const { type } = status;
      if (type === 'error') {
        this.onError(status.error);
      } else if (type === 'disconnect' && this.session.reason === undefined) {
        this.session.cancel(OUTAGE);
        this.note(`${broker} is out of reach`);
        const lost = peerLost(`${broker} has been away for ${this.reconnectMs / 1000} s`);
        this.cancelLossTimer = systemClock.after(this.reconnectMs, () => this.scope.fail(lost));
      } else if (type === 'reconnect' && this.scope.reason === undefined) {
        this.cancelLossTimer();
        this.session = new Scope();
        this.note(`${broker} is back`);
        this.reconnected.notify();
        this.onReconnect();
      }
    }
    throw brokerFailure(this.group, (await this.connection.closed()) ?? 'it closed the connection');
  }
}

/** True if nobody answered, the broker is still starting, or the queue is not yet recreated. */
function isTransient(thrown: unknown): boolean {
  if (thrown instanceof JetStreamApiError) return thrown.status === 404 || thrown.code === 10008;
  const { cause } = (thrown ?? {}) as Error;
  if (thrown instanceof RequestError) return denialIn(thrown) === undefined;
  return thrown instanceof TimeoutError || cause instanceof RequestError;
}
