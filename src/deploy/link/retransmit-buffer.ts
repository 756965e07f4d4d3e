import { RecordKind, type FramedSocket } from './framed-socket.js';

const COUNT_BYTES = 6;

function bytesOf(...counts: number[]): Buffer {
  const bytes = Buffer.allocUnsafe(COUNT_BYTES * counts.length);
  counts.forEach((count, at) => bytes.writeUIntBE(count, at * COUNT_BYTES, COUNT_BYTES));
  return bytes;
}

/**
 * Numbers the batches of both directions, and keeps those sent until they are acknowledged.
 * Each batch acknowledges all that has come the other way.
 */
export class RetransmitBuffer {
  received = 0;
  private acknowledged = 0;
  private readonly unacknowledged: Buffer[] = [];

  /** With no socket, the batch is sent after the next connection. */
  send(batch: Buffer, socket: FramedSocket | undefined): void {
    socket?.send(
      RecordKind.BATCH,
      bytesOf(this.received, this.acknowledged + this.unacknowledged.length),
      batch,
    );
    this.unacknowledged.push(batch);
  }

  acknowledge(socket: FramedSocket): void {
    socket.send(RecordKind.ACK, bytesOf(this.received));
  }

  /** Sends again all that follows the `count` batches that the peer has had. */
  resume(count: number, socket: FramedSocket): void {
    this.forget(count);
    for (const batch of this.unacknowledged.splice(0)) this.send(batch, socket);
  }

  readAck(body: Buffer): void {
    this.forget(body.readUIntBE(0, COUNT_BYTES));
  }

  /** Checks a batch's number, and returns its content. */
  readBatch(body: Buffer): Buffer {
    this.readAck(body);
    const number = body.readUIntBE(COUNT_BYTES, COUNT_BYTES);
    if (number !== this.received) throw new Error(`batch ${number} came for ${this.received}`);
    this.received++;
    return body.subarray(2 * COUNT_BYTES);
  }

  private forget(count: number): void {
    const more = count - this.acknowledged;
    if (more < 0 || more > this.unacknowledged.length)
      throw new Error(`it cannot have had ${count} batches`);
    this.unacknowledged.splice(0, more);
    this.acknowledged = count;
  }
}
