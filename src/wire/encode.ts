import { encode } from 'cborg';

import { WORTH_SENDING_ALONE } from '../values/join.js';
import { BYTES, FALSE, MAP, TEXT, TRUE, UINT, writeHead } from './cbor.js';
import { type Frame, type FrameId, PROTOCOL_VERSION, protocolError } from './frame.js';

const SLAB_BYTES = 1 << 16;
/** Room for every key and head that a frame can have. */
const FIXED_BYTES = 256;

/** Writes frames end to end, each behind its length, so that many leave in one write. */
export class FrameEncoder {
  private slab = Buffer.allocUnsafe(0);
  /** Bytes before `start` have been taken; those up to `at` have not. */
  private start = 0;
  private at = 0;
  private keys = 0;
  private full: Buffer[] = [];
  /** The last text for each key, already encoded, since frames repeat them. */
  private readonly lastTexts: { readonly text: string; readonly bytes: Buffer }[] = [];
  pendingBytes = 0;

  /** A frame above `maxFrame` is refused, and leaves nothing behind. */
  add(frame: Frame, maxFrame: number): void {
    const meta = frame.meta && encode(frame.meta, { ignoreUndefinedProperties: true });
    const texts =
      (frame.contentType?.length ?? 0) +
      (frame.cap?.length ?? 0) +
      (frame.streamId?.length ?? 0) +
      (frame.mediaUrn?.length ?? 0) +
      (frame.output?.length ?? 0);
    const size = frame.payload?.length ?? 0;
    // A large payload is written without a copy, and so must not change afterwards.
    const apart = size >= WORTH_SENDING_ALONE ? frame.payload : undefined;
    this.reserve(FIXED_BYTES + 3 * texts + (meta?.length ?? 0) + (apart ? 0 : size));
    const begin = this.at;
    this.at += 5;
    this.keys = 0;
    this.fieldsBeforePayload(frame, meta);
    if (frame.payload && !apart) this.raw(frame.payload);
    const middle = this.at;
    this.fieldsAfterPayload(frame);
    const length = this.at - begin - 4 + (apart ? size : 0);
    if (length > maxFrame) {
      this.at = begin;
      throw protocolError(`a frame of ${length} bytes is above the limit of ${maxFrame}`);
    }
    this.slab.writeUInt32BE(length, begin);
    this.slab[begin + 4] = (MAP << 5) | this.keys;
    this.pendingBytes += length + 4;
    if (apart === undefined) return;
    this.seal(middle);
    this.full.push(apart);
  }

  take(): Buffer[] {
    this.seal();
    this.pendingBytes = 0;
    return this.full.splice(0);
  }

  private fieldsBeforePayload(frame: Frame, meta: Uint8Array | undefined): void {
    this.uint(0, PROTOCOL_VERSION);
    this.uint(1, frame.type);
    this.id(2, frame.id);
    this.uint(3, frame.seq ?? 0);
    this.text(4, frame.contentType);
    if (meta !== undefined) {
      this.key(5);
      this.raw(meta);
    }
    if (frame.payload !== undefined) this.head(6, BYTES, frame.payload.length);
  }

  private fieldsAfterPayload(frame: Frame): void {
    this.flag(9, frame.eof);
    this.text(10, frame.cap);
    this.text(11, frame.streamId);
    this.text(12, frame.mediaUrn);
    this.id(13, frame.routingId);
    this.uint(14, frame.chunkIndex);
    this.uint(15, frame.chunkCount);
    this.uint(16, frame.checksum);
    this.flag(17, frame.isSequence);
    this.flag(18, frame.forceKill);
    this.uint(19, frame.credit);
    this.flag(20, frame.unbounded);
    this.text(21, frame.output);
    this.uint(100, frame.packed);
  }

  private key(key: number): void {
    this.keys++;
    this.at = writeHead(this.slab, this.at, UINT, key);
  }

  private head(key: number, major: number, value: number | bigint): void {
    this.key(key);
    this.at = writeHead(this.slab, this.at, major, value);
  }

  private uint(key: number, value: number | bigint | undefined): void {
    if (value !== undefined) this.head(key, UINT, value);
  }

  private flag(key: number, value: boolean | undefined): void {
    if (value === undefined) return;
    this.key(key);
    this.slab[this.at++] = value ? TRUE : FALSE;
  }

  private id(key: number, value: FrameId | undefined): void {
    if (typeof value !== 'string') return this.uint(key, value);
    this.head(key, BYTES, value.length);
    for (let index = 0; index < value.length; index++) {
      this.slab[this.at++] = value.charCodeAt(index);
    }
  }

  private text(key: number, value: string | undefined): void {
    if (value === undefined) return;
    let last = this.lastTexts[key];
    if (last?.text !== value)
      last = this.lastTexts[key] = { text: value, bytes: Buffer.from(value) };
    this.head(key, TEXT, last.bytes.length);
    this.raw(last.bytes);
  }

  private raw(bytes: Uint8Array): void {
    this.slab.set(bytes, this.at);
    this.at += bytes.length;
  }

  private reserve(bytes: number): void {
    if (this.slab.length - this.at >= bytes) return;
    this.seal();
    this.slab = Buffer.allocUnsafe(Math.max(SLAB_BYTES, bytes + FIXED_BYTES));
    this.start = this.at = 0;
  }

  private seal(end = this.at): void {
    if (end > this.start) this.full.push(this.slab.subarray(this.start, end));
    this.start = end;
  }
}
