import * as v from 'valibot';

import { count } from '../../caps/shape.js';
import { reasonShape } from '../peers.js';

/** Raised whenever the records, or what is said over the channels, change. */
export const LINK_VERSION = 3;

export const versionShape = v.object({ version: v.number() });

/** The dialler's first record on each connection. */
export const helloShape = v.object({
  id: v.string(),
  /** It has been welcomed before, so a listener that does not know it has lost its state. */
  resumes: v.boolean(),
  /** It counts its connections, so that one that was held up cannot displace a later one. */
  attempt: count,
  /** How many batches it has had. */
  received: count,
  greeting: v.optional(v.unknown()),
});

export const welcomeShape = v.object({ received: count });

/** The last record. `forgotten` answers an attempt to resume a link that is not known. */
export const byeShape = v.object({
  word: v.optional(v.unknown()),
  reason: v.optional(reasonShape),
  forgotten: v.optional(v.boolean()),
});

export type Bye = v.InferInput<typeof byeShape>;
