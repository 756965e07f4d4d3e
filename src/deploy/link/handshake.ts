import * as v from 'valibot';

import { count } from '../../caps/shape.js';
import { reasonShape } from '../peers.js';

/** Raise it when the records, or the messages on the channels, change. */
export const LINK_VERSION = 3;

export const versionShape = v.object({ version: v.number() });

/** The dialler's first record on each connection. */
export const helloShape = v.object({
  id: v.string(),
  /** The link was up before, so a listener that does not know the id has lost its state. */
  resumes: v.boolean(),
  /** Numbers the connections, so that a delayed one cannot replace a later one. */
  attempt: count,
  /** How many batches the dialler has received. */
  received: count,
  greeting: v.optional(v.unknown()),
});

export const welcomeShape = v.object({ received: count });

/** The last record. `forgotten` answers an attempt to resume a link that is not known. */
export const byeShape = v.object({
  payload: v.optional(v.unknown()),
  reason: v.optional(reasonShape),
  forgotten: v.optional(v.boolean()),
});

export type Bye = v.InferInput<typeof byeShape>;
