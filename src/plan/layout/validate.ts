import { Failure } from '../../events/failure.js';
import type { MachinePlan, Read, ScopePlan } from '../plan.js';
import { stepsOf } from './liveness.js';
import { slotsOf } from './units.js';

/**
 * Checks what the executor relies on: each step is in one unit, and each slot has one producer,
 * which comes before its readers. A plan that broke this would hang.
 */
export function validatePlan({ machine, root, inputs }: MachinePlan): void {
  const placed = root.units.flatMap(stepsOf);
  if (placed.length !== machine.steps.length || new Set(placed).size !== placed.length) {
    throw invalid('HostError', 'a step is in no unit, or in several');
  }
  validateScope(root, new Set(inputs.map(({ name }) => name)), []);
}

function validateScope(scope: ScopePlan, settled: Set<string>, atEnd: readonly Read[]): void {
  const requireSettled = (reads: readonly Read[]): void => {
    const missing = reads.find(({ slot }) => !settled.has(slot));
    if (missing) throw invalid('NoIncomingData', `\`${missing.node}\` is read before it is made`);
  };
  for (const unit of scope.units) {
    requireSettled(unit.needs);
    for (const slot of slotsOf(unit)) {
      if (settled.has(slot)) throw invalid('HostError', `\`${slot}\` is made twice`);
      settled.add(slot);
    }
    if (unit.kind !== 'map') continue;
    const collected = [
      ...unit.exports.map(({ read }) => read),
      ...unit.results.flatMap(({ needs }) => needs),
    ];
    validateScope(unit.body, new Set(), collected);
  }
  requireSettled(atEnd);
}

function invalid(kind: string, problem: string): Failure {
  return new Failure({ kind, class: 'internal', message: `the plan is invalid: ${problem}` });
}
