import { Failure } from '../events/failure.js';
import type { Meta } from '../values/item.js';

export const PROTOCOL_VERSION = 6;

export const FrameType = {
  HELLO: 0,
  REQ: 1,
  CHUNK: 3,
  END: 4,
  LOG: 5,
  ERR: 6,
  HEARTBEAT: 7,
  STREAM_START: 8,
  STREAM_END: 9,
  RELAY_NOTIFY: 10,
  RELAY_STATE: 11,
  CANCEL: 12,
  CREDIT: 13,
  CLOSE_STREAM: 14,
  POLICY: 15,
} as const;

export type FrameType = (typeof FrameType)[keyof typeof FrameType];

const NAMES = new Map<number, string>(Object.entries(FrameType).map(([name, n]) => [n, name]));

export function frameName(type: number): string | undefined {
  return NAMES.get(type);
}

/** An unsigned integer, or 16 bytes held as a Latin-1 string so that it can key a map. */
export type FrameId = number | bigint | string;

export interface Frame {
  type: FrameType;
  id: FrameId;
  seq?: number;
  contentType?: string;
  meta?: Meta;
  payload?: Buffer;
  eof?: boolean;
  cap?: string;
  streamId?: string;
  mediaUrn?: string;
  routingId?: FrameId;
  chunkIndex?: number;
  chunkCount?: number;
  checksum?: bigint;
  isSequence?: boolean;
  forceKill?: boolean;
  credit?: number;
  unbounded?: boolean;
  output?: string;
  /** The packing extension: how many items the payload holds, or `BARE`. */
  packed?: number;
}

/** What is sent in one CHUNK frame. */
export interface Chunk {
  readonly payload: Buffer;
  readonly meta?: Meta | undefined;
  readonly packed?: number;
  /** The chunk continues an item that an earlier chunk began. */
  readonly continues?: boolean;
  /** The size of the file range that the chunk names, if it names one. */
  readonly size?: number;
}

/** The value of `packed` for a payload that is raw bytes, with no CBOR head. */
export const BARE = 0;

/** The other side broke the protocol. */
export function protocolError(message: string): Failure {
  return new Failure({ kind: 'ProtocolError', class: 'internal', code: 'PROTOCOL_ERROR', message });
}

export function required<T>(value: T | undefined, frame: Frame, field: string): T {
  if (value === undefined) throw protocolError(`a ${frameName(frame.type)} frame has no ${field}`);
  return value;
}
