import type { Pool } from '../async/admission.js';
import type { Cap } from '../caps/cap.js';
import type { InvocationLease } from './invocation.js';

/** The slots that one request holds, from its admission to its end. */
export interface Lease extends InvocationLease {
  /** The step's name, or the cap's alias for a peer call. */
  readonly name: string;
  readonly pools: readonly Pool[];
  /** How deeply the request is nested in peer calls, as far as is known. */
  depth?: number;
  /** The peer calls that the request is known to have made. */
  readonly calls: PeerCall[];
}

export interface PeerCall {
  readonly cap: Cap;
  readonly pools: readonly Pool[];
  /** Unknown if the cartridge does not name the caller, and has several requests open. */
  readonly caller: Lease | undefined;
  /** Set once the call is admitted. */
  lease?: Lease;
}

export function aliasOf(cap: Cap): string {
  return cap.aliases[0] ?? cap.title;
}
