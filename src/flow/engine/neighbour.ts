import type { WiredNode } from '../wiring/graph.js';
import type { Edge, Waker } from './edge.js';
import type { Site } from './site.js';
import type { Waiting } from './stall.js';

/** The way to another site: a worker, a group, or whoever started this one. */
export interface Neighbour extends Waker {
  /** Its nodes are in other groups, where a wait proves nothing. */
  readonly isFar: boolean;
  /** This site cannot end before it has. */
  readonly isAwaited: boolean;
  /** What the nodes behind it wait for, as far as that is known and current. */
  readonly waits: readonly Waiting[];
  /** A node behind it that awaits a promise, where Node has nothing left to do. */
  readonly forsaken: WiredNode | undefined;
  join(site: Site, inward: readonly Edge[], outward: readonly Edge[]): void;
  /** Begins to listen. */
  open(): void;
  flush(): void;
  stopSources(): void;
}
