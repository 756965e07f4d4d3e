import { Failure } from '../../events/failure.js';
import type { Clock } from '../../async/clock.js';
import { type ChannelEnding, LinkChannel, MessageType } from './channel.js';
import { fromJson, MAX_RECORD_BYTES, jsonBytes } from './framed-socket.js';

const HEAD_BYTES = 9;
const BATCH_BYTES = 1 << 16;
const MAX_BODY_BYTES = MAX_RECORD_BYTES - 2 * BATCH_BYTES;

/**
 * Carries many channels as one sequence of batches. A message is its channel's number, its type,
 * its length and its body. Messages from one turn of the event loop share a batch.
 */
export class Multiplexer {
  private readonly channels = new Map<number, LinkChannel>();
  private pending: Buffer[] = [];
  private pendingBytes = 0;
  private ending: ChannelEnding | undefined;

  /** The two ends count their channels from 0 and from 1, in twos. */
  constructor(
    private nextId: number,
    private readonly clock: Clock,
    private readonly onBatch: (batch: Buffer) => void,
    private readonly onChannel: (channel: LinkChannel, header: unknown) => void,
  ) {}

  open(header: unknown): LinkChannel {
    const id = (this.nextId += 2);
    this.post(id, MessageType.OPEN, jsonBytes(header));
    return this.add(id);
  }

  flush(): void {
    if (this.pendingBytes === 0) return;
    const batch = Buffer.concat(this.pending, this.pendingBytes);
    [this.pending, this.pendingBytes] = [[], 0];
    this.onBatch(batch);
  }

  receive(batch: Buffer): void {
    for (let at = 0, end; at < batch.length && !this.ending; at = end) {
      const [id, type] = [batch.readUInt32BE(at), batch.readUInt8(at + 4)];
      end = at + HEAD_BYTES + batch.readUInt32BE(at + 5);
      if (end > batch.length) throw new Error('a message is longer than its batch');
      const body = batch.subarray(at + HEAD_BYTES, end);
      const channel = this.channels.get(id);
      if (type === MessageType.CLOSE) this.channels.delete(id);
      if (type !== MessageType.OPEN) channel?.receive(type, body);
      else if (channel) throw new Error(`channel ${id} is open already`);
      else this.onChannel(this.add(id), fromJson(body));
    }
  }

  /** Ends every channel, and any that is opened later. */
  end(ending: ChannelEnding): void {
    this.ending = ending;
    for (const channel of this.channels.values()) channel.end(ending);
    this.channels.clear();
  }

  private add(id: number): LinkChannel {
    const channel = new LinkChannel((type, body) => {
      this.post(id, type, body);
      if (type === MessageType.CLOSE) this.channels.delete(id);
    });
    if (this.ending) channel.end(this.ending);
    else this.channels.set(id, channel);
    return channel;
  }

  private post(id: number, type: number, body: Buffer): void {
    if (this.ending) return;
    if (body.length > MAX_BODY_BYTES) {
      const message = `a note of ${body.length} bytes is above the limit of ${MAX_BODY_BYTES}`;
      throw new Failure({ kind: 'TooLarge', class: 'resource', message });
    }
    if (this.pendingBytes === 0) this.clock.soon(() => this.flush());
    const head = Buffer.allocUnsafe(HEAD_BYTES);
    head.writeUInt32BE(id);
    head[4] = type;
    head.writeUInt32BE(body.length, 5);
    this.pending.push(head, body);
    this.pendingBytes += HEAD_BYTES + body.length;
    if (this.pendingBytes >= BATCH_BYTES) this.flush();
  }
}
