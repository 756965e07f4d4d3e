import type { Socket } from 'node:net';

import { toFailure } from '../../events/failure.js';
import { ignore } from '../../async/waiting.js';

/** Only `BATCH` carries what the link's users send, so no data can be taken for control. */
export const RecordKind = { HELLO: 1, WELCOME: 2, BATCH: 3, ACK: 4, BYE: 5 } as const;

export const MAX_RECORD_BYTES = 1 << 24;
const HEAD_BYTES = 5;

interface SocketEvents {
  /** If it throws, the peer has broken the protocol. */
  record(kind: number, body: Buffer): void;
  onBytes?(): void;
  broken(problem: string): void;
  closed(): void;
}

const NO_EVENTS: SocketEvents = { record: ignore, broken: ignore, closed: ignore };

/** One connection, as records: a length of four bytes, a kind of one, and a body. */
export class FramedSocket {
  /** Replaced when the handshake hands the socket to a link. */
  events = NO_EVENTS;
  private parts: Buffer[] = [];
  private arrived = 0;
  private awaited = HEAD_BYTES;

  constructor(private readonly socket: Socket) {
    socket.on('data', (bytes: Buffer) => this.receive(bytes));
    socket.on('error', ignore).on('close', () => this.events.closed());
  }

  send(kind: number, ...body: Buffer[]): void {
    const head = Buffer.allocUnsafe(HEAD_BYTES);
    head.writeUInt32BE(body.reduce((sum, part) => sum + part.length, 0));
    head[4] = kind;
    this.socket.cork();
    for (const part of [head, ...body]) this.socket.write(part);
    this.socket.uncork();
  }

  /** Closes the socket after flushing it. No more events follow. */
  end(): void {
    this.events = NO_EVENTS;
    this.socket.end().unref();
  }

  keepsProcessAlive(does: boolean): void {
    this.socket[does ? 'ref' : 'unref']();
  }

  destroy(): void {
    this.events = NO_EVENTS;
    this.socket.destroy();
  }

  private receive(bytes: Buffer): void {
    if (this.events === NO_EVENTS) return;
    this.events.onBytes?.();
    this.parts.push(bytes);
    this.arrived += bytes.length;
    if (this.arrived < this.awaited) return;
    try {
      this.split(this.parts.length === 1 ? bytes : Buffer.concat(this.parts));
    } catch (thrown) {
      this.events.broken(toFailure(thrown).message);
      this.end();
    }
  }

  private split(all: Buffer): void {
    let rest = all;
    for (this.awaited = HEAD_BYTES; rest.length >= this.awaited; this.awaited = HEAD_BYTES) {
      const size = rest.readUInt32BE();
      if (size > MAX_RECORD_BYTES) {
        throw new Error(`a record of ${size} bytes is above the limit of ${MAX_RECORD_BYTES}`);
      }
      this.awaited += size;
      if (rest.length < this.awaited) break;
      this.events.record(rest.readUInt8(4), rest.subarray(HEAD_BYTES, this.awaited));
      rest = rest.subarray(this.awaited);
    }
    this.arrived = rest.length;
    this.parts = rest.length > 0 ? [rest] : [];
  }
}

export function jsonBytes(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value ?? null));
}

export function fromJson(bytes: Buffer): unknown {
  return JSON.parse(bytes.toString());
}
