import { randomUUID } from 'node:crypto';

import type { Verdict } from '../../events/verdict.js';
import { Scope } from '../../async/scope.js';
import type { Broker } from './broker.js';
import { Names } from './names.js';
import { Parcels } from './parcels.js';
import { Queue } from './queue.js';
import { Seal } from './seal.js';
import { type Beacon, FLEET_VERSION, shortened } from './talk.js';

/** What the driver and each worker hold for one run on a fleet. */
export class Run {
  /** Lasts as long as this process takes part in the run. */
  readonly scope: Scope;
  /** Identifies this process among the driver and the workers. */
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

  signal(beacon: Omit<Beacon, 'version'>): void {
    const { broker, names, seal } = this;
    broker.publish(names.beacon, seal.close(names.beacon, { version: FLEET_VERSION, ...beacon }));
  }

  /** The driver's last heartbeat. */
  signalVerdict(purpose: Beacon['purpose'], { outcome, exit, failure }: Verdict): void {
    const reason = failure && shortened(failure, this.broker.maxPayload);
    const verdict = { outcome, exit, reason };
    this.signal({ purpose, phase: 'planning', open: [], lastJob: 0, workers: 0, verdict });
  }
}
