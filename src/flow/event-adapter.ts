import { systemClock } from '../async/clock.js';
import type { Scope } from '../async/scope.js';
import type { CommandEvent } from '../events/command-events.js';
import { cutShort, type Emit, type StepEvent, type StepState } from '../events/events.js';
import type { Failure } from '../events/failure.js';
import { Throttle } from '../execute/throttle.js';
import type { NodeStatus, FlowObserver, WorkSpan } from './engine/status.js';
import { isSource, type WiredGraph } from './wiring/graph.js';

/** Turns the status of a flow's nodes into step events. Each item taken counts as one call. */
export class EventAdapter implements FlowObserver {
  readonly span?: (span: WorkSpan) => void;
  /** Called for each node that has ended successfully. */
  onDone: ((node: number) => void) | undefined;
  private readonly statuses = new Map<number, NodeStatus>();
  private readonly throttle = new Throttle<number>(systemClock, (node) => this.emitStep(node));
  private readonly written = new Map<number, number>();
  private readonly ended = new Set<number>();

  constructor(
    private readonly graph: WiredGraph,
    private readonly emit: Emit<CommandEvent>,
    /** The run's, which says whether a person has aborted it. */
    private readonly scope: Scope,
    wantsSpans: boolean,
  ) {
    if (!wantsSpans) return;
    this.span = ({ node, start, end, items: runs }) => {
      const [startMs, endMs] = [start - performance.timeOrigin, end - performance.timeOrigin];
      emit({ type: 'span', ...this.identityOf(node), startMs, endMs, runs, fused: false });
    };
  }

  changed(node: number, status: NodeStatus, now: boolean): void {
    this.statuses.set(node, status);
    this.throttle.changed(node, now);
    if (status.state === 'done') this.onDone?.(node);
  }

  warn({ message }: Failure): void {
    this.emit({ type: 'log', level: 'warn', message });
  }

  close(): void {
    this.throttle.flush();
  }

  private cutShort(): Pick<StepEvent, 'state' | 'abortedBy'> {
    const [failed] = [...this.statuses].find(([, { state }]) => state === 'failed') ?? [];
    if (failed === undefined) return cutShort(this.scope.reason);
    return { state: 'aborted', abortedBy: this.graph.nodes[failed]!.name };
  }

  private identityOf(index: number): { step: string; index: number; urn: string } {
    return { step: this.graph.nodes[index]!.name, index, urn: '' };
  }

  private emitStep(id: number): void {
    const node = this.graph.nodes[id]!;
    const { itemsIn, itemsOut, busyMs, waitingMs, queueHighWater, ...status } =
      this.statuses.get(id)!;
    const state: StepState = status.state === 'starting' ? 'running' : status.state;
    if (state === 'done') this.ended.add(id);
    if (node.parts.at(-1)?.isSink) {
      this.emit({ type: 'written', items: itemsIn - (this.written.get(id) ?? 0) });
      this.written.set(id, itemsIn);
    }
    const failed = Number(state === 'failed');
    const started = Math.max(failed, isSource(node) ? 1 : itemsIn);
    const done = isSource(node) ? Number(state === 'done') : started - failed;
    const total = state === 'done' ? started : undefined;
    const times = { busyMs, workMs: busyMs, waitingMs, crowdedMs: 0 };
    this.emit({
      type: 'step',
      ...this.identityOf(id),
      state,
      ...(state === 'cancelled' && this.cutShort()),
      progress: Number(state === 'done'),
      runProgress: this.ended.size / this.graph.nodes.length,
      runs: { started, done, failed, skipped: 0, retried: 0, reused: 0, total },
      statistics: { itemsOut, bytesIn: 0, bytesOut: 0, ...times, queueHighWater },
    });
  }
}
