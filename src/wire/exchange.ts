import { Condition, ignore } from '../async/waiting.js';
import type { Failure } from '../events/failure.js';
import type { Meta } from '../values/item.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import { type Frame, type FrameId, FrameType, protocolError, required } from './frame.js';
import type { Link } from './link.js';
import { InStream, OutStream, type StreamHeader, type StreamOwner } from './streams.js';

export interface ExchangeContext {
  readonly link: Link;
  readonly folder: SpoolFolder;
  /** The CANCELs of an abort that the other side has yet to answer. */
  readonly unanswered: Map<FrameId, Frame>;
}

const MAX_STREAMS = 1024;

/** One request as either end sees it: the streams that go each way, and their credit. */
export abstract class Exchange implements StreamOwner {
  readonly link: Link;
  readonly folder: SpoolFolder;
  /** Nothing more is sent or taken. */
  closed = false;
  /** Called for each frame sent or received, since it may change which side is waiting. */
  onTraffic: () => void = ignore;
  readonly inbound: InStream[] = [];
  readonly outbound: OutStream[] = [];
  private seq = 0;
  private readonly changed = new Condition();

  protected constructor(
    { link, folder }: ExchangeContext,
    readonly id: FrameId,
    private readonly routingId: FrameId | undefined,
    readonly credits: 'request' | 'response',
    /** Removes the request from its session. */
    protected readonly forget: () => void,
  ) {
    this.link = link;
    this.folder = folder;
  }

  openStream(header: StreamHeader, streamId = String(this.outbound.length)): OutStream {
    const stream = new OutStream(this, streamId, header);
    this.outbound.push(stream);
    return stream;
  }

  /** Sends a frame with the next sequence number. */
  send(frame: Frame): void {
    if (this.closed) return;
    frame.seq = this.seq;
    this.sendControl(frame);
    this.seq++;
  }

  grant(streamId: string, credit: number): void {
    const meta = { credit_dir: this.credits };
    this.sendControl({ type: FrameType.CREDIT, id: this.id, streamId, credit, meta });
  }

  /** Resolves when there may be credit, or room on the link, or the request is over. */
  wait(what: 'credit' | 'link'): Promise<void> {
    const changed = this.changed.wait();
    return what === 'credit' ? changed : Promise.race([changed, this.link.changed.wait()]);
  }

  /** A frame that breaks the protocol ends this request and no other. */
  receive(frame: Frame): void {
    if (this.closed) return;
    try {
      this.route(frame);
      this.onTraffic();
    } catch (thrown) {
      this.refuse(thrown);
    }
  }

  /** Ends the request on this side only, because the link is gone. */
  abstract abandon(failure: Failure): void;
  protected abstract refuse(thrown: unknown): void;
  protected abstract receiveStream(stream: InStream): void;
  protected abstract receiveOther(frame: Frame): void;

  protected sendControl(frame: Frame): void {
    if (this.closed) return;
    frame.routingId = this.routingId;
    this.link.send(frame);
    this.onTraffic();
  }

  /** Cuts the message to fit whatever frame size was agreed. */
  protected fitted(meta: Meta): Meta {
    return { ...meta, message: String(meta.message).slice(0, this.link.protocol.maxFrame >> 2) };
  }

  protected requireStreamsEnded(): void {
    for (const stream of this.inbound) {
      if (!stream.ended) throw protocolError(`END came while the stream ${stream.label} was open`);
    }
  }

  protected close(failure?: Failure): void {
    this.closed = true;
    if (failure) for (const stream of this.inbound) stream.fail(failure);
    this.changed.notify();
  }

  /** Sends the request's last frame, even after `close`. */
  protected sendLast(frame: Frame): void {
    frame.seq = this.seq;
    frame.routingId = this.routingId;
    this.link.send(frame);
  }

  private route(frame: Frame): void {
    switch (frame.type) {
      case FrameType.STREAM_START:
        return this.receiveStream(this.startStream(frame));
      case FrameType.CHUNK:
        return this.openInbound(frame).add(frame);
      case FrameType.STREAM_END:
        return this.openInbound(frame).finish(frame);
      case FrameType.CREDIT:
        this.credited(frame)?.grant(frame.credit ?? 0);
        return this.changed.notify();
      default:
        return this.receiveOther(frame);
    }
  }

  private startStream(frame: Frame): InStream {
    const streamId = required(frame.streamId, frame, 'stream_id');
    if (withId(this.inbound, streamId)) throw protocolError(`the stream ${streamId} started twice`);
    if (this.inbound.length >= MAX_STREAMS) throw protocolError(`more than ${MAX_STREAMS} streams`);
    const stream = new InStream(this, streamId, frame);
    this.inbound.push(stream);
    return stream;
  }

  private openInbound(frame: Frame): InStream {
    const stream = withId(this.inbound, required(frame.streamId, frame, 'stream_id'));
    if (stream === undefined || stream.ended) {
      throw protocolError(`a frame came for the stream ${frame.streamId}, which is not open`);
    }
    return stream;
  }

  private credited({ streamId }: Frame): OutStream | undefined {
    if (streamId !== undefined) return withId(this.outbound, streamId);
    return this.outbound.length === 1 ? this.outbound[0] : undefined;
  }
}

function withId<T extends InStream | OutStream>(streams: readonly T[], id: string): T | undefined {
  for (const stream of streams) if (stream.streamId === id) return stream;
}
