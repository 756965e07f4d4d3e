/* The heads of CBOR values: all that frames and chunks need, apart from meta. */

export const UINT = 0;
export const BYTES = 2;
export const TEXT = 3;
export const ARRAY = 4;
export const MAP = 5;
export const TAG = 6;
export const FALSE = 0xf4;
export const TRUE = 0xf5;
export const NULL = 0xf6;
export const MAX_HEAD = 9;

/** Returns the offset after the head. */
export function writeHead(to: Buffer, at: number, major: number, value: number | bigint): number {
  const type = major << 5;
  if (value > 0xffffffff) {
    to[at] = type | 27;
    return to.writeBigUInt64BE(BigInt(value), at + 1);
  }
  const small = Number(value);
  if (small < 24) {
    to[at] = type | small;
    return at + 1;
  }
  if (small < 0x100) {
    to[at] = type | 24;
    to[at + 1] = small;
    return at + 2;
  }
  to[at] = type | (small < 0x10000 ? 25 : 26);
  return small < 0x10000 ? to.writeUInt16BE(small, at + 1) : to.writeUInt32BE(small, at + 1);
}

function headLength(value: number): number {
  if (value < 24) return 1;
  if (value < 0x10000) return value < 0x100 ? 2 : 3;
  return value > 0xffffffff ? MAX_HEAD : 5;
}

/** How many bytes the head with this first byte takes; 0 for an indefinite length. */
export function headSize(first: number): number {
  const info = first & 31;
  if (info < 24) return 1;
  return info < 28 ? 1 + (1 << (info - 24)) : 0;
}

/** The number in a head that is known to be complete. It is a bigint only if it has to be. */
export function headValue(from: Buffer, at: number, size: number): number | bigint {
  if (size === 1) return (from[at] ?? 0) & 31;
  if (size < MAX_HEAD) return from.readUIntBE(at + 1, size - 1);
  const wide = from.readBigUInt64BE(at + 1);
  return wide <= Number.MAX_SAFE_INTEGER ? Number(wide) : wide;
}

/** A byte string that begins with `start`, and is `size` long if there is more to come. */
export function byteString(start: string | Buffer, size?: number): Buffer {
  const length = Buffer.byteLength(start);
  const at = headLength(size ?? length);
  const encoded = Buffer.allocUnsafe(at + length);
  writeHead(encoded, 0, BYTES, size ?? length);
  if (typeof start === 'string') encoded.write(start, at);
  else encoded.set(start, at);
  return encoded;
}
