import type { Shape } from '../blocks/shape.js';
import type { Report } from '../statistics.js';

/** Set in a worker while it loads the module. Any copy of the library finds it there. */
export const OFFER = Symbol.for('capdag.flow.offer');

/** It answers in place of the run, perhaps never, or gives nothing to let that go ahead. */
export type Taker = (
  shape: Shape,
  how: 'run' | 'session' | 'session with workers',
) => Promise<Report> | undefined;

/** In a worker that is loading, a run hands its graph over. Elsewhere this gives nothing. */
export const offerToWorker: Taker = (shape, how) =>
  (globalThis as { [OFFER]?: Taker })[OFFER]?.(shape, how);
