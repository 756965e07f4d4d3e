import { cancellation, Scope } from '../../async/scope.js';
import { isSource, type WiredNode } from '../wiring/graph.js';
import type { Edge } from './edge.js';
import { Inbox } from './inbox.js';
import { Outbox } from './outbox.js';
import type { Task, Wait, Work } from './scheduler.js';
import type { Site } from './site.js';
import type { Tally } from './tally.js';

const TURN_MS = 2;
const MAX_STRIDE = 1024;

/** One node while it runs: its ports, its turns and its counts. */
export class Actor implements Task {
  wait: Wait | undefined = 'turn';
  queued = false;
  isRunning = false;
  readonly inbox: Inbox;
  readonly outbox: Outbox;
  readonly scope: Scope;
  readonly tally: Tally;
  /** It takes no further item. */
  stopped = false;
  /** Its `onEnd` is under way. */
  ending = false;
  /** The place of the current item in its batch. */
  at = 0;
  /** The inputs that a raw node has asked for, unless any will do. */
  chosen: readonly Edge[] | undefined;
  /** How many items make a turn, and how many are left of this one. */
  stride: number;
  left: number;
  private life: Work | undefined;
  private downstream: Set<Task> | undefined;
  private since: number;
  private busyBeforeTurn = 0;
  private spanItems = 0;

  constructor(
    readonly node: WiredNode,
    readonly site: Site,
    inputs: readonly Edge[],
    private readonly outputs: readonly Edge[],
  ) {
    const order = outputs.find(({ wired }) => wired.kind === 'order');
    const gathers = order !== undefined && site.graph.nodes[order.wired.to]!.collect === 'gather';
    this.inbox = new Inbox(inputs, node.collect);
    this.outbox = new Outbox(outputs, node, gathers);
    for (const edge of inputs) edge.reader = this;
    for (const edge of outputs) edge.writer = this;
    this.scope = new Scope(site.scope);
    this.tally = site.tallies[node.id]!;
    this.left = this.stride = site.scheduler.lockstep ? MAX_STRIDE : 1;
    this.since = site.clock.now();
  }

  /** Nobody wants what it would still make. */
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

  begin(life: Work): void {
    this.life = life;
    this.wake();
  }

  wake(): void {
    if (this.life !== undefined) this.site.scheduler.wake(this);
  }

  stop(): void {
    this.stopped = true;
    if (isSource(this.node)) this.scope.cancel(cancellation('STOPPED', 'user', 'it was stopped'));
    this.wake();
  }

  enter(state: Tally['state']): void {
    if (this.tally.state === state) return;
    this.tally.state = state;
    this.site.entered(this.node.id);
  }

  resume(): void {
    const { tally, site, outbox, since, wait } = this;
    const start = site.clock.now();
    tally[wait === 'work' ? 'busyMs' : 'waitingMs'] += start - since;
    this.since = start;
    this.isRunning = true;
    const step = this.life!.next();
    this.isRunning = false;
    outbox.flush();
    this.wait = step.done ? undefined : step.value;
    this.since = site.clock.now();
    tally.busyMs += this.since - start;
    tally.itemsOut = outbox.sent;
    const count = isSource(this.node) ? tally.itemsOut : tally.itemsIn;
    if (wait === 'work' || count > this.spanItems) {
      site.worked(
        this.node.id,
        wait === 'work' ? since : start,
        this.since,
        count - this.spanItems,
      );
    }
    this.spanItems = count;
    if (step.done) site.review();
  }

  /** Ends a turn. Slow items make short turns, so that their results and signals get through. */
  *giveWay(): Work {
    const { tally, site } = this;
    if (!site.scheduler.lockstep) {
      const busy = tally.busyMs + site.clock.now() - this.since;
      const fitting = (this.stride * TURN_MS) / (busy - this.busyBeforeTurn);
      this.stride = Math.max(1, Math.floor(Math.min(fitting, this.stride * 2, MAX_STRIDE)));
      this.busyBeforeTurn = busy;
    }
    this.left = this.stride;
    tally.queueHighWater = this.inbox.highWater;
    yield 'turn';
  }

  /** Lets the nodes after it run at once, as far as they can. Answers whether it now has room. */
  makeRoom(): boolean {
    const { outbox, site, tally } = this;
    if (!outbox.full) return true;
    this.downstream ??= this.nodesAfter();
    if (site.scheduler.canLend(this, this.downstream)) {
      const start = site.clock.now();
      site.scheduler.lend(this, this.downstream, () => outbox.isBlocked);
      const lentMs = site.clock.now() - start;
      tally.busyMs -= lentMs;
      tally.waitingMs += lentMs;
    }
    outbox.full = outbox.isBlocked;
    return !outbox.full;
  }

  *room(): Work {
    const { outbox } = this;
    while (outbox.full && outbox.isBlocked) yield 'output';
    outbox.full = false;
  }

  private nodesAfter(): Set<Task> {
    const after = new Set<Actor>([this]);
    for (const { outputs } of after) {
      for (const { reader } of outputs) if (reader instanceof Actor) after.add(reader);
    }
    after.delete(this);
    return after;
  }
}
