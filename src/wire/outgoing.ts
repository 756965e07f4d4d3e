import { Failure, toFailure } from '../events/failure.js';
import type { Meta } from '../values/item.js';
import { afterPromises, type Deferred, deferred, ignore } from '../async/waiting.js';
import { failureMeta, type LogEntry, readErr, readLog } from './frame-meta.js';
import { Exchange, type ExchangeContext } from './exchange.js';
import { type Frame, type FrameId, frameName, FrameType, protocolError } from './frame.js';
import type { InStream } from './streams.js';

export interface RequestHead {
  readonly cap: string;
  readonly routingId?: FrameId;
  readonly meta?: Meta;
}

const EMPTY = Buffer.alloc(0);

/** A request made from here. A listener that throws ends the request with what it threw. */
export class OutgoingRequest extends Exchange {
  onStream: (stream: InStream) => void = (stream) => stream.close();
  onLog: (entry: LogEntry) => void = ignore;
  /** Called at a successful END, before the request settles. */
  onEnd: () => void = ignore;
  /** Called at any other ending, before the streams are failed. */
  onFailure: (failure: Failure) => void = ignore;
  /** Equal for requests that work on the same row. Unset if the request only holds a shared value. */
  rowId: unknown = this;
  private failure: Failure | undefined;
  private hasAnswered = false;
  private readonly unanswered: ExchangeContext['unanswered'];
  /** Created on first use. */
  private outcome: Deferred<void> | undefined;

  constructor(context: ExchangeContext, id: FrameId, head: RequestHead, onClose: () => void) {
    super(context, id, head.routingId, 'response', onClose);
    this.unanswered = context.unanswered;
    const { cap, meta } = head;
    this.send({
      type: FrameType.REQ,
      id,
      cap,
      meta,
      contentType: 'application/cbor',
      payload: EMPTY,
    });
  }

  /** Settles with the request. */
  get ended(): Promise<void> {
    this.outcome ??= deferred();
    if (this.closed) this.settle();
    return this.outcome.promise;
  }

  endInput(): void {
    this.send({ type: FrameType.END, id: this.id, eof: true });
  }

  /** Asks for its live feeds to be closed. The request goes on to its own end. */
  closeFeeds(): void {
    this.sendControl({ type: FrameType.CLOSE_STREAM, id: this.id });
  }

  /** Ends the request at once with `outcome`, without waiting for the other side's answer. */
  cancel(reason: Failure, outcome = reason): void {
    const meta = this.fitted(failureMeta(reason));
    const frame = { type: FrameType.CANCEL, id: this.id, forceKill: false, meta };
    if (reason.code === 'CANCELLED' && !this.closed) this.unanswered.set(this.id, frame);
    this.sendControl(frame);
    this.abandon(outcome);
  }

  override receive(frame: Frame): void {
    if (!this.hasAnswered) super.receive(frame);
  }

  abandon(failure: Failure): void {
    if (this.closed) return;
    this.closed = true;
    this.failure = failure;
    this.onFailure(failure);
    this.close(failure);
    this.forget();
    this.settle();
  }

  protected refuse(thrown: unknown): void {
    const failure = toFailure(thrown);
    this.cancel(failure.with({ code: 'ABORTED' }), failure);
  }

  protected receiveStream(stream: InStream): void {
    this.onStream(stream);
  }

  protected receiveOther(frame: Frame): void {
    switch (frame.type) {
      case FrameType.LOG:
        return this.onLog(readLog(frame));
      case FrameType.ERR:
        return this.failAfterItems(readErr(frame));
      case FrameType.END:
        return this.end(frame);
      default:
        throw protocolError(`a ${frameName(frame.type)} frame came in a response`);
    }
  }

  /** Lets readers take the items that came with the failure, before the failure cancels them. */
  private failAfterItems(failure: Failure): void {
    if (!this.inbound.some(({ hasUnread }) => hasUnread)) return this.abandon(failure);
    this.hasAnswered = true;
    afterPromises(() => this.abandon(failure));
  }

  private end({ meta }: Frame): void {
    try {
      if (meta?.exit_code !== 0) {
        const message = 'the response ended without exit_code 0';
        throw new Failure({ kind: 'CartridgeExecutionFailed', class: 'internal', message });
      }
      this.requireStreamsEnded();
      this.onEnd();
    } catch (thrown) {
      return this.abandon(toFailure(thrown));
    }
    this.close();
    this.forget();
    this.settle();
  }

  private settle(): void {
    if (this.failure) this.outcome?.reject(this.failure);
    else this.outcome?.resolve();
  }
}
