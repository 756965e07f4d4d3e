import { cancellation } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import type { Failure } from '../../events/failure.js';
import type { NodeStatus, FlowObserver, WorkSpan } from '../engine/status.js';
import { Bridge } from './bridge.js';
import { type FlowMessage, serializeFailure, type Traffic } from './messages.js';
import type { WorkerPort } from './port.js';

/** The bridge to the partition that started this one, which also gets its statuses and failures. */
export class Uplink extends Bridge {
  readonly isAwaited = false;
  readonly isRemoteGroup = false;
  readonly observer: FlowObserver;
  private readonly statuses = new Map<number, NodeStatus>();
  private readonly spans: WorkSpan[] = [];
  private isUrgent = false;

  constructor(port: WorkerPort, wantsSpans: boolean) {
    super(port);
    const sender = (type: 'failed' | 'warning') => (failure: Failure) =>
      port.send({ type, serialized: serializeFailure(failure) });
    this.observer = {
      changed: (node, status, now) => {
        this.statuses.set(node, status);
        if (now) this.hurry();
      },
      failed: sender('failed'),
      warn: sender('warning'),
      idle: (waits) => {
        this.report();
        port.send({ type: 'waits', seen: port.seen, waits });
      },
      ...(wantsSpans && { span: (span: WorkSpan) => void this.spans.push(span) }),
    };
  }

  /** Sends the final statuses, and then `done`. */
  finish(): void {
    this.report();
    this.port.send({ type: 'done' });
    this.port.listen(ignore);
  }

  protected onControl(message: FlowMessage): void {
    const { partition } = this;
    if (message.type === 'stop') partition.stopSources();
    else if (message.type === 'lost') partition.fail(message.failure);
    else if (message.type === 'cancel') {
      partition.scope.cancel(cancellation('ABORTED', 'environment', 'the run was cancelled'));
    }
  }

  protected override statusUpdates(anyway: boolean): Pick<Traffic, 'statuses' | 'spans'> {
    if (!anyway && !this.isUrgent) return super.statusUpdates(anyway);
    const statuses = [...this.statuses];
    this.statuses.clear();
    this.isUrgent = false;
    return { statuses, spans: this.spans.splice(0) };
  }

  private hurry(): void {
    this.isUrgent = true;
    this.wake();
  }

  private report(): void {
    this.isUrgent = true;
    this.flush();
  }
}
