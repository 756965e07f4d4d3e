import { Failure } from '../../events/failure.js';

/** What one node has done so far. */
export interface NodeStatus {
  /** `starting` lasts until the node's `onStart` has returned. */
  state: 'starting' | 'running' | 'done' | 'failed' | 'cancelled';
  itemsIn: number;
  itemsOut: number;
  /** Time spent in the node's own code, including its promises. */
  busyMs: number;
  /** Time for which it had no input, or no room for its output. */
  waitingMs: number;
  /** The most items that waited on one of its inputs. */
  queueHighWater: number;
}

export function initialStatus(): NodeStatus {
  return { state: 'starting', itemsIn: 0, itemsOut: 0, busyMs: 0, waitingMs: 0, queueHighWater: 0 };
}

export function isAlive({ state }: NodeStatus): boolean {
  return state === 'starting' || state === 'running';
}

/** A stretch of a node's work, in milliseconds since 1970 so that processes agree. */
export interface WorkSpan {
  readonly node: number;
  readonly start: number;
  readonly end: number;
  readonly items: number;
}

/** A node that can go on only if one of some others does. */
export interface NodeWait {
  readonly node: number;
  readonly toSend: boolean;
  readonly on: readonly number[];
}

export interface FlowObserver {
  /** A node's status has changed. `now` is true if its `state` has. */
  changed?(node: number, status: NodeStatus, now: boolean): void;
  span?(span: WorkSpan): void;
  failed?(failure: Failure): void;
  warn?(failure: Failure): void;
  /** No node of this partition can run for the moment. */
  idle?(waits: readonly NodeWait[]): void;
}
