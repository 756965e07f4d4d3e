import { dealsItems, hasPolicy } from '../plan/layout/chains.js';
import type { ChainUnit, PlannedStep } from '../plan/plan.js';
import { activityLimitMs } from '../relay/activity.js';
import type { Crew } from '../relay/crew.js';
import type { Switch } from '../relay/switch.js';
import { BatchSizer, PlainSizer } from './batch-sizer.js';
import { Emitter } from './emitter.js';

/** Neighbouring steps of a chain, by position, that are one request. Several are fused. */
export interface Stretch {
  readonly from: number;
  to: number;
  readonly sizer: BatchSizer;
}

/** Where the steps of one chain are served. */
export class Route {
  readonly crews: readonly Crew[];
  readonly stretches: Stretch[] = [];
  /** Given if the first step's items are dealt out in order. */
  readonly emitter: Emitter | undefined;
  /** In a map, each stretch can take many runs to a request. */
  readonly takesBatches: boolean;
  /** Given if it cannot, but the executor may still handle its runs together. */
  readonly plainSizer: PlainSizer | undefined;

  constructor(chain: ChainUnit, relay: Switch) {
    const { steps } = chain;
    const crews = (this.crews = steps.map(({ step, farm }) => relay.crewOf(step, farm)));
    const { farm } = steps[0];
    const deals = farm !== undefined && dealsItems(farm);
    this.emitter = deals ? new Emitter(farm, crews[0]?.workers.length ?? 1) : undefined;
    // A policy would make the runs of a batch wait for one another's back-off.
    const mayShare = !steps.some(({ step }) => hasPolicy(step));
    this.takesBatches =
      mayShare && crews.every(({ extended }) => extended) && steps.every(takesBatches);
    this.plainSizer = mayShare && !this.takesBatches ? new PlainSizer() : undefined;
    // One request has one clock, and a stop must reach the feed alone.
    const limits = steps.map(({ step }) => activityLimitMs(step.cap, false));
    const headStandsAlone =
      !steps[0].step.cap.mainArg || chain.needs.some((read) => read.reference) || deals;
    crews.forEach((crew, at) => {
      const last = this.stretches.at(-1);
      const fits =
        crew.extended && crews[at - 1]?.servesLike(crew) && limits[at - 1] === limits[at];
      if (last && fits && !(at === 1 && headStandsAlone)) last.to++;
      else this.stretches.push({ from: at, to: at + 1, sizer: new BatchSizer() });
    });
  }
}

function takesBatches({ step }: PlannedStep): boolean {
  const { mainArg, outputs } = step.cap;
  return mainArg !== undefined && !mainArg.isSequence && outputs.length <= 1;
}
