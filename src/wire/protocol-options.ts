import { type Extension, EXTENSIONS, extensionsIn } from '../caps/extensions.js';
import type { Meta } from '../values/item.js';
import { PROTOCOL_VERSION, protocolError } from './frame.js';

/** What the two ends of a link agree on in their HELLOs. */
export interface ProtocolOptions {
  readonly maxFrame: number;
  readonly maxChunk: number;
  readonly maxReorderBuffer: number;
  readonly initialCredit: number;
  /** The extensions that both ends have. */
  readonly extensions: ReadonlySet<Extension>;
  /** Whether this end accepts files as ranges or packed with their names, and whether it may send them so. */
  readonly readsFiles: boolean;
  readonly namesFiles: boolean;
}

export const DEFAULT_PROTOCOL: ProtocolOptions = {
  maxFrame: 3_670_016,
  maxChunk: 262_144,
  maxReorderBuffer: 64,
  initialCredit: 32,
  extensions: extensionsIn({ capdag_extensions: EXTENSIONS }),
  readsFiles: false,
  namesFiles: false,
};

export const PLAIN_PROTOCOL: ProtocolOptions = { ...DEFAULT_PROTOCOL, extensions: new Set() };

/** Any extension implies: arguments go first, an early CLOSE_STREAM is kept, no identity check. */
export function isExtended({ extensions }: ProtocolOptions): boolean {
  return extensions.size > 0;
}

export function proposal(protocol: ProtocolOptions): Meta {
  return {
    version: PROTOCOL_VERSION,
    max_frame: protocol.maxFrame,
    max_chunk: protocol.maxChunk,
    max_reorder_buffer: protocol.maxReorderBuffer,
    initial_credit: protocol.initialCredit,
    capdag_extensions:
      protocol.extensions.size > 0
        ? Object.fromEntries([...protocol.extensions].map((name) => [name, EXTENSIONS[name]]))
        : undefined,
    capdag_reads_files: protocol.readsFiles || undefined,
  };
}

export function agree(ours: ProtocolOptions, theirs: Meta = {}): ProtocolOptions {
  if (theirs.version !== PROTOCOL_VERSION) {
    const spoken = typeof theirs.version === 'number' ? theirs.version : 'none';
    throw protocolError(`HELLO names protocol version ${spoken}, not ${PROTOCOL_VERSION}`);
  }
  const smaller = (key: string, limit: number): number => {
    const value = theirs[key];
    if (typeof value === 'bigint' && value > 0) return limit;
    if (typeof value === 'number' && Number.isInteger(value) && value > 0) {
      return Math.min(value, limit);
    }
    throw protocolError(`HELLO needs a positive integer for ${key}`);
  };
  const extensions = extensionsIn(theirs, ours.extensions);
  return {
    maxFrame: smaller('max_frame', ours.maxFrame),
    maxChunk: smaller('max_chunk', ours.maxChunk),
    maxReorderBuffer: smaller('max_reorder_buffer', ours.maxReorderBuffer),
    initialCredit: smaller('initial_credit', ours.initialCredit),
    extensions,
    readsFiles: extensions.has('packing') && ours.readsFiles,
    namesFiles: extensions.has('packing') && theirs.capdag_reads_files === true,
  };
}

export const NETWORK_POLICIES = ['offline', 'no_telemetry', 'full'] as const;
export type NetworkPolicy = (typeof NETWORK_POLICIES)[number];
