import { Failure, type FailureFacts } from '../../events/failure.js';
import type { Waiting } from '../engine/stall.js';
import type { Span, Tally } from '../engine/tally.js';
import { type Culprit, NodeFailure } from '../errors.js';
import type { WiredGraph } from '../wiring/graph.js';
import { type Parcel, salvaged, unpacked } from './parcel.js';

/** A worker prints it on stdout and on stderr once it has loaded its module. */
export const LOADED_MARKER = '\0capdag: loaded\0';

/** Edges and nodes go by their ids. Control is never in the place of an item. */
export interface Traffic {
  readonly type: 'traffic';
  readonly parcels: [edge: number, parcel: Parcel][];
  readonly released: [edge: number, count: number][];
  readonly ended: number[];
  readonly unwanted: number[];
  readonly tallies: [node: number, tally: Tally][];
  readonly spans: Span[];
}

export interface Setup {
  readonly type: 'setup';
  readonly graph: WiredGraph;
  readonly node: number;
  readonly path: string;
  readonly argv: string[];
  /** Where its parent is by now. */
  readonly cwd: string;
  readonly spans: boolean;
}

export interface Mishap {
  readonly facts: FailureFacts;
  readonly cause: Parcel;
  readonly culprit: Culprit | undefined;
}

export type Message =
  | Setup
  | Traffic
  | { readonly type: 'ready' | 'stop' | 'cancel' | 'done' }
  /** What its nodes wait for, after `seen` messages. */
  | { readonly type: 'waits'; readonly seen: number; readonly waits: readonly Waiting[] }
  /** Nothing but a message could make anything happen there. `node` awaits a promise. */
  | { readonly type: 'forsaken'; readonly seen: number; readonly node: number | undefined }
  | { readonly type: 'failed' | 'warning'; readonly mishap: Mishap }
  /** Never sent: the other end has gone. */
  | { readonly type: 'lost'; readonly failure: Failure };

export function mishapOf(failure: Failure): Mishap {
  const { kind, message, code, context, hint, cause } = failure;
  const { node, worker } = failure as Partial<NodeFailure>;
  const facts = { kind, message, class: failure.class, code, context, hint };
  const culprit = node === undefined ? undefined : { name: node, worker };
  return { facts, cause: salvaged(cause), culprit };
}

export function failureIn({ culprit, ...mishap }: Mishap): Failure {
  const facts = { ...mishap.facts, cause: unpacked(mishap.cause)[0] };
  return culprit ? new NodeFailure(culprit, facts) : new Failure(facts);
}
