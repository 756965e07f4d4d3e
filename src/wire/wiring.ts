import type { Meta } from '../values/item.js';

/** What the streams of a request do not show of its step. */
export interface Wiring {
  /** The arguments that no node is bound to: constants, defaults and what `--arg` sets. */
  readonly constants: readonly string[];
  /** The file extension for the planned type of the main input; `bin` if that says nothing. */
  readonly extension: string;
  /** How later steps take its results. The key of `--resume` lacks it, so only caps that opt out get it. */
  readonly readAs?: 'text' | 'bytes' | 'both';
}

/** An extension, in the meta of a REQ to a cap whose metadata has `wiring`. */
export interface WiringHead extends Meta {
  /** For the request's cap, and then for those fused with it. */
  readonly wirings: readonly Wiring[];
}
