import type { Clock } from '../../async/clock.js';
import { collateral, Scope } from '../../async/scope.js';
import { deferred } from '../../async/waiting.js';
import type { Failure } from '../../events/failure.js';
import { isSource, type WiredGraph, type WiredNode } from '../wiring/graph.js';
import { Actor, type ActorOwner } from './actor.js';
import { Edge, type Waker } from './edge.js';
import { lifecycle } from './lifecycle.js';
import { Loop } from './loop.js';
import { TaskScheduler } from './scheduler.js';
import { initialStatus, type NodeStatus, type NodeWait, type FlowObserver } from './status.js';
import { Watchdog } from './watchdog.js';

interface PartitionOptions {
  readonly clock: Clock;
  readonly scope: Scope;
  readonly lockstep?: boolean;
  readonly observer?: FlowObserver;
  /** The neighbour that leads to a node, if the node runs elsewhere. */
  readonly routeOf?: (node: number) => Neighbour | undefined;
  /** A farm's worker sees too little of a loop to close it, unless the worker is the whole loop. */
  readonly isWorker?: boolean;
}

/** A connection to another partition: a worker, a group, or the one that started this one. */
export interface Neighbour extends Waker {
  /** The neighbour is another group, whose reported waits cannot prove a deadlock. */
  readonly isRemoteGroup: boolean;
  /** This partition cannot end before the neighbour has. */
  readonly isAwaited: boolean;
  /** What the neighbour's nodes wait for, as far as that is known and current. */
  readonly waits: readonly NodeWait[];
  /** A node of the neighbour that still awaited a promise when its event loop drained. */
  readonly stuckNode: WiredNode | undefined;
  join(partition: Partition, inward: readonly Edge[], outward: readonly Edge[]): void;
  /** Begins to listen. */
  open(): void;
  flush(): void;
  stopSources(): void;
}

/** The part of a graph that runs on one thread, with the edges that touch it or pass through. */
export class Partition implements ActorOwner {
  readonly clock: Clock;
  readonly scope: Scope;
  readonly scheduler: TaskScheduler;
  readonly observer: FlowObserver;
  readonly statuses: readonly NodeStatus[];
  readonly failures: Failure[] = [];
  readonly actors: Actor[] = [];
  readonly neighbours: Neighbour[];
  readonly watchdog: Watchdog = new Watchdog(this);
  private readonly edges = new Map<number, Edge>();
  private readonly loops: Loop[] = [];
  private readonly ended = deferred();

  constructor(
    readonly graph: WiredGraph,
    private readonly options: PartitionOptions,
  ) {
    this.clock = options.clock;
    this.scope = new Scope(options.scope);
    this.observer = options.observer ?? {};
    this.scheduler = new TaskScheduler(this.clock, options.lockstep ?? false, () => this.onIdle());
    this.statuses = graph.nodes.map(initialStatus);
    const routes = graph.nodes.map(({ id }) => options.routeOf?.(id));
    this.neighbours = [...new Set(routes)].filter((route) => route !== undefined);

    // Each end of an edge is a local node, or the neighbour that leads to a remote one.
    const ports = new Map<unknown, { reads: Edge[]; writes: Edge[] }>();
    for (const end of [...graph.nodes.keys(), ...this.neighbours]) {
      ports.set(end, { reads: [], writes: [] });
    }
    for (const wired of graph.edges) {
      const [from, to] = [routes[wired.from], routes[wired.to]];
      if (from !== undefined && from === to) continue;
      const edge = new Edge(wired);
      this.edges.set(wired.id, edge);
      ports.get(from ?? wired.from)!.writes.push(edge);
      ports.get(to ?? wired.to)!.reads.push(edge);
    }
    for (const node of graph.nodes.filter(({ id }) => routes[id] === undefined)) {
      const { reads, writes } = ports.get(node.id)!;
      this.actors.push(new Actor(node, this, reads, writes));
    }
    this.addLoops();
    for (const neighbour of this.neighbours) {
      const { reads, writes } = ports.get(neighbour)!;
      neighbour.join(this, writes, reads);
    }
  }

  /** Settles when every node has ended, well or not. See `failures` and `scope.reason`. */
  async run(): Promise<void> {
    for (const actor of this.actors) actor.begin(lifecycle(actor));
    this.scope.onCancel(() => {
      this.scheduler.lockstep = false;
      for (const edge of this.edges.values()) edge.close();
      for (const actor of this.actors) actor.wake();
    });
    for (const neighbour of this.neighbours) neighbour.open();
    this.checkEnded();
    await this.ended.promise;
    this.watchdog.close();
    this.scope.close();
  }

  fail(failure: Failure): void {
    this.failures.push(failure);
    this.observer.failed?.(failure);
    this.scope.cancel(collateral(failure));
  }

  /** Warns that a node's promise has outlasted a cancellation, and is no longer awaited. */
  abandon({ name }: WiredNode): void {
    const reason = this.scope.reason!;
    this.observer.warn?.(reason.with({ message: `node ${name} was left behind, still at work` }));
  }

  /** Stops every source, so that the graph drains. */
  stopSources(): void {
    for (const actor of this.actors) if (isSource(actor.node)) actor.stop();
    for (const neighbour of this.neighbours) neighbour.stopSources();
  }

  flush(): void {
    for (const neighbour of this.neighbours) neighbour.flush();
  }

  updateRemoteStatus(node: number, update: NodeStatus): void {
    const status = this.statuses[node]!;
    const isNew = status.state !== update.state;
    Object.assign(status, update);
    if (isNew) this.stateChanged(node);
    else this.observer.changed?.(node, status, false);
  }

  stateChanged(node: number): void {
    for (const loop of this.loops) loop.review();
    this.observer.changed?.(node, this.statuses[node]!, true);
  }

  recordWork(node: number, from: number, to: number, items: number): void {
    const { timeOrigin } = performance;
    this.observer.changed?.(node, this.statuses[node]!, false);
    this.observer.span?.({ node, start: timeOrigin + from, end: timeOrigin + to, items });
  }

  /** Called when a node or a neighbour has ended. */
  checkEnded(): void {
    if (this.isOver) this.ended.resolve();
  }

  /** No node of this partition can run for the moment. */
  onIdle(): void {
    if (!this.isOver) this.watchdog.arm();
  }

  private get isOver(): boolean {
    return !this.neighbours.some((n) => n.isAwaited) && !this.actors.findLast((a) => a.wait);
  }

  private addLoops(): void {
    const here = (ids: readonly number[]): Edge[] => ids.flatMap((id) => this.edges.get(id) ?? []);
    for (const { nodes, inner, back } of this.graph.loops) {
      if (here(back).length === 0 || (this.options.isWorker && nodes.length > 1)) continue;
      const [members, within] = [new Set(nodes), new Set(inner)];
      const entries = [...this.edges.values()].filter(
        ({ wired }) => members.has(wired.to) && !within.has(wired.id),
      );
      const allStarted = (): boolean =>
        nodes.every((id) => this.statuses[id]!.state !== 'starting');
      this.loops.push(new Loop(entries, here(inner), here(back), allStarted));
    }
  }
}
