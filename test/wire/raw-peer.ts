/* eslint-disable @typescript-eslint/no-explicit-any -- a script may send and get anything. */
import { randomBytes } from 'node:crypto';

import { decode, decodeFirst, encode } from 'cborg';

import { Condition } from '../../src/async/waiting.js';

/* One end of a link, a frame at a time. It shares no protocol code with src/. */

const KEYS = (
  'version type id seq contentType meta payload len offset eof cap streamId mediaUrn routingId ' +
  'chunkIndex chunkCount checksum isSequence forceKill credit unbounded output'
).split(' ');
KEYS[100] = 'packed';
export const TYPES = (
  'HELLO REQ - CHUNK END LOG ERR HEARTBEAT STREAM_START STREAM_END RELAY_NOTIFY RELAY_STATE ' +
  'CANCEL CREDIT CLOSE_STREAM POLICY'
).split(' ');

export const TEXT = 'media:enc=utf8';
export const LIMITS = {
  version: 6,
  max_frame: 3_670_016,
  max_chunk: 262_144,
  max_reorder_buffer: 64,
  initial_credit: 32,
};

export type Raw = Record<string, any>;

export function fnv(bytes: Uint8Array) {
  let state = 0xcbf29ce484222325n;
  for (const byte of bytes) state = ((state ^ BigInt(byte)) * 0x100000001b3n) % 2n ** 64n;
  return state;
}

export function withLength(body: Uint8Array) {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(body.length);
  return Buffer.concat([length, body]);
}

/** A field is named, or given by its number. */
export function pack(frame: Raw) {
  const type = TYPES.includes(frame.type) ? TYPES.indexOf(frame.type) : frame.type;
  const fields = Object.entries({ version: 6, seq: 0, ...frame, type })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [KEYS.includes(name) ? KEYS.indexOf(name) : Number(name), value]);
  return withLength(encode(new Map(fields as any), { ignoreUndefinedProperties: true }));
}

export function unpack(body: Uint8Array): Raw {
  const plain = (value: any): any =>
    value instanceof Map ? Object.fromEntries([...value].map(([k, v]) => [k, plain(v)])) : value;
  const fields: Map<number, unknown> = decode(body, { useMaps: true, strict: true });
  const frame = Object.fromEntries([...fields].map(([key, value]) => [KEYS[key], plain(value)]));
  return { ...frame, type: TYPES[frame.type] };
}

export const json = (value: unknown) => Buffer.from(JSON.stringify(value));
export const fromJson = (bytes: Uint8Array) => JSON.parse(Buffer.from(bytes).toString());
export const bytesOf = (text: string) => encode(Buffer.from(text));

export class RawPeer {
  readonly frames: Raw[] = [];
  private readonly unread: Raw[] = [];
  private rest = Buffer.alloc(0);
  private readonly arrived = new Condition();

  constructor(readonly write: (bytes: Buffer) => unknown) {}

  receive(bytes: Buffer) {
    this.rest = Buffer.concat([this.rest, bytes]);
    for (
      let end;
      this.rest.length >= 4 && (end = 4 + this.rest.readUInt32BE()) <= this.rest.length;
    ) {
      const frame = unpack(this.rest.subarray(4, end));
      this.rest = this.rest.subarray(end);
      this.frames.push(frame);
      this.unread.push(frame);
    }
    this.arrived.notify();
  }

  send(frame: Raw) {
    this.write(pack(frame));
  }

  /** The oldest frame of one of these types that has not been taken yet. */
  async next(types: string, fits = (_: Raw) => true): Promise<Raw> {
    for (;;) {
      const at = this.unread.findIndex(
        (each) => types.split(' ').includes(each.type) && fits(each),
      );
      if (at >= 0) return this.unread.splice(at, 1)[0]!;
      await this.arrived.wait();
    }
  }

  request(cap: string, more: Raw = {}) {
    const request = new RawRequest(this, new Uint8Array(randomBytes(16)), more.routingId);
    return request.send('REQ', {
      cap,
      contentType: 'application/cbor',
      payload: Buffer.of(),
      ...more,
    });
  }

  async accept() {
    const { id, routingId } = await this.next('REQ');
    return new RawRequest(this, id, routingId);
  }
}

/** One request, from either side. */
export class RawRequest {
  private seq = 0;
  private readonly counts = new Map<string, number>();

  constructor(
    private readonly peer: RawPeer,
    readonly id: Uint8Array,
    private readonly routingId: unknown,
  ) {}

  private owns = ({ id }: Raw) => id instanceof Uint8Array && Buffer.from(id).equals(this.id);
  next = (types: string) => this.peer.next(types, this.owns);
  got = (type?: string) =>
    this.peer.frames.filter((f) => this.owns(f) && (!type || f.type === type));

  /** The contents of the strings that have arrived on one stream. */
  values(streamId?: string) {
    const chunks = this.got('CHUNK').filter((chunk) => !streamId || chunk.streamId === streamId);
    const values: string[] = [];
    for (
      let value, rest: Uint8Array = Buffer.concat(chunks.map((each) => each.payload));
      rest.length > 0;
    ) {
      [value, rest] = decodeFirst(rest);
      values.push(Buffer.from(value).toString());
    }
    return values;
  }

  /** Waits for the other side's last frame: `END`, or an ERR as `CODE class: message`. */
  async ending() {
    const { type, meta } = await this.next('END ERR');
    return type === 'END' ? type : `${meta.code} ${meta.attribution_class}: ${meta.message}`;
  }

  send(type: string, fields: Raw = {}) {
    const seq = ['CANCEL', 'CREDIT', 'CLOSE_STREAM'].includes(type) ? 0 : this.seq++;
    this.peer.send({ type, id: this.id, routingId: this.routingId, seq, ...fields });
    return this;
  }

  start(fields: Raw = {}) {
    return this.send('STREAM_START', { streamId: 's', mediaUrn: TEXT, ...fields });
  }

  /** A string is sent as a byte string, and bytes are the payload itself. */
  chunk(content: string | Uint8Array, { streamId = 's', ...fields }: Raw = {}) {
    const payload = typeof content === 'string' ? bytesOf(content) : content;
    const chunkIndex = this.counts.get(streamId) ?? 0;
    this.counts.set(streamId, chunkIndex + 1);
    return this.send('CHUNK', { streamId, payload, chunkIndex, checksum: fnv(payload), ...fields });
  }

  finish(streamId = 's') {
    return this.send('STREAM_END', { streamId, chunkCount: this.counts.get(streamId) ?? 0 });
  }

  /** A whole stream: one value, or the items of a sequence. */
  stream(value: string | string[], { streamId = 's', ...fields }: Raw = {}) {
    this.start({ streamId, isSequence: Array.isArray(value), ...fields });
    for (const part of [value].flat()) this.chunk(part, { streamId });
    return this.finish(streamId);
  }

  grant(direction: string, credit: number, streamId?: string) {
    return this.send('CREDIT', { credit, streamId, meta: { credit_dir: direction } });
  }

  log(level: string, message = level) {
    return this.send('LOG', { meta: { level, message, attribution_class: 'internal' } });
  }

  end = () => this.send('END', { eof: true });
  succeed = () => this.send('END', { eof: true, meta: { exit_code: 0 } });
}
