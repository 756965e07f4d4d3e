import { type Failure, toFailure } from '../events/failure.js';
import type { Meta } from '../values/item.js';
import { cancellation, Scope } from '../async/scope.js';
import { ignore, Condition } from '../async/waiting.js';
import { failureMeta, type LogEntry, logMeta, readCancel } from './frame-meta.js';
import { Exchange, type ExchangeContext } from './exchange.js';
import { type Frame, frameName, FrameType, protocolError } from './frame.js';
import type { InStream } from './streams.js';

const OVER = cancellation('ABORTED', 'internal', 'the request is over');

/** A request made to this side. Whoever takes it must `answer` it. */
export class IncomingRequest extends Exchange {
  readonly cap: string;
  readonly meta: Meta | undefined;
  /** Cancelled when the request is, when it breaks the protocol, and once it is answered. */
  readonly scope = new Scope();
  inputEnded = false;
  /** CLOSE_STREAM has come. It is remembered, so it cannot overtake the opening of a feed. */
  stopped = false;
  onStop: () => void = ignore;
  private answered = false;
  private readonly untaken: InStream[] = [];
  private readonly arrived = new Condition();

  constructor(context: ExchangeContext, request: Frame, onClose: () => void) {
    super(context, request.id, request.routingId, 'request', onClose);
    this.cap = request.cap ?? '';
    this.meta = request.meta;
    this.scope.onCancel((reason) => this.interrupt(reason));
  }

  /** Whether `nextStream` may yet return a stream. */
  get hasMoreStreams(): boolean {
    return this.untaken.length > 0 || !this.inputEnded;
  }

  /** Whether the request is waiting for more input, or for credit to send with. */
  get awaitsOtherEnd(): boolean {
    const lacksInput = !this.inputEnded && !this.inbound.some(({ hasUnread }) => hasUnread);
    return lacksInput || this.outbound.some(({ lacksCredit }) => lacksCredit);
  }

  /** The argument streams as they start; `undefined` after the requester's END. */
  async nextStream(): Promise<InStream | undefined> {
    for (;;) {
      this.scope.throwIfCancelled();
      if (this.untaken.length > 0 || this.inputEnded) return this.untaken.shift();
      await this.arrived.wait();
    }
  }

  log(entry: LogEntry): void {
    this.send({ type: FrameType.LOG, id: this.id, meta: this.fitted(logMeta(entry)) });
  }

  /** Sends the last frame. A cancelled request reports its cancellation, whatever its result. */
  answer(failure?: Failure, { namesKind = false } = {}): void {
    if (this.answered) return;
    const outcome = this.scope.failure ?? this.scope.reason ?? failure;
    if (outcome === undefined) {
      this.sendLast({
        type: FrameType.END,
        id: this.id,
        eof: true,
        meta: { exit_code: 0, progress: 1 },
      });
    } else {
      const meta = { ...failureMeta(outcome), capdag_kind: namesKind ? outcome.kind : undefined };
      this.sendLast({ type: FrameType.ERR, id: this.id, meta: this.fitted(meta) });
    }
    this.abandon(OVER);
  }

  abandon(failure: Failure): void {
    this.answered = true;
    this.forget();
    this.scope.cancel(failure);
  }

  protected refuse(thrown: unknown): void {
    this.scope.fail(toFailure(thrown));
  }

  protected receiveStream(stream: InStream): void {
    if (stream.output !== undefined) throw protocolError('an argument stream names an output');
    this.untaken.push(stream);
    this.arrived.notify();
  }

  protected receiveOther(frame: Frame): void {
    switch (frame.type) {
      case FrameType.END:
        this.requireStreamsEnded();
        this.inputEnded = true;
        return this.arrived.notify();
      case FrameType.CANCEL:
        return this.scope.cancel(readCancel(frame));
      case FrameType.CLOSE_STREAM:
        this.stopped = true;
        return this.onStop();
      case FrameType.LOG:
        return;
      default:
        throw protocolError(`a ${frameName(frame.type)} frame came in a request`);
    }
  }

  private interrupt(reason: Failure): void {
    this.close(reason);
    for (const stream of this.inbound) stream.close();
    this.arrived.notify();
  }
}
