import { randomUUID } from 'node:crypto';

import { Scope } from '../../stream/scope.js';
import type { Broker } from './broker.js';
import { Names } from './names.js';
import { Parcels } from './parcels.js';
import { Queue } from './queue.js';
import { Seal } from './seal.js';
import type { Beacon } from './talk.js';

/** One run on the broker, as its driver and each of its workers have it. */
export class Run {
  /** This end's part in it. */
  readonly scope: Scope;
  /** Tells this end from the others. */
  readonly peerId = randomUUID();
  readonly names: Names;
  readonly seal: Seal;
  readonly queue: Queue;
  readonly parcels: Parcels;

  constructor(
    readonly broker: Broker,
    key: Buffer,
    id: string,
  ) {
    this.scope = new Scope(broker.scope);
    this.names = new Names(broker.group.name, id);
    this.seal = new Seal(key, id);
    this.queue = new Queue(broker, this.names);
    this.parcels = new Parcels(this);
  }

  signal(beacon: Beacon): void {
    const { broker, names, seal } = this;
    broker.publish(names.beacon, seal.close(names.beacon, beacon));
  }
}
