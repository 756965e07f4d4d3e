import { escapeControls, quoted } from '../events/escape.js';
import type { Failure, Span } from '../events/failure.js';
import { positionOf } from '../events/position.js';
import { widthOf } from './width.js';
import { indented } from './format.js';

/** How much of a long line is shown on either side of a mistake. */
const MARGIN = 60;

/** What failed, where, why and what to do, as unescaped lines. */
export function describeFailure(failure: Failure, lead = 'error'): string[] {
  const where = whereIn(failure);
  const [message, ...more] = failure.message.split('\n');
  const isOneLine = failure.step === undefined;
  const details = [
    ...(isOneLine ? [] : more),
    ...(where ? [`in ${where}`] : []),
    ...(failure.at ? excerpt(failure.at) : []),
    ...failure.context.flatMap((entry) => entry.split('\n')),
  ];
  const hint = failure.hint === undefined ? [] : [`hint: ${failure.hint}`];
  return [
    `${lead}: ${isOneLine ? failure.message : message}`,
    ...indented(details),
    ...hint,
    ...redoHint(failure),
  ];
}

/** A stored result that is wrong would make its item fail in every run. */
export function redoHint({ reused }: Failure): string[] {
  if (reused === undefined) return [];
  const flag = `--redo ${quoted(reused.step)}`;
  const remedy = reused.canRerunFailed
    ? `run \`capdag rerun --failed ${flag}\``
    : `add \`${flag}\`, which does that step again for all items`;
  return [`hint: the result of step ${reused.step} was reused; if it is at fault, ${remedy}`];
}

/** As in "step thumb, item 3 (photos/a.png)". */
export function whereIn({ step, item, source }: Pick<Failure, 'step' | 'item' | 'source'>): string {
  const places = [step && `step ${step}`, item !== undefined && `item ${item}`].filter(Boolean);
  if (source === undefined) return places.join(', ');
  return places.length === 0 ? source : `${places.join(', ')} (${source})`;
}

export function stackOf(failure: Failure): string[] {
  let deepest: Error = failure;
  while (deepest.cause instanceof Error) deepest = deepest.cause;
  return indented(deepest.stack?.split('\n') ?? []);
}

/** `file:line:column`, and the line with the span underlined. */
export function excerpt(span: Span): string[] {
  const { file, line, column, offset: start, end_offset: end } = positionOf(span);
  const { text } = span.source;
  const earlier = text.slice(Math.max(0, start - MARGIN - 2), start).split(/[\r\n]/);
  const before = earlier.at(-1)!.replace(/^\ufeff/, '');
  const rest = /^[^\r\n]*/.exec(text.slice(start))![0];
  const shown = (part: string): string => escapeControls(part.toWellFormed()).replaceAll('\t', ' ');
  const lead = shown(before.length > MARGIN ? `...${before.slice(-MARGIN)}` : before);
  const marked = rest.slice(0, Math.min(end - start, MARGIN));
  const cut = marked.length + MARGIN;
  const tail = rest.slice(marked.length, cut) + (rest.length > cut ? '...' : '');
  return [
    `${file}:${line}:${column}`,
    `| ${lead}${shown(marked + tail)}`,
    `| ${' '.repeat(widthOf(lead))}${'^'.repeat(Math.max(1, widthOf(shown(marked))))}`,
  ];
}
