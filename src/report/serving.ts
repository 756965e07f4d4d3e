import type { Route } from '../execute/route.js';
import { batchedChains } from '../execute/window.js';
import { readsOf } from '../plan/layout/draft.js';
import type { Step } from '../plan/machine.js';
import type { ChainUnit, Farm, MachinePlan, PlannedStep, ScopePlan } from '../plan/plan.js';
import { counted } from './words.js';

export type RouteOf = (chain: ChainUnit) => Pick<Route, 'stretches' | 'takesBatches'>;

/** How a step will be served. */
interface Serving {
  /** The steps that are one request with it, itself included, or none. */
  readonly fused: readonly Step[];
  readonly batches: boolean;
  readonly farm: Farm | undefined;
  /** The nodes that it reads as they come. */
  readonly live: readonly string[];
}

export function servingOf({ root }: MachinePlan, routeOf: RouteOf): Map<Step, Serving> {
  const found = new Map<Step, Serving>();
  function visit({ units }: ScopePlan, mayBatch: boolean): void {
    for (const unit of units) {
      if (unit.kind === 'map') visit(unit.body, batchedChains(unit) !== undefined);
      if (unit.kind === 'forward') {
        found.set(unit.step, {
          fused: [],
          batches: false,
          farm: undefined,
          live: liveReadsOf(unit),
        });
      }
      if (unit.kind !== 'chain') continue;
      const { stretches, takesBatches } = routeOf(unit);
      const batches = mayBatch && takesBatches && !unit.kept;
      for (const { from, to } of stretches) {
        const own = unit.steps.slice(from, to);
        const fused = own.length > 1 ? own.map(({ step }) => step) : [];
        own.forEach((planned, at) => {
          const live = liveReadsOf(planned, batches ? undefined : unit.steps[from + at - 1]?.step);
          found.set(planned.step, { fused, batches, farm: planned.farm, live });
        });
      }
    }
  }
  visit(root, false);
  return found;
}

/** `before` is the step that feeds it in its chain. */
export function liveReadsOf({ step, inputs }: PlannedStep, before?: Step): string[] {
  const hop = before?.cap.mainOutput?.streaming && step.cap.mainArg?.streaming ? [before.name] : [];
  return [
    ...new Set([...hop, ...readsOf(inputs).flatMap(({ node, live }) => (live ? [node] : []))]),
  ];
}

export function describeServing(step: Step, { fused, batches, farm, live }: Serving): string[] {
  const [first, last] = [fused[0], fused.at(-1)];
  const fusion =
    step === first
      ? `fused with ${fused.length > 2 ? 'the steps up to ' : ''}${last?.name}: one request in one process`
      : `fused with ${first?.name}`;
  return [
    ...(first ? [fusion] : []),
    ...(batches ? ['takes its items in batches'] : []),
    ...(farm ? [describeFarm(farm)] : []),
    ...live.map((node) => `reads ${node} live, as it comes`),
  ];
}

function describeFarm({ workers, emit, key, collect }: Farm): string {
  const dealt = { on_demand: 'on demand', round_robin: 'in turn', key: `by the key ${key}` }[emit];
  const order = collect === 'ordered' ? 'in order' : 'as they come';
  return `a farm of ${counted(workers, 'worker')}: items dealt ${dealt}, results ${order}`;
}
