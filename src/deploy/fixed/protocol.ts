import * as v from 'valibot';

import { bindingsShape, offerShape } from '../offers.js';
import { reasonShape } from '../peers.js';

/** A driver names a cartridge or cap only by its index in the group's announcement. */
const index = v.pipe(v.number(), v.safeInteger(), v.minValue(0));

export const greetingShape = v.object({ purpose: v.picklist(['run', 'look']) });

const stepShape = v.object({ cartridge: index, cap: index, bindings: bindingsShape });

export type StepOnGroup = v.InferOutput<typeof stepShape>;

/** All that a driver can ask, each as the header of a channel. */
export const requestShape = v.variant('ask', [
  v.object({ ask: v.literal('announce') }),
  v.object({ ask: v.literal('expect'), steps: v.array(stepShape) }),
  v.object({
    ask: v.literal('code'),
    cartridge: index,
    cap: index,
    args: v.record(v.string(), v.string()),
  }),
  /** Whether the code that it has digested is still the same. */
  v.object({ ask: v.literal('holds') }),
  /** The channel is then its stdin and stdout. The group's notes are its stderr, line by line. */
  v.object({ ask: v.literal('launch'), cartridge: index }),
]);

export type GroupRequest = v.InferOutput<typeof requestShape>;

/** The driver's one note to a cartridge. Closing the channel kills it. */
export const END_OF_INPUT = 'end';

/** The group's note that a cartridge has closed its stdout. */
export const END_OF_OUTPUT = null;

/** The payload with which the group closes a channel. */
export const replyShape = v.object({
  answer: v.optional(v.unknown()),
  reason: v.optional(reasonShape),
});

export const announcementShape = v.object({ cartridges: offerShape, offline: v.boolean() });

export const exitInfoShape = v.object({ how: v.string(), stderrTail: v.array(v.string()) });
