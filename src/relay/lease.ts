import type { Pool } from '../async/admission.js';
import type { Cap } from '../caps/cap.js';
import type { InvocationLease } from './invocation.js';

/** The slots that one request holds, from its admission to its end. */
export interface Lease extends InvocationLease {
  /** The step's name, or the cap's alias for a peer call. */
  readonly name: string;
  readonly pools: readonly Pool[];
  /** How many peer calls are known to lie between it and a step. */
  depth?: number;
  /** The peer calls that are known to be its own. */
  readonly calls: PeerCall[];
}

export interface PeerCall {
  readonly cap: Cap;
  readonly pools: readonly Pool[];
  /** Unknown if its cartridge does not say, and serves several requests. */
  readonly caller: Lease | undefined;
  /** Once it is admitted. */
  lease?: Lease;
}

export function aliasOf(cap: Cap): string {
  return cap.aliases[0] ?? cap.title;
}
