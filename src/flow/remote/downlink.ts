import { ignore } from '../../async/waiting.js';
import { isAlive } from '../engine/tally.js';
import type { WiredNode } from '../wiring/graph.js';
import { Bridge } from './bridge.js';
import { failureIn, type Message } from './messages.js';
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
    readonly isFar: boolean,
  ) {
    super(port);
  }

  override open(): void {
    const { site, port } = this;
    super.open();
    site.scope.onCancel(() => {
      if (!this.isAwaited) return;
      port.send({ type: 'cancel' });
      // A group waits that long for its own workers.
      this.cancelTimer = site.clock.after(GRACE_MS * (this.isFar ? 1.5 : 1), () => this.finish());
    });
  }

  /** A group that is done answers nothing, so a late release is no reason to wait for it. */
  override flush(): void {
    super.flush();
    if (this.isDone) this.port.idle(this.isFar);
  }

  override stopSources(): void {
    this.port.send({ type: 'stop' });
  }

  protected hear(message: Message): void {
    const { site, port } = this;
    if (!this.isAwaited) return;
    switch (message.type) {
      case 'waits':
        this.waits = message.seen === port.sent ? message.waits : [];
        this.forsaken = undefined;
        // A group has other nodes, which may be at work.
        return port.idle(!this.isFar && this.waits.length > 0);
      case 'forsaken':
        this.forsaken = this.nodes.find(({ id }) => id === message.node);
        return port.idle(message.seen === port.sent);
      case 'warning':
        return site.observer.warn?.(failureIn(message.mishap));
      case 'failed':
        return site.fail(failureIn(message.mishap));
      case 'lost':
        if (!site.scope.reason) site.fail(message.failure);
        return this.finish();
      case 'done':
        this.isDone = true;
        // A group stays for the verdict.
        port.idle(this.isFar);
        return this.finish();
      default:
    }
  }

  private finish(): void {
    const { site } = this;
    this.cancelTimer();
    this.isAwaited = false;
    this.waits = [];
    for (const { id, name } of this.nodes) {
      const tally = site.tallies[id]!;
      if (!isAlive(tally)) continue;
      const isCulprit = site.failures.some(({ step }) => step === name);
      site.learn(id, { ...tally, state: isCulprit ? 'failed' : 'cancelled' });
    }
    site.review();
  }
}
