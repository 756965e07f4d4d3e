import { ARRAY, BYTES, headSize, headValue, MAP, TAG, TEXT } from './cbor.js';
import { protocolError } from './frame.js';

const MAX_VALUE_BYTES = 1 << 24;
const INDEFINITE = 31;
const BREAK = 0xff;

/**
 * Gathers a CBOR value that is no plain string, and finds its end from its heads. Decoding it anew
 * at each fragment would take quadratic time, and not tell a broken value from an unfinished one.
 */
export class OpaqueValue {
  private bytes = Buffer.alloc(0);
  private size = 0;
  /** The offset of the next head. Inside a string, that is beyond the bytes received. */
  private at = 0;
  /** The values that must yet begin, within the innermost one of indefinite length. */
  private due = 1;
  private readonly dueOutside: number[] = [];

  /** Returns the value if this payload completes it. */
  add(payload: Buffer): Buffer | undefined {
    this.append(payload);
    while (this.isOpen && this.at < this.size && this.passHead());
    if (Math.max(this.size, this.at + this.due) > MAX_VALUE_BYTES) {
      throw protocolError('a chunk is neither bytes nor text, nor a small CBOR value');
    }
    if (this.isOpen || this.at > this.size) return undefined;
    if (this.at < this.size) throw protocolError('a chunk holds more than one CBOR value');
    return this.bytes.subarray(0, this.size);
  }

  private get isOpen(): boolean {
    return this.due > 0 || this.dueOutside.length > 0;
  }

  private append(payload: Buffer): void {
    const size = this.size + payload.length;
    if (size > this.bytes.length) {
      this.bytes = Buffer.concat([this.bytes], Math.max(size, 2 * this.size));
    }
    this.bytes.set(payload, this.size);
    this.size = size;
  }

  /** Returns false if the head is incomplete. */
  private passHead(): boolean {
    const first = this.bytes.readUInt8(this.at);
    const [major, size] = [first >> 5, headSize(first)];
    if (this.at + size > this.size) return false;
    const dueAfter = Math.max(0, this.due - 1);
    if (size > 0) {
      const count = Number(headValue(this.bytes, this.at, size));
      this.at += size + (major === BYTES || major === TEXT ? count : 0);
      this.due = dueAfter + valuesInside(major, count);
      return true;
    }
    if (first === BREAK && this.due === 0) {
      this.due = this.dueOutside.pop() ?? 0;
    } else if ((first & 31) === INDEFINITE && major >= BYTES && major <= MAP) {
      this.dueOutside.push(dueAfter);
      this.due = 0;
    } else {
      throw protocolError('a chunk is not CBOR');
    }
    this.at++;
    return true;
  }
}

function valuesInside(major: number, count: number): number {
  if (major === ARRAY) return count;
  if (major === MAP) return 2 * count;
  return major === TAG ? 1 : 0;
}
