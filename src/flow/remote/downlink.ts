import { ignore } from '../../async/waiting.js';
import { isAlive } from '../engine/status.js';
import type { WiredNode } from '../wiring/graph.js';
import { Bridge } from './bridge.js';
import { deserializeFailure, type FlowMessage } from './messages.js';
import type { WorkerPort } from './port.js';

/** How long a cancelled neighbour gets for its pending promises and its `onEnd`. */
const GRACE_MS = 2500;

/** The bridge to a worker or a group that this partition has started. */
export class Downlink extends Bridge {
  isAwaited = true;
  /** The neighbour has reported that its nodes have ended. */
  isDone = false;
  private cancelTimer = ignore;

  constructor(
    port: WorkerPort,
    private readonly nodes: readonly WiredNode[],
    readonly isRemoteGroup: boolean,
  ) {
    super(port);
  }

  override open(): void {
    const { partition, port } = this;
    super.open();
    partition.scope.onCancel(() => {
      if (!this.isAwaited) return;
      port.send({ type: 'cancel' });
      // A group gets longer, since it first waits `GRACE_MS` for its own workers.
      this.cancelTimer = partition.clock.after(GRACE_MS * (this.isRemoteGroup ? 1.5 : 1), () =>
        this.finish(),
      );
    });
  }

  /** A group that is done answers nothing, so a late release is no reason to wait for it. */
  override flush(): void {
    super.flush();
    if (this.isDone) this.port.idle(this.isRemoteGroup);
  }

  override stopSources(): void {
    this.port.send({ type: 'stop' });
  }

  protected onControl(message: FlowMessage): void {
    const { partition, port } = this;
    if (!this.isAwaited) return;
    switch (message.type) {
      case 'waits':
        this.waits = message.seen === port.sent ? message.waits : [];
        this.stuckNode = undefined;
        // A group has other nodes, which may be at work.
        return port.idle(!this.isRemoteGroup && this.waits.length > 0);
      case 'drained':
        this.stuckNode = this.nodes.find(({ id }) => id === message.node);
        return port.idle(message.seen === port.sent);
      case 'warning':
        return partition.observer.warn?.(deserializeFailure(message.serialized));
      case 'failed':
        return partition.fail(deserializeFailure(message.serialized));
      case 'lost':
        if (!partition.scope.reason) partition.fail(message.failure);
        return this.finish();
      case 'done':
        this.isDone = true;
        // A finished group stays connected for the verdict, but must not keep this process alive.
        port.idle(this.isRemoteGroup);
        return this.finish();
      default:
    }
  }

  private finish(): void {
    const { partition } = this;
    this.cancelTimer();
    this.isAwaited = false;
    this.waits = [];
    for (const { id, name } of this.nodes) {
      const status = partition.statuses[id]!;
      if (!isAlive(status)) continue;
      const isCulprit = partition.failures.some(({ step }) => step === name);
      partition.updateRemoteStatus(id, { ...status, state: isCulprit ? 'failed' : 'cancelled' });
    }
    partition.checkEnded();
  }
}
