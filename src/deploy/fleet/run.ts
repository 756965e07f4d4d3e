import { randomUUID } from 'node:crypto';

import type { Verdict } from '../../events/verdict.js';
import { Scope } from '../../async/scope.js';
import type { Broker } from './broker.js';
import { BrokerNames } from './names.js';
import { BlobStore } from './blob-store.js';
import { JobQueue } from './queue.js';
import { MessageCipher } from './cipher.js';
import { type DriverHeartbeat, FLEET_VERSION, shortened } from './protocol.js';

/** What the driver and each worker hold for one run on a fleet. */
export class FleetRun {
  /** Lasts as long as this process takes part in the run. */
  readonly scope: Scope;
  /** Identifies this process among the driver and the workers. */
  readonly peerId = randomUUID();
  readonly names: BrokerNames;
  readonly cipher: MessageCipher;
  readonly queue: JobQueue;
  readonly blobs: BlobStore;

  constructor(
    readonly broker: Broker,
    key: Buffer,
    id: string,
  ) {
    this.scope = new Scope(broker.scope);
    this.names = new BrokerNames(broker.group.name, id);
    this.cipher = new MessageCipher(key, id);
    this.queue = new JobQueue(broker, this.names);
    this.blobs = new BlobStore(this);
  }

  sendHeartbeat(heartbeat: Omit<DriverHeartbeat, 'version'>): void {
    const { broker, names, cipher } = this;
    const message = { version: FLEET_VERSION, ...heartbeat };
    broker.publish(names.heartbeat, cipher.encrypt(names.heartbeat, message));
  }

  /** The driver's last heartbeat. */
  sendVerdict(purpose: DriverHeartbeat['purpose'], { outcome, exit, failure }: Verdict): void {
    const reason = failure && shortened(failure, this.broker.maxPayload);
    const verdict = { outcome, exit, reason };
    this.sendHeartbeat({ purpose, phase: 'planning', open: [], lastJob: 0, workers: 0, verdict });
  }
}
