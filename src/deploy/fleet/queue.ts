import { AckPolicy, DiscardPolicy, JetStreamApiCodes, JetStreamApiError } from '@nats-io/jetstream';
import { type JetStreamManager, RetentionPolicy, StorageType } from '@nats-io/jetstream';
import { millis, nanos } from '@nats-io/transport-node';

import { ignore } from '../../async/waiting.js';
import type { Broker } from './broker.js';
import type { BrokerNames } from './names.js';

/** JetStream's code for an account in which every stream must state its size. */
const MAX_BYTES_REQUIRED = 10113;
/**
 * The size that a stream states where it must. It is reserved for the whole run, and holds
 * thousands of jobs.
 */
const RESERVED_BYTES = 1 << 20;
const MAX_WAITING_PULLS = 65_536;
/** In multiples of `reconnect_timeout`, which is also the interval between renewals. */
const LEASE = 4;

/**
 * One run's JetStream work queue, with a consumer for each cap.
 *
 * The queue is leased: the driver keeps its `max_age` a little above its age. So no job expires
 * while the driver lives, and all do if it is killed.
 */
export class JobQueue {
  readonly ackWaitMs: number;
  /** What the stream may hold. */
  maxBytes = Infinity;
  private readonly began = Date.now();
  private renewal: Promise<unknown> | undefined;

  constructor(
    private readonly broker: Broker,
    private readonly names: BrokerNames,
  ) {
    this.ackWaitMs = Math.ceil(Math.min(10_000, Math.max(1000, broker.reconnectMs / 3)));
  }

  /** Creates whatever is missing, renews the lease, and returns the subjects of the queued jobs. */
  renew(capCount: number): Promise<Set<string>> {
    const renewal = this.provide(capCount).finally(() => {
      if (this.renewal === renewal) this.renewal = undefined;
    });
    return (this.renewal = renewal);
  }

  private async provide(capCount: number): Promise<Set<string>> {
    const { names, broker } = this;
    const manager = await this.manager();
    const lease = nanos(Math.ceil(Date.now() - this.began + LEASE * broker.reconnectMs));
    const held = await manager.streams
      .info(names.stream, { subjects_filter: names.jobs })
      .catch(ifMissing);
    if (held !== undefined) await manager.streams.update(names.stream, { max_age: lease });
    else {
      await this.addStream(lease).catch(async (thrown) => {
        if (!(thrown instanceof JetStreamApiError)) throw thrown;
        // Killed runs may have used up the account's streams. With no stream of our own to date,
        // the broker's clock cannot be read.
        await this.sweep(Date.now()).catch(ignore);
        await this.addStream(lease);
      });
    }
    for (let capIndex = 0; capIndex < capCount; capIndex++) {
      const name = names.consumer(capIndex);
      if (await manager.consumers.info(names.stream, name).catch(ifMissing)) continue;
      await manager.consumers.add(names.stream, {
        durable_name: name,
        filter_subject: names.job(capIndex, '*'),
        ack_policy: AckPolicy.Explicit,
        ack_wait: nanos(this.ackWaitMs),
        // The driver's window bounds the jobs, and the workers bound the deliveries.
        max_ack_pending: -1,
        max_waiting: MAX_WAITING_PULLS,
      });
    }
    return new Set(Object.keys(held?.state.subjects ?? {}));
  }

  private async addStream(lease: number): Promise<void> {
    const { streams } = await this.manager();
    const config = {
      name: this.names.stream,
      subjects: [this.names.jobs],
      retention: RetentionPolicy.Workqueue,
      storage: StorageType.File,
      // A full stream must refuse a job, and not drop an older one.
      discard: DiscardPolicy.New,
      max_age: lease,
    };
    await streams.add(config).catch((thrown) => {
      if (!(thrown instanceof JetStreamApiError) || thrown.code !== MAX_BYTES_REQUIRED)
        throw thrown;
      this.maxBytes = RESERVED_BYTES;
      return streams.add({ ...config, max_bytes: RESERVED_BYTES });
    });
  }

  /** Deletes the group's streams whose lease has expired. `now` defaults to the broker's time. */
  async sweep(now?: number): Promise<void> {
    const { streams } = await this.manager();
    now ??= Date.parse((await streams.info(this.names.stream)).created);
    const over: string[] = [];
    for await (const { config, created } of streams.list()) {
      const isOurs = config.name.startsWith(this.names.prefix);
      if (isOurs && Date.parse(created) + millis(config.max_age) < now) over.push(config.name);
    }
    await Promise.all(over.map((name) => streams.delete(name).catch(ignore)));
  }

  /** Deletes twice, since a renewal under way may recreate the stream, or may never be answered. */
  async remove(): Promise<void> {
    const { renewal } = this;
    await this.deleteStream();
    if (renewal !== undefined) await renewal.catch(ignore).then(() => this.deleteStream());
  }

  private async deleteStream(): Promise<void> {
    const { streams } = await this.manager();
    await streams.delete(this.names.stream).catch(ignore);
  }

  private manager(): Promise<JetStreamManager> {
    return this.broker.js.jetstreamManager(false);
  }
}

function ifMissing(thrown: unknown): undefined {
  const missing: number[] = [JetStreamApiCodes.StreamNotFound, JetStreamApiCodes.ConsumerNotFound];
  if (!(thrown instanceof JetStreamApiError) || !missing.includes(thrown.code)) throw thrown;
}
