import * as v from 'valibot';

import { endpoint, queryNumber, type Refusal } from './endpoint.js';
import { viewable } from './viewer.js';

export const TRY_DEFAULTS = { items: 10, seconds: 60 };
export const TRY_LIMITS = { items: 1000, seconds: 600 };

/** An input or a step. They are referred to by their place in a try's list. */
export interface TriedStep {
  readonly name: string;
  /** Undefined for an input. */
  readonly alias: string | undefined;
  /** How many maps it is in. */
  readonly depth: number;
  readonly values: number;
  /** The calls that succeeded, and how many of those did not have to run again. */
  readonly done: number;
  readonly reused: number;
  readonly failed: number;
  readonly skipped: number;
  /** Why its results are never reused. */
  readonly alwaysRuns: string | undefined;
}

export interface Tried {
  readonly id: string;
  readonly steps: readonly TriedStep[];
  /** What ended the try early. The values that were made before that are there. */
  readonly problems: readonly Refusal[];
  /** How the sample was cut, and what was printed for no item in particular. */
  readonly notes: readonly string[];
}

/**
 * A value that was made from the followed item alone or is that item; one that was made from it
 * and others; or one that went into it.
 */
export type Relation = 'own' | 'shared' | 'source';

export interface TriedValue {
  /** For `triedValues`, after the try's id and a slash. */
  readonly id: number;
  /** Its file, or its number from 0 as in a run's messages, after those of the items that it is part of. */
  readonly label: string;
  /** Given if its step has several targets. */
  readonly node: string | undefined;
  readonly preview: string;
  readonly relation?: Relation | undefined;
}

/** A call that failed, or printed something. */
export interface TriedCall {
  /** Undefined outside a map. */
  readonly item: Pick<TriedValue, 'id' | 'label' | 'preview'> | undefined;
  readonly failure: Refusal | undefined;
  readonly printed: readonly string[];
}

/** What became of an item at one step. */
export interface ItemAtStep {
  readonly first: TriedValue | undefined;
  readonly values: number;
  /** Its items that a filter left out. */
  readonly leftOut: number;
  readonly failed: number;
  readonly skipped: number;
  /** The calls that succeeded and gave no value. */
  readonly empty: number;
  /** The calls that the try's end, or a step such as `take`, cut short. */
  readonly unfinished: number;
}

export interface FollowedItem {
  /** Its value where it first is an item. */
  readonly item: TriedValue;
  readonly steps: readonly ItemAtStep[];
}

export interface StepValues {
  readonly values: readonly TriedValue[];
  readonly page: number;
  readonly pages: number;
  /** The first hundred. With an item, only those that concern it. */
  readonly calls: readonly TriedCall[];
  /** If its values are records: the id under which `triedValues` shows them all as a table. */
  readonly table: string | undefined;
}

const upTo = (max: number): v.GenericSchema<number> =>
  v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(max));
const given = { name: v.string(), kind: v.picklist(['path', 'text']), value: v.string() };

/** Answers when the try has ended. A client that leaves before that cancels it. */
export const tryMachine = endpoint<Tried>('POST', '/api/try', {
  role: 'member',
  needsTrust: true,
  maxBytes: 8 << 20,
})({
  path: v.string(),
  text: v.string(),
  inputs: v.array(v.strictObject({ ...given, isWhole: v.optional(v.boolean()) })),
  /** Each is named `STEP.OPTION`. */
  args: v.optional(v.array(v.strictObject(given))),
  lines: v.optional(v.boolean()),
  items: v.optional(upTo(TRY_LIMITS.items)),
  seconds: v.optional(upTo(TRY_LIMITS.seconds)),
  /** Forgets what earlier tries of this machine have stored. */
  isFresh: v.optional(v.boolean()),
});

export type TryRequest = v.InferOutput<typeof tryMachine.input>;

/** `value` is any of the item's values. */
export const followItem = endpoint<FollowedItem>('GET', '/api/try/item', { role: 'member' })({
  id: v.string(),
  value: queryNumber,
});

/** The default page is the first that concerns the item of `value`. */
export const listValues = endpoint<StepValues>('GET', '/api/try/values', { role: 'member' })({
  id: v.string(),
  step: queryNumber,
  value: v.optional(queryNumber),
  page: v.optional(queryNumber),
});

export const triedValues = viewable('/api/view/tried', 'member');
