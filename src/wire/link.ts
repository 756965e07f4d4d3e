import type { Clock } from '../async/clock.js';
import { Condition } from '../async/waiting.js';
import { decodeFrame } from './decode.js';
import { FrameEncoder } from './encode.js';
import { type Frame, protocolError } from './frame.js';
import type { ProtocolOptions } from './protocol-options.js';

/** Where a link's bytes go. `write` returns false if they had to be queued; `drained` follows. */
export interface ByteWriter {
  write(bytes: Buffer): boolean;
}

type FrameTap = (direction: 'in' | 'out', frame: Frame) => void;

const FLUSH_BYTES = 1 << 16;
const MAX_BACKLOG_BYTES = 1 << 22;
const LENGTH_BYTES = 4;

/** Frames over a byte stream, both ways. Writes leave together, once per turn of the event loop. */
export class Link {
  /** The writer's buffer is full. Senders of data wait for `changed`; control frames still go. */
  congested = false;
  readonly changed = new Condition();
  tap: FrameTap | undefined;
  /** The bytes that senders hold while they wait for the writer. */
  private backlogBytes = 0;
  private readonly caughtUp = new Condition();
  private readonly encoder = new FrameEncoder();
  private flushing = false;
  /** The start of a frame that has not all arrived, and the size that will complete it. */
  private parts: Buffer[] = [];
  private arrived = 0;
  private awaited = 0;

  constructor(
    private readonly writer: ByteWriter,
    private readonly clock: Clock,
    public protocol: ProtocolOptions,
  ) {}

  send(frame: Frame): void {
    this.encoder.add(frame, this.protocol.maxFrame);
    this.tap?.('out', frame);
    if (this.encoder.pendingBytes >= FLUSH_BYTES) return this.flush();
    if (this.flushing) return;
    this.flushing = true;
    this.clock.soon(() => {
      this.flushing = false;
      this.flush();
    });
  }

  flush(): void {
    for (const bytes of this.encoder.take()) this.congested = !this.writer.write(bytes);
  }

  drained(): void {
    this.congested = false;
    this.changed.notify();
  }

  /** A sender reports a change in the bytes that it holds. */
  addBacklog(bytes: number): void {
    this.backlogBytes += bytes;
    if (bytes < 0 && this.backlogBytes <= MAX_BACKLOG_BYTES) this.caughtUp.notify();
  }

  /** Returns a promise to wait on if the backlog is too large to produce more. */
  roomToSend(): Promise<void> | undefined {
    return this.backlogBytes > MAX_BACKLOG_BYTES ? this.caughtUp.wait() : undefined;
  }

  get insideFrame(): boolean {
    return this.arrived > 0;
  }

  /** Hands over each frame that these bytes complete. After a throw the link is useless. */
  receive(bytes: Buffer, handle: (frame: Frame) => void): void {
    let rest = bytes;
    while (this.arrived > 0 && rest.length > 0) {
      const part = rest.subarray(0, this.awaited - this.arrived);
      rest = rest.subarray(part.length);
      this.parts.push(part);
      this.arrived += part.length;
      if (this.arrived === this.awaited) this.split(Buffer.concat(this.parts), handle);
    }
    if (rest.length > 0) this.split(rest, handle);
  }

  private split(bytes: Buffer, handle: (frame: Frame) => void): void {
    let at = 0;
    for (; at < bytes.length; at += this.awaited) {
      const left = bytes.length - at;
      this.awaited = LENGTH_BYTES + (left < LENGTH_BYTES ? 0 : this.lengthAt(bytes, at));
      if (left < this.awaited) break;
      const frame = decodeFrame(bytes, at + LENGTH_BYTES, at + this.awaited);
      this.tap?.('in', frame);
      handle(frame);
    }
    this.arrived = bytes.length - at;
    this.parts = this.arrived > 0 ? [bytes.subarray(at)] : [];
  }

  private lengthAt(bytes: Buffer, at: number): number {
    const length = bytes.readUInt32BE(at);
    if (length <= this.protocol.maxFrame) return length;
    const text = /^[ -~]{4,60}/.exec(bytes.toString('latin1', at, at + 60))?.[0];
    throw protocolError(
      text === undefined
        ? `a frame of ${length} bytes is above the limit of ${this.protocol.maxFrame}`
        : `the text ${JSON.stringify(text)} came where a frame was due`,
    );
  }
}
