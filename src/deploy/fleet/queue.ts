import { AckPolicy, JetStreamApiCodes, JetStreamApiError } from '@nats-io/jetstream';
import { type JetStreamManager, RetentionPolicy, StorageType } from '@nats-io/jetstream';
import { Objm } from '@nats-io/obj';
import { millis, nanos } from '@nats-io/transport-node';

import { ignore } from '../../stream/waiting.js';
import type { Broker } from './broker.js';
import type { Names } from './names.js';

/** The object store keeps a bucket in a stream of this name. */
const BUCKET = 'OBJ_';
const MOST_WAITING_PULLS = 65_536;
/** In times to reconnect, which is also how often the lease is renewed. */
const LEASE = 4;

/**
 * What one run keeps on the broker: a work queue with a consumer for each lane, and a bucket.
 *
 * Both are leased. Their `max_age` is kept a little above their own age, so nothing expires under
 * a driver that lives, however long a job waits, and everything does under one that was killed.
 */
export class Queue {
  readonly ackWaitMs: number;
  private readonly began = Date.now();
  private renewal: Promise<unknown> | undefined;

  constructor(
    private readonly broker: Broker,
    private readonly names: Names,
  ) {
    this.ackWaitMs = Math.ceil(Math.min(10_000, Math.max(1000, broker.reconnectMs / 3)));
  }

  /** Makes whatever is missing, renews the lease, and answers with the subjects of the jobs held. */
  renew(lanes: number): Promise<Set<string>> {
    const renewal = this.provide(lanes).finally(() => {
      if (this.renewal === renewal) this.renewal = undefined;
    });
    return (this.renewal = renewal);
  }

  private async provide(lanes: number): Promise<Set<string>> {
    const { names, broker } = this;
    const manager = await this.manager();
    const lease = nanos(Math.ceil(Date.now() - this.began + LEASE * broker.reconnectMs));
    const held = await manager.streams
      .info(names.stream, { subjects_filter: names.jobs })
      .catch(ifMissing);
    if (held === undefined) {
      await manager.streams.add({
        name: names.stream,
        subjects: [names.jobs],
        retention: RetentionPolicy.Workqueue,
        storage: StorageType.File,
        max_age: lease,
      });
    }
    await new Objm(broker.js).create(names.stream, { ttl: lease });
    for (const stream of this.streams) await manager.streams.update(stream, { max_age: lease });
    for (let lane = 0; lane < lanes; lane++) {
      const name = names.consumer(lane);
      if (await manager.consumers.info(names.stream, name).catch(ifMissing)) continue;
      await manager.consumers.add(names.stream, {
        durable_name: name,
        filter_subject: names.job(lane, '*'),
        ack_policy: AckPolicy.Explicit,
        ack_wait: nanos(this.ackWaitMs),
        // The driver's window bounds the jobs, and the workers bound the deliveries.
        max_ack_pending: -1,
        max_waiting: MOST_WAITING_PULLS,
      });
    }
    return new Set(Object.keys(held?.state.subjects ?? {}));
  }

  /** Removes the streams of the group's runs whose lease has run out, by the broker's clock. */
  async sweep(): Promise<void> {
    const { streams } = await this.manager();
    const now = Date.parse((await streams.info(this.names.stream)).created);
    const over: string[] = [];
    for await (const { config, created } of streams.list()) {
      const isOurs = ['', BUCKET].some((kind) => config.name.startsWith(kind + this.names.prefix));
      if (isOurs && Date.parse(created) + millis(config.max_age) < now) over.push(config.name);
    }
    await Promise.all(over.map((name) => streams.delete(name).catch(ignore)));
  }

  /** Twice, since a renewal under way may make the streams again, or may never be answered. */
  async remove(): Promise<void> {
    const { renewal } = this;
    await this.deleteStreams();
    if (renewal !== undefined) await renewal.catch(ignore).then(() => this.deleteStreams());
  }

  private async deleteStreams(): Promise<void> {
    const { streams } = await this.manager();
    await Promise.all(this.streams.map((name) => streams.delete(name).catch(ignore)));
  }

  private get streams(): string[] {
    return [this.names.stream, BUCKET + this.names.stream];
  }

  private manager(): Promise<JetStreamManager> {
    return this.broker.js.jetstreamManager(false);
  }
}

function ifMissing(thrown: unknown): undefined {
  const missing: number[] = [JetStreamApiCodes.StreamNotFound, JetStreamApiCodes.ConsumerNotFound];
  if (!(thrown instanceof JetStreamApiError) || !missing.includes(thrown.code)) throw thrown;
}
