import type { Prospect, StepForecast } from '../execute/resume/forecast.js';
import type { NeverKept } from '../plan/layout/kept.js';
import type { Step } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import { counted, indented } from './words.js';

const NEVER: Readonly<Record<NeverKept, string>> = {
  source: 'it is a source',
  sink: 'it gives no result',
  'opts out': 'its cap opts out',
  'takes a feed': 'it takes its input as it comes',
  'ended early': 'it may end before all of its work is done',
  'key farm': 'its workers keep state for their keys',
  'built in': 'it is built in, and does no work',
};

const AGAIN: Readonly<Record<Exclude<Prospect, 'reused' | 'depends'>, string>> = {
  'never run': 'it has kept no result yet',
  'code changed': 'its code has changed',
  'arguments changed': 'its arguments have changed',
  'input changed': 'the input is new or changed, or did not finish',
};

/** What `--resume` would reuse, and what would run again and why. */
export function describeForecast(
  plan: MachinePlan,
  forecasts: ReadonlyMap<Step, StepForecast>,
): string[] {
  const lines = plan.machine.steps.flatMap((step) => {
    const never = plan.neverKept?.get(step);
    if (never !== undefined) return [`${step.name}: always runs, because ${NEVER[never]}`];
    const prospects = [...(forecasts.get(step) ?? [])].map(([prospect, { runs, sources }]) => {
      if (prospect === 'reused') return `reuses ${counted(runs, 'result')}`;
      if (prospect === 'depends') return 'runs again where an earlier step gives something new';
      const more = runs > sources.length ? ', …' : '';
      const which = prospect === 'input changed' && sources.length > 0;
      return `runs again, because ${AGAIN[prospect]}${which ? ` (${counted(runs, 'item')}: ${sources.join(', ')}${more})` : ''}`;
    });
    const said =
      prospects.length > 0 ? prospects.sort() : ['has nothing to run on, so far as is known'];
    return said.map((prospect) => `${step.name}: ${prospect}`);
  });
  return indented(['with --resume', ...indented(lines)]);
}
