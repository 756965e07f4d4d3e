import { ignore } from '../../async/waiting.js';
import { isAlive } from '../engine/status.js';
import type { WiredNode } from '../wiring/graph.js';
import { Bridge } from './bridge.js';
import { deserializeFailure, type Message } from './messages.js';
import type { Port } from './port.js';

/** Time for a cancelled node's promise, and then for its `onEnd`. A node that spins takes it all. */
const GRACE_MS = 2500;

/** The bridge to a worker or a group that this site has set to work. */
export class Downlink extends Bridge {
  isAwaited = true;
  /** It has said that its nodes have ended. */
  isDone = false;
  private cancelTimer = ignore;

  constructor(
    port: Port,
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
      // A group waits that long for its own workers.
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

  protected onControl(message: Message): void {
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
        // A group stays for the verdict.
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
