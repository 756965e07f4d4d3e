import { isLiveSource } from '../../caps/cap.js';
import { Failure } from '../../events/failure.js';
import { readsOf } from '../../plan/layout/scope-tree.js';
import type { Step } from '../../plan/machine.js';
import type { ChainUnit, PlannedStep, ScopePlan } from '../../plan/plan.js';
import { type Group, titleOf } from '../groups.js';

type FleetOf = (step: Step) => Group | undefined;

/**
 * Returns the steps that run on a fleet. Refuses those that stream or need a particular worker,
 * since a job holds its whole input and may go to any worker.
 */
export function stepsOnFleets({ units }: ScopePlan, fleetOf: FleetOf): PlannedStep[] {
  /** Nodes that are read early only because a cap can stream, and come from a whole value. */
  const whole = new Set<string>();
  return units.flatMap((unit) => {
    if (unit.kind === 'map') return stepsOnFleets(unit.body, fleetOf);
    return unit.kind === 'chain' ? checkChain(unit, whole, fleetOf) : [];
  });
}

function checkChain({ steps }: ChainUnit, whole: Set<string>, fleetOf: FleetOf): PlannedStep[] {
  let feed = readsOf(steps[0].inputs).find(({ live, slot }) => live && !whole.has(slot))?.node;
  return steps.filter((planned) => {
    const { step } = planned;
    const fleet = fleetOf(step);
    if (fleet) checkStep(planned, feed, fleet);
    const isFed = feed !== undefined || isLiveSource(step.cap);
    feed = undefined;
    for (const { node, output } of step.targets) {
      if (!fleet && output.streaming && (isFed || output.isSequence)) feed = node;
      else whole.add(node);
    }
    return fleet !== undefined;
  });
}

function checkStep({ step, farm }: PlannedStep, feed: string | undefined, fleet: Group): void {
  const refuse = (why: string, hint: string): never => {
    const message = `${step.name} cannot run on ${titleOf(fleet)}: ${why}`;
    throw new Failure({ kind: 'InvalidConfig', message, hint, at: step.at });
  };
  const move = 'put it on the driver, or in a group with an endpoint';
  const onlyWhole = 'and a fleet passes only whole values';
  if (isLiveSource(step.cap)) refuse(`it is a streaming source, ${onlyWhole}`, move);
  if (feed !== undefined) {
    const hint = `${move}; or give it retry=1, which makes it wait for all of ${feed}`;
    refuse(`it is a streaming step that reads ${feed} as it comes, ${onlyWhole}`, hint);
  }
  if (farm?.emit === 'key')
    refuse('any worker may get any item, so emit = "key" cannot hold', move);
}
