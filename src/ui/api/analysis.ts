import * as v from 'valibot';

import type { Position } from '../../events/position.js';
import type { PlanJson } from '../../plan/json.js';
import { endpoint, type Refusal } from './endpoint.js';

export interface Problem extends Refusal {
  readonly at: Position | undefined;
}

/** What `check` says of a machine's text, which need not have been saved. */
export interface Analysis {
  readonly problems: readonly Problem[];
  /** Undefined if there are problems. */
  readonly plan: PlanJson | undefined;
  /** Caps that are not known until the project is trusted. */
  readonly unseen: readonly string[];
}

export const analyse = endpoint<Analysis>('POST', '/api/analyse', {
  role: 'member',
  maxBytes: 4 << 20,
})({ path: v.string(), text: v.string() });
