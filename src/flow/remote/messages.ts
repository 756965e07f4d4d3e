import { Failure, type FailureFacts } from '../../events/failure.js';
import type { NodeStatus, NodeWait, WorkSpan } from '../engine/status.js';
import { type FailedNode, NodeFailure } from '../errors.js';
import type { WiredGraph } from '../wiring/graph.js';
import { type ItemPacket, packThrown, unpacked } from './packet.js';

/** A worker prints it on stdout and on stderr once it has loaded its module. */
export const LOADED_MARKER = '\0capdag: loaded\0';

/** Edges and nodes are given by id. Control data has its own fields, and is never mixed with items. */
export interface Traffic {
  readonly type: 'traffic';
  readonly packets: [edge: number, packet: ItemPacket][];
  readonly released: [edge: number, count: number][];
  readonly ended: number[];
  readonly unwanted: number[];
  readonly statuses: [node: number, status: NodeStatus][];
  readonly spans: WorkSpan[];
}

export interface Setup {
  readonly type: 'setup';
  readonly graph: WiredGraph;
  readonly node: number;
  readonly path: string;
  readonly argv: string[];
  /** The parent's current folder. */
  readonly cwd: string;
  readonly spans: boolean;
}

export interface SerializedFailure {
  readonly facts: FailureFacts;
  readonly cause: ItemPacket;
  readonly culprit: FailedNode | undefined;
}

export type FlowMessage =
  | Setup
  | Traffic
  | { readonly type: 'ready' | 'stop' | 'cancel' | 'done' }
  /** What its nodes wait for, after `seen` messages. */
  | { readonly type: 'waits'; readonly seen: number; readonly waits: readonly NodeWait[] }
  /** The sender's event loop has drained, so only a message can wake it. `node` awaits a promise. */
  | { readonly type: 'drained'; readonly seen: number; readonly node: number | undefined }
  | { readonly type: 'failed' | 'warning'; readonly serialized: SerializedFailure }
  /** Never sent: the other end has gone. */
  | { readonly type: 'lost'; readonly failure: Failure };

export function serializeFailure(failure: Failure): SerializedFailure {
  const { kind, message, code, context, hint, cause } = failure;
  const { node, worker } = failure as Partial<NodeFailure>;
  const facts = { kind, message, class: failure.class, code, context, hint };
  const culprit = node === undefined ? undefined : { name: node, worker };
  return { facts, cause: packThrown(cause), culprit };
}

export function deserializeFailure({ culprit, ...serialized }: SerializedFailure): Failure {
  const facts = { ...serialized.facts, cause: unpacked(serialized.cause)[0] };
  return culprit ? new NodeFailure(culprit, facts) : new Failure(facts);
}
