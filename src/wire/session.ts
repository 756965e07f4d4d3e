import type { Failure } from '../events/failure.js';
import { KeyedList } from '../async/linked-list.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import type { ExchangeContext } from './exchange.js';
import { type Frame, type FrameId, FrameType, protocolError } from './frame.js';
import { IncomingRequest } from './incoming.js';
import type { Link } from './link.js';
import { OutgoingRequest, type RequestHead } from './outgoing.js';

/** What differs between the host's end of a link and the cartridge's. */
export interface SessionHandler {
  /** `frame` is the REQ. A throw is fatal to the link, here and in `control`. */
  serve(request: IncomingRequest, frame: Frame): void;
  /** A frame that belongs to no request: HELLO, HEARTBEAT, POLICY, a relay's, a stray ERR. */
  control(frame: Frame): void;
}

/** The requests that are open on one link, in both directions. */
export class LinkSession implements ExchangeContext {
  readonly incoming = new KeyedList<FrameId, IncomingRequest>();
  readonly outgoing = new KeyedList<FrameId, OutgoingRequest>();
  /** Frames that came for a request that was over. */
  stragglers = 0;
  readonly unanswered = new Map<FrameId, Frame>();
  /** Ids need only be unique, and loading `node:crypto` would slow every start. */
  private readonly lastId = Buffer.from(Array.from({ length: 16 }, () => Math.random() * 256));

  constructor(
    readonly link: Link,
    readonly folder: SpoolFolder,
    private readonly handler: SessionHandler,
  ) {}

  /** Ids count on from a random start, so none repeats. */
  newId(): string {
    this.lastId.writeUIntBE((this.lastId.readUIntBE(10, 6) + 1) % 2 ** 48, 10, 6);
    return this.lastId.toString('latin1');
  }

  request(head: RequestHead): OutgoingRequest {
    const id = this.newId();
    const request = new OutgoingRequest(this, id, head, () => this.outgoing.remove(id));
    this.outgoing.add(id, request);
    return request;
  }

  /** Throws if the link can no longer be trusted. */
  receive(bytes: Buffer): void {
    this.link.receive(bytes, (frame) => this.route(frame));
  }

  /** Ends every open request, because the link is gone. */
  abandon(failure: Failure): void {
    for (const request of [...this.outgoing.members(), ...this.incoming.members()]) {
      request.abandon(failure);
    }
  }

  private route(frame: Frame): void {
    const { id, type } = frame;
    if (type === FrameType.REQ) return this.accept(frame);
    if (!REQUEST_FRAMES.has(type)) return this.handler.control(frame);
    const owner = this.ownerOf(frame);
    if (owner !== undefined) owner.receive(frame);
    else if (type === FrameType.ERR && id === 0) this.handler.control(frame);
    else this.stragglers++;
    if (type === FrameType.END || type === FrameType.ERR) this.unanswered.delete(id);
  }

  /** A host may bring a peer call back to its own process under the same id. */
  private ownerOf({ id, type, meta }: Frame): IncomingRequest | OutgoingRequest | undefined {
    if (type === FrameType.CREDIT) {
      if (meta?.credit_dir === 'request') return this.outgoing.get(id);
      if (meta?.credit_dir === 'response') return this.incoming.get(id);
      throw protocolError('a CREDIT frame has no credit_dir');
    }
    const served = this.incoming.get(id);
    if (type === FrameType.CANCEL || type === FrameType.CLOSE_STREAM) return served;
    return served?.inputEnded === false ? served : this.outgoing.get(id);
  }

  private accept(frame: Frame): void {
    const { id } = frame;
    if (this.incoming.get(id)) throw protocolError('a REQ reuses the id of an open request');
    const request = new IncomingRequest(this, frame, () => this.incoming.remove(id));
    this.incoming.add(id, request);
    if (frame.cap === undefined) {
      request.answer(protocolError('a REQ names no cap').with({ code: 'INVALID_REQUEST' }));
    } else if (frame.payload?.length) {
      request.answer(protocolError('a REQ carries a payload; arguments travel as streams'));
    } else {
      this.handler.serve(request, frame);
    }
  }
}

const REQUEST_FRAMES = new Set<FrameType>([
  FrameType.STREAM_START,
  FrameType.CHUNK,
  FrameType.STREAM_END,
  FrameType.END,
  FrameType.LOG,
  FrameType.ERR,
  FrameType.CREDIT,
  FrameType.CANCEL,
  FrameType.CLOSE_STREAM,
]);
