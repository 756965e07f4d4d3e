import { counted, withCommas } from '../../../report/format.js';
import type { FollowedItem, ItemAtStep, Tried, TriedStep } from '../../api/try.js';
import type { Tone } from '../common/messages.js';

interface Remark {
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
      steps.filter((step) => ran(step) && step.reused === 0),
    ),
    ...listed(
      'Partly reused',
      steps.filter((step) => ran(step) && step.reused > 0),
    ),
    ...listed(
      'Reused',
      steps.filter((step) => !ran(step) && step.reused > 0),
    ),
  ].join(' ');
}

function ran({ done, failed, reused }: TriedStep): boolean {
  return done + failed > reused;
}

/** A step's value is not the file that it was made from, and may have another type. */
export function captionOf(label: string, isInput: boolean): string {
  if (/^\d+( › \d+)*$/.test(label)) return `item ${label}`;
  return label === '' || isInput ? label : `from ${label}`;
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
  const { name, alias } = tried.steps[steps.findIndex(({ first }) => first?.id === item.id)]!;
  return `Following ${nameOfValue(name, captionOf(item.label, alias === undefined))}`;
}

export function nameOfValue(step: string, caption: string): string {
  return caption === '' ? step : `${step}, ${caption}`;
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
