import type { Clock } from '../../async/clock.js';
import { cancellation, Scope } from '../../async/scope.js';
import { Failure } from '../../events/failure.js';
import { isSource, type WiredNode } from '../wiring/graph.js';
import type { GraphStatus } from './deadlock.js';
import type { Edge } from './edge.js';
import { NodeInbox } from './inbox.js';
import { NodeOutbox } from './outbox.js';
import { type Coroutine, type ScheduledTask, TaskScheduler, type WaitReason } from './scheduler.js';
import type { NodeStatus } from './status.js';

const TURN_MS = 2;
const MAX_TURN_SIZE = 1024;

/** What an actor needs of its partition. */
export interface ActorOwner extends GraphStatus {
  readonly clock: Clock;
  readonly scope: Scope;
  readonly scheduler: TaskScheduler;
  fail(failure: Failure): void;
  abandon(node: WiredNode): void;
  flush(): void;
  stateChanged(node: number): void;
  recordWork(node: number, from: number, to: number, items: number): void;
  checkEnded(): void;
}

/** One node while it runs: its ports, its turns and its counts. */
export class Actor implements ScheduledTask {
  wait: WaitReason | undefined = 'turn';
  queued = false;
  isRunning = false;
  readonly inbox: NodeInbox;
  readonly outbox: NodeOutbox;
  readonly scope: Scope;
  readonly status: NodeStatus;
  /** The node takes no further item. */
  stopped = false;
  /** The node's `onEnd` is under way. */
  ending = false;
  /** The index of the current item in its batch. */
  itemIndex = 0;
  /** The inputs that a raw node has asked for, unless any will do. */
  chosen: readonly Edge[] | undefined;
  /** How many items make a turn, and how many are left of this one. */
  turnSize: number;
  leftInTurn: number;
  private coroutine: Coroutine | undefined;
  private downstream: Set<ScheduledTask> | undefined;
  private since: number;
  private busyBeforeTurn = 0;
  private spanItems = 0;

  constructor(
    readonly node: WiredNode,
    readonly partition: ActorOwner,
    inputs: readonly Edge[],
    private readonly outputs: readonly Edge[],
  ) {
    const order = outputs.find(({ wired }) => wired.kind === 'order');
    const gathers =
      order !== undefined && partition.graph.nodes[order.wired.to]!.collect === 'gather';
    this.inbox = new NodeInbox(inputs, node.collect);
    this.outbox = new NodeOutbox(outputs, node, gathers);
    for (const edge of inputs) edge.reader = this;
    for (const edge of outputs) edge.writer = this;
    this.scope = new Scope(partition.scope);
    this.status = partition.statuses[node.id]!;
    this.leftInTurn = this.turnSize = partition.scheduler.lockstep ? MAX_TURN_SIZE : 1;
    this.since = partition.clock.now();
  }

  /** The node is cancelled, or all of its readers have stopped. */
  get halted(): boolean {
    return this.scope.reason !== undefined || this.outbox.unwanted;
  }

  /** The nodes that it waits for, if it waits for nodes and for nothing else. */
  get awaited(): number[] | undefined {
    if (this.queued) return undefined;
    if (this.wait === 'output') return this.outbox.blocking.map(({ wired }) => wired.to);
    if (this.wait !== 'input') return undefined;
    return (this.chosen ?? this.inbox.awaited).map(({ wired }) => wired.from);
  }

  begin(coroutine: Coroutine): void {
    this.coroutine = coroutine;
    this.wake();
  }

  wake(): void {
    if (this.coroutine !== undefined) this.partition.scheduler.wake(this);
  }

  stop(): void {
    this.stopped = true;
    if (isSource(this.node)) this.scope.cancel(cancellation('STOPPED', 'user', 'it was stopped'));
    this.wake();
  }

  setState(state: NodeStatus['state']): void {
    if (this.status.state === state) return;
    this.status.state = state;
    this.partition.stateChanged(this.node.id);
  }

  resume(): void {
    const { status, partition, outbox, since, wait } = this;
    const start = partition.clock.now();
    status[wait === 'work' ? 'busyMs' : 'waitingMs'] += start - since;
    this.since = start;
    this.isRunning = true;
    const step = this.coroutine!.next();
    this.isRunning = false;
    outbox.flush();
    this.wait = step.done ? undefined : step.value;
    this.since = partition.clock.now();
    status.busyMs += this.since - start;
    status.itemsOut = outbox.sent;
    const count = isSource(this.node) ? status.itemsOut : status.itemsIn;
    if (wait === 'work' || count > this.spanItems) {
      partition.recordWork(
        this.node.id,
        wait === 'work' ? since : start,
        this.since,
        count - this.spanItems,
      );
    }
    this.spanItems = count;
    if (step.done) partition.checkEnded();
  }

  /** Ends a turn. Slow items make short turns, so that their results and signals get through. */
  *endTurn(): Coroutine {
    const { status, partition } = this;
    if (!partition.scheduler.lockstep) {
      const busy = status.busyMs + partition.clock.now() - this.since;
      const fitting = (this.turnSize * TURN_MS) / (busy - this.busyBeforeTurn);
      this.turnSize = Math.max(1, Math.floor(Math.min(fitting, this.turnSize * 2, MAX_TURN_SIZE)));
      this.busyBeforeTurn = busy;
    }
    this.leftInTurn = this.turnSize;
    status.queueHighWater = this.inbox.highWater;
    yield 'turn';
  }

  /** Runs the downstream nodes now, from within this one. Returns whether the outputs have room. */
  makeRoom(): boolean {
    const { outbox, partition, status } = this;
    if (!outbox.full) return true;
    this.downstream ??= this.nodesAfter();
    if (partition.scheduler.canRunNested(this, this.downstream)) {
      const start = partition.clock.now();
      partition.scheduler.runNested(this, this.downstream, () => outbox.isBlocked);
      const nestedMs = partition.clock.now() - start;
      status.busyMs -= nestedMs;
      status.waitingMs += nestedMs;
    }
    outbox.full = outbox.isBlocked;
    return !outbox.full;
  }

  *waitForRoom(): Coroutine {
    const { outbox } = this;
    while (outbox.full && outbox.isBlocked) yield 'output';
    outbox.full = false;
  }

  private nodesAfter(): Set<ScheduledTask> {
    const after = new Set<Actor>([this]);
    for (const { outputs } of after) {
      for (const { reader } of outputs) if (reader instanceof Actor) after.add(reader);
    }
    after.delete(this);
    return after;
  }
}
