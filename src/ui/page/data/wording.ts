import { counted, withCommas } from '../../../report/format.js';
import type { FollowedItem, ItemAtStep, Tried, TriedStep } from '../../api/try.js';
import type { Tone } from '../common/messages.js';

export interface Remark {
  readonly tone: Tone | undefined;
  readonly label: string;
}

export function summaryOf({ steps: all }: Tried): string {
  const steps = all.filter(({ alias }) => alias !== undefined);
  const listed = (title: string, some: readonly TriedStep[]): string[] =>
    some.length === 0 ? [] : [`${title}: ${some.map(({ name }) => name).join(', ')}.`];
  const failed = steps.reduce((sum, step) => sum + step.failed, 0);
  return [
    ...(failed > 0 ? [`${counted(failed, 'call')} failed.`] : []),
    ...listed(
      'Ran',
      steps.filter(({ done, reused, failed }) => done + failed > reused),
    ),
    ...listed(
      'Reused',
      steps.filter(({ reused }) => reused > 0),
    ),
  ].join(' ');
}

export function statusOf({ alias, values, done, reused, failed, skipped }: TriedStep): Remark {
  if (alias !== undefined && values + done + failed + skipped === 0)
    return { tone: undefined, label: 'not reached' };
  const facts = [
    counted(values, 'value'),
    failed > 0 && `${withCommas(failed)} failed`,
    skipped > 0 && `${withCommas(skipped)} skipped`,
    reused > 0 && (reused < done ? 'partly reused' : 'reused'),
  ];
  return { tone: failed > 0 ? 'danger' : 'good', label: facts.filter(Boolean).join(' · ') };
}

export function titleOf({ item, steps }: FollowedItem, tried: Tried): string {
  const { name } = tried.steps[steps.findIndex(({ first }) => first?.id === item.id)]!;
  return item.label === '' ? `Following ${name}` : `Following ${name} ${item.label}`;
}

/** The item went into a step along with others, and may be in any of several results. */
export function isSpread({ first, values }: ItemAtStep): boolean {
  return first?.relation === 'shared' && values > 1;
}

/** What is worth saying of an item at a step, besides its first value. */
export function remarksOn(item: ItemAtStep): Remark[] {
  const { first, values, leftOut, failed, skipped, empty, unfinished } = item;
  const fates: [number, string, Tone | undefined][] = [
    [failed, 'failed', 'danger'],
    [leftOut, 'left out', 'warning'],
    [empty, 'gave nothing', 'warning'],
    [skipped, 'skipped', 'warning'],
    [unfinished, 'cut short', undefined],
  ];
  const isOnly = values + leftOut + failed + skipped + empty <= 1;
  const remarks: Remark[] = fates
    .filter(([count]) => count > 0)
    .map(([count, what, tone]) => ({
      tone,
      label: isOnly || what === 'cut short' ? what : `${withCommas(count)} ${what}`,
    }));
  if (first?.relation === 'shared') remarks.unshift({ tone: undefined, label: 'with others' });
  const count = isSpread(item) ? counted(values, 'value') : `+${withCommas(values - 1)}`;
  if (values > 1) remarks.unshift({ tone: undefined, label: count });
  return remarks;
}
