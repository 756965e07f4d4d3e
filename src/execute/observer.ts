import type { Failure } from '../events/failure.js';
import type { Step } from '../plan/machine.js';
import type { MapUnit } from '../plan/plan.js';
import type { Item, Place } from '../values/item.js';
import type { WholeValue } from '../values/value.js';

/** The row of the machine itself. Each row of a map has an id of its own. */
export const ROOT_ROW = 'root';

export interface ObservedRow {
  readonly id: string;
  readonly outer: string;
  /** What it gives has this place outside the map, followed by its own if that is a sequence. */
  readonly place: Place;
  /** For each node that it iterates: the node that the item was read from, and its place there. */
  readonly items: readonly (readonly [node: string, from: string, place: Place])[];
}

/**
 * Sees all that a run makes, if the plan is `observed`. It is only lent the values. A node that
 * leaves a map is shown again, in the row outside.
 */
export interface Observer {
  began(map: MapUnit, row: ObservedRow): void;
  /** Some items of a node that is passed on as it comes, or some pieces if it is no sequence. */
  streamed(node: string, row: string, items: readonly Item[]): void;
  /** The readers of a streamed node have had enough, so its step may not have given all. */
  unwanted(node: string, row: string): void;
  /** It may have been streamed before. */
  completed(node: string, row: string, value: WholeValue): void;
  /** Its last attempt has failed. */
  failed(step: Step, row: string, failure: Failure): void;
  /** The row has left the step and goes on. The call may have been skipped, or have failed. */
  left(step: Step, row: string): void;
}
