import type { DryRunResult, ReuseStatus } from '../execute/resume/dry-run.js';
import type { Step } from '../plan/machine.js';
import type { MachinePlan, NotResumable } from '../plan/plan.js';
import { counted, indented } from './format.js';

export const WHY_NOT_RESUMABLE: Readonly<Record<NotResumable, string>> = {
  source: 'it is a source',
  sink: 'it gives no result',
  'opts out': 'its cap opts out',
  policy: 'it has resume=false',
  'takes a feed': 'it takes its input as it comes',
  'ended early': 'it may end before all of its work is done',
  quick: 'that is quicker than reading stored results',
  'key farm': 'its workers keep state for their keys',
  'built in': 'it is built in, and does no work',
};

const AGAIN: Readonly<Record<Exclude<ReuseStatus, 'reused' | 'depends'>, string>> = {
  redone: '--redo names it',
  'never run': 'it has stored no result yet',
  'code changed': 'its code has changed',
  'arguments changed': 'its arguments have changed',
  'input changed': 'the input is new or changed, or did not finish',
};

/** What `--resume` would reuse, and what would run again and why. */
export function describeDryRun(
  plan: MachinePlan,
  results: ReadonlyMap<Step, DryRunResult>,
): string[] {
  const lines = plan.machine.steps.flatMap((step) => {
    const never = plan.notResumable?.get(step);
    if (never !== undefined)
      return [`${step.name}: always runs, because ${WHY_NOT_RESUMABLE[never]}`];
    const statuses = [...(results.get(step) ?? [])].map(([status, { runs, sources }]) => {
      if (status === 'reused') return `reuses ${counted(runs, 'result')}`;
      if (status === 'depends') return 'runs again where an earlier step gives something new';
      const more = runs > sources.length ? ', …' : '';
      const which = status === 'input changed' && sources.length > 0;
      return `runs again, because ${AGAIN[status]}${which ? ` (${counted(runs, 'item')}: ${sources.join(', ')}${more})` : ''}`;
    });
    const said =
      statuses.length > 0 ? statuses.sort() : ['has nothing to run on, so far as is known'];
    return said.map((status) => `${step.name}: ${status}`);
  });
  return indented(['with --resume', ...indented(lines)]);
}
