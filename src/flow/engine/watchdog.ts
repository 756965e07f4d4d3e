import { Actor, type ActorOwner } from './actor.js';
import { type Deadlock, findDeadlock } from './deadlock.js';
import type { NodeWait, FlowObserver } from './status.js';

/** How long a partition is idle before it looks for a deadlock. */
const IDLE_MS = 20;

interface WatchedPartition extends ActorOwner {
  readonly actors: readonly Actor[];
  readonly neighbours: readonly { isRemoteGroup: boolean; waits: readonly NodeWait[] }[];
  readonly observer: FlowObserver;
}

/** Looks for a deadlock when a partition goes idle. It does not poll, so idling costs nothing. */
export class Watchdog {
  /** A possible deadlock across groups from the last check. Their reports may be stale. */
  suspected: Deadlock | undefined;
  private cancelTimer: (() => void) | undefined;
  private warned = false;

  constructor(private readonly partition: WatchedPartition) {}

  arm(): void {
    this.cancelTimer ??= this.partition.clock.after(IDLE_MS, () => {
      this.cancelTimer = undefined;
      if (!this.partition.scope.reason) this.inspect();
    });
  }

  close(): void {
    this.cancelTimer?.();
  }

  private inspect(): void {
    const { partition } = this;
    // What is on its way to a neighbour makes that neighbour's report stale.
    partition.flush();
    const own = partition.actors.flatMap(({ node, wait, awaited }) =>
      awaited ? [{ node: node.id, toSend: wait === 'output', on: awaited }] : [],
    );
    const behind = (far: boolean): NodeWait[] =>
      partition.neighbours.flatMap(({ isRemoteGroup, waits }) =>
        isRemoteGroup === far ? waits : [],
      );
    const near = [...own, ...behind(false)];
    const deadlock = findDeadlock(partition, near);
    if (deadlock) return this.relieve(deadlock) ? undefined : partition.fail(deadlock.failure);
    partition.observer.idle?.(near);
    const far = behind(true);
    const suspected = far.length > 0 ? findDeadlock(partition, [...near, ...far]) : undefined;
    this.suspected = suspected;
    if (!suspected || this.relieve(suspected) || this.warned) return;
    partition.observer.warn?.(suspected.failure);
    this.warned = true;
  }

  /** Lets a round-robin collector read further ahead. Not in a loop, which would miss those items. */
  private relieve({ nodes }: Deadlock): boolean {
    const { actors, graph } = this.partition;
    const isInLoop = (id: number): boolean => graph.loops.some((loop) => loop.nodes.includes(id));
    const relieved = actors.find(
      ({ node: { id }, wait, inbox }) =>
        nodes.includes(id) && wait === 'input' && !isInLoop(id) && inbox.roundRobin?.growBuffers(),
    );
    relieved?.wake();
    return relieved !== undefined;
  }
}
