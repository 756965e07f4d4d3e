import type { Failure } from '../../events/failure.js';
import { deferred, ignore } from '../../async/waiting.js';
import { fromJson, jsonBytes } from './framed-socket.js';

export const MessageType = { OPEN: 1, DATA: 2, NOTE: 3, CREDIT: 4, CLOSE: 5 } as const;

/** The bytes in flight before a writer must wait. It bounds what a link keeps for resending. */
export const WINDOW_BYTES = 1 << 22;
const PIECE_BYTES = 1 << 18;
/** Counted for each message beside its body, so that empty ones fill the window too. */
const OVERHEAD_BYTES = 16;

/** The JSON that a channel was closed with, or why its link failed. */
export interface ChannelEnding {
  readonly payload?: unknown;
  readonly failure?: Failure | undefined;
}

/** Bytes and JSON notes, both ways, in order and exactly once. A write may arrive in pieces. */
export class LinkChannel {
  onData: (bytes: Buffer) => void = ignore;
  onNote: (note: unknown) => void = ignore;
  /** Called when there is room again, after `write` or `sendNote` returned false. */
  onDrain: () => void = ignore;
  private readonly ending = deferred<ChannelEnding>();
  private isOpen = true;
  private isHeld = false;
  private unconsumed = 0;
  private owed = 0;

  constructor(private readonly post: (type: number, body: Buffer) => void) {}

  /** Never rejects. */
  get ended(): Promise<ChannelEnding> {
    return this.ending.promise;
  }

  /** Returns false if the writer should wait for `onDrain`. The bytes must not be changed later. */
  write(bytes: Buffer): boolean {
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      this.send(MessageType.DATA, bytes.subarray(at, at + PIECE_BYTES));
    }
    return this.unconsumed < WINDOW_BYTES;
  }

  sendNote(note: unknown): boolean {
    this.send(MessageType.NOTE, jsonBytes(note));
    return this.unconsumed < WINDOW_BYTES;
  }

  /** Withholds credit from the peer. Up to one window of data may still arrive. */
  hold(isHeld: boolean): void {
    this.isHeld = isHeld;
    this.sendCredit();
  }

  /** Ends both directions. What was written before still arrives. */
  close(payload?: unknown): void {
    if (this.isOpen) this.post(MessageType.CLOSE, jsonBytes(payload));
    this.end({ payload });
  }

  /** Called only by the multiplexer. */
  end(ending: ChannelEnding): void {
    this.isOpen = false;
    this.ending.resolve(ending);
  }

  /** Called only by the multiplexer. */
  receive(type: number, body: Buffer): void {
    if (type === MessageType.CLOSE) return this.end({ payload: fromJson(body) });
    if (type === MessageType.CREDIT) return this.receiveCredit(body.readUInt32BE());
    if (type === MessageType.DATA) this.onData(body);
    else if (type === MessageType.NOTE) this.onNote(fromJson(body));
    else throw new Error(`there is no message of type ${type}`);
    this.owed += body.length + OVERHEAD_BYTES;
    this.sendCredit();
  }

  private send(type: number, body: Buffer): void {
    if (!this.isOpen) return;
    this.post(type, body);
    this.unconsumed += body.length + OVERHEAD_BYTES;
  }

  private receiveCredit(bytes: number): void {
    const wasFull = this.unconsumed >= WINDOW_BYTES;
    this.unconsumed -= bytes;
    if (wasFull && this.unconsumed < WINDOW_BYTES) this.onDrain();
  }

  private sendCredit(): void {
    if (this.isHeld || !this.isOpen || this.owed < WINDOW_BYTES / 8) return;
    const body = Buffer.allocUnsafe(4);
    body.writeUInt32BE(this.owed);
    this.owed = 0;
    this.post(MessageType.CREDIT, body);
  }
}
