import type { IsRedone } from '../execute/resume/call-results.js';
import type { Step } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import { iteratedBy, mapsOfSteps } from '../report/plan-walk.js';
import { namedSteps } from './arguments.js';
import type { FailedInputs } from './failed-inputs.js';
import type { Prepared } from './prepare.js';

/** The rows that `--redo` means: all those of its steps, or under `rerun --failed` those that failed. */
export function redoneRows({ spec, plan }: Prepared, only?: FailedInputs): IsRedone {
  const steps = (spec.redo ?? []).flatMap((name) => namedSteps(name, plan.machine.steps));
  const keyOf = keyMaker(only);
  const redone = new Map(steps.map((step) => [step, only && failedRows(step, plan, only)]));
  return (call, row) => {
    const { step } = call.chain.steps[0];
    return redone.has(step) && (redone.get(step)?.has(keyOf(call.whereIs(row))) ?? true);
  };
}

/** Nothing if the failures do not tell which of the step's rows led to them. */
function failedRows(step: Step, plan: MachinePlan, only: FailedInputs): Set<string> | undefined {
  const maps = mapsOfSteps(plan.root);
  const map = maps.get(step);
  // Of an input's own items, only those that failed come at all.
  if (!map || iteratedBy(map).some((node) => plan.machine.inputs.includes(node))) return undefined;
  const beside = new Set(
    map.steps.filter((each) => maps.get(each) === map).map(({ name }) => name),
  );
  const areBeside = only.places.every(({ step }) => beside.has(step ?? ''));
  return areBeside ? new Set(only.places.map(keyMaker(only))) : undefined;
}

/** A source that is no file is the start of the item's text, which the history may have masked. */
function keyMaker(only?: FailedInputs): (place: FailedInputs['places'][number]) => string {
  const paths = new Set(only?.paths);
  return ({ item, source }) => `${item} ${source && paths.has(source) ? source : ''}`;
}
