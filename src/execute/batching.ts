import type { Cap } from '../caps/cap.js';
import { hasPolicy } from '../plan/layout/chains.js';
import { readsOf } from '../plan/layout/draft.js';
import type { ChainUnit } from '../plan/plan.js';
import { activityLimitMs } from '../relay/activity.js';
import type { Switch } from '../relay/switch.js';
import type { Segment } from './batch-request.js';

/** A batch should take about this long: enough to hide its cost, too little to unbalance workers. */
const TARGET_MS = 4;
const GROWTH = 8;

/**
 * The stretches of a mapped chain that can each take many runs in one request, or nothing if the
 * chain cannot. Within a stretch the steps are fused: values pass between them inside the process.
 */
export function segmentsOf({ steps }: ChainUnit, relay: Switch): Segment[] | undefined {
  const segments: { from: number; to: number }[] = [];
  for (const [position, { step, inputs }] of steps.entries()) {
    const { cap } = step;
    if (hasPolicy(step) || !takesOneValue(cap) || !relay.isExtended(cap)) return undefined;
    if (readsOf(inputs).some(({ live }) => live)) return undefined;
    const [before, last] = [steps[position - 1]?.step.cap, segments.at(-1)];
    const sameLimit = before && activityLimitMs(before, false) === activityLimitMs(cap, false);
    if (last && sameLimit && relay.sameProcess(before, cap)) last.to++;
    else segments.push({ from: position, to: position + 1 });
  }
  return segments;
}

function takesOneValue({ mainArg, outputs }: Cap): boolean {
  return mainArg !== undefined && !mainArg.isSequence && outputs.length <= 1;
}

/** Learns how many runs of a segment make a good batch. It starts with one. */
export class BatchSizer {
  size = 1;
  private msPerRun: number | undefined;

  measured(runs: number, ms: number): void {
    if (runs === 0) return;
    // A slow batch counts at once, and a fast one by degrees.
    const cost = ms / runs;
    this.msPerRun = Math.max(cost, ((this.msPerRun ?? cost) + cost) / 2);
    const fitting = Math.floor(TARGET_MS / this.msPerRun);
    this.size = Math.max(1, Math.min(fitting, Math.max(this.size, runs * GROWTH)));
  }
}
