import type { Cap } from '../caps/cap.js';
import { hasPolicy } from '../plan/layout/chains.js';
import type { ChainUnit, PlannedStep } from '../plan/plan.js';
import { activityLimitMs } from '../relay/activity.js';
import type { Crew } from '../relay/crew.js';
import type { Switch } from '../relay/switch.js';
import { BatchSizer } from './batch-sizer.js';
import { Emitter } from './emitter.js';

/** Neighbouring steps of a chain, by position, that pass their values on inside one process. */
export interface Segment {
  readonly from: number;
  to: number;
  readonly sizer: BatchSizer;
}

/** Where the steps of one chain are served. */
export class Route {
  readonly crews: readonly Crew[];
  /** Given if the first step's items are dealt out in order. */
  readonly emitter: Emitter | undefined;
  /** In a map, each takes many runs to a request. There are none if some step cannot. */
  readonly segments: readonly Segment[];

  constructor({ steps }: ChainUnit, relay: Switch) {
    const crews = (this.crews = steps.map(({ step, farm }) => relay.crewOf(step, farm)));
    const { farm } = steps[0];
    const deals = farm !== undefined && farm.emit !== 'on_demand';
    this.emitter = deals ? new Emitter(farm, crews[0]?.workers.length ?? 1) : undefined;
    const isOurs = crews.every(({ workers }) => workers.every(({ endpoint }) => endpoint.extended));
    this.segments = isOurs && steps.every(takesBatches) ? segmentsOf(steps, crews) : [];
  }
}

/** A policy would make the runs of a batch wait for one another's back-off. */
function takesBatches({ step }: PlannedStep): boolean {
  const { mainArg, outputs } = step.cap;
  return mainArg !== undefined && !mainArg.isSequence && outputs.length <= 1 && !hasPolicy(step);
}

function segmentsOf(steps: readonly PlannedStep[], crews: readonly Crew[]): Segment[] {
  const limitAt = (at: number): number | undefined =>
    activityLimitMs(steps[at]?.step.cap as Cap, false);
  const segments: Segment[] = [];
  crews.forEach((crew, at) => {
    const last = segments.at(-1);
    // One request has one clock.
    if (last && crews[at - 1]?.servesLike(crew) && limitAt(at - 1) === limitAt(at)) last.to++;
    else segments.push({ from: at, to: at + 1, sizer: new BatchSizer() });
  });
  return segments;
}
