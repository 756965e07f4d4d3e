import { join } from 'node:path';

import { commandLine } from '../../events/escape.js';
import { statIfExists } from '../../io/paths.js';
import { whereIn } from '../../report/failure-text.js';
import { duration, indented, withCommas } from '../../report/format.js';
import type { StoredEvent } from './format.js';
import type { RecordedRun } from './reader.js';

/* A recorded run in words, as unescaped lines. Times are local. */

const LEADS: Readonly<Record<string, string>> = {
  tolerated: 'failed, and tolerated',
  stderr: 'printed',
};

/** As in "2027-01-31 09:05:00". */
export function localTime(time: string): string {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}

export function describeStart({
  id,
  started,
  started_by,
  variables = [],
  stdout,
  folder,
  command,
  rerun,
  failed_of,
  machine,
  machine_text,
}: RecordedRun): string[] {
  return [
    `run ${id}, started ${localTime(started)}${started_by ? ` by ${started_by}` : ''} in ${folder}`,
    ...indented([
      command ? commandLine(command) : (machine ?? ''),
      ...(variables.length > 0 ? [`with its own values of ${variables.join(', ')}`] : []),
      ...(stdout && statIfExists(join(folder, stdout)) ? [`its stdout is in ${stdout}`] : []),
      ...(rerun ? [`by way of ${commandLine(rerun)}`] : []),
      ...(failed_of ? [`only the items that failed in run ${failed_of}`] : []),
      ...(machine_text
        ?.trim()
        .split(/\r?\n/)
        .map((line) => `| ${line}`) ?? []),
    ]),
  ];
}

export function describeEnd({ outcome, exit, seconds, is_incomplete }: RecordedRun): string {
  if (outcome === 'running') return `still running after ${duration(seconds)}`;
  if (outcome === 'lost') return 'lost: its process ended without a verdict';
  const gap = is_incomplete ? '; part of its record could not be written' : '';
  return `${outcome}, exit ${exit}, after ${duration(seconds, 1)}${gap}`;
}

export function describeEvent(event: StoredEvent, inFull: boolean): string[] {
  const [first, ...details] = eventLines(event, inFull);
  if (first === undefined) return [];
  return [`${localTime(event.time).slice(5)}  ${first}`, ...indented(indented(details))];
}

/** With `inFull`, a failure has all that its item printed, and not only the end of it. */
export function eventLines(event: StoredEvent, inFull: boolean): string[] {
  const { type, context = [], printed = [] } = event;
  const words = wordsOf(event);
  if (words === undefined) return [];
  const [first = '', ...more] = words.split('\n');
  const shown = new Set(inFull ? printed : []);
  const details = [
    ...more,
    ...context.filter((line) => !shown.has(line)),
    ...(inFull ? printed : []),
  ];
  const hint = type === 'error' && typeof event.hint === 'string' ? [`hint: ${event.hint}`] : [];
  return [first, ...[...details, ...hint].flatMap((line) => line.split('\n'))];
}

export function byTime(a: StoredEvent, b: StoredEvent): number {
  return a.time === b.time ? rankOf(a) - rankOf(b) : a.time < b.time ? -1 : 1;
}

/** Within a millisecond, what a call logged comes before its failure, and that before the step's end. */
function rankOf({ type, printed, state }: StoredEvent): number {
  if (printed) return type === 'error' ? 3 : 1;
  return type === 'finished' ? 4 : type === 'step' && state !== 'running' ? 2 : 0;
}

function wordsOf(event: StoredEvent): string | undefined {
  const { type, step, item, source, message } = event;
  const where = whereIn({
    step: step ?? undefined,
    item: item ?? undefined,
    source: source ?? undefined,
  });
  switch (type) {
    case 'step': {
      const items = event.items as { done: number; failed: number } | null;
      const counts =
        items && items.done + items.failed > 0 ? [`${withCommas(items.done)} done`] : [];
      if (items?.failed) counts.push(`${withCommas(items.failed)} failed`);
      const cause =
        typeof event.aborted_by === 'string' ? [`since ${event.aborted_by} failed`] : [];
      return event.state === 'waiting'
        ? undefined
        : `${where}: ${[event.state as string, ...cause, ...counts].join(', ')}`;
    }
    case 'log':
      return `${event.level === 'info' ? '' : `${event.level as string}: `}${where && `${where}: `}${message}`;
    case 'skipped':
      return `skipped: ${where}, for lack of ${(event.absent as string[]).join(', ')}`;
    case 'not_produced':
      return `not produced: ${event.output as string}`;
    case 'argument':
      return `argument ${step}.${event.option as string}: ${event.outcome as string}`;
    case 'stopped_input':
      return 'the input has stopped';
    case 'stopping':
    case 'aborting':
      return type;
    default:
      return message && `${LEADS[type] ?? type}: ${where && `${where}: `}${message}`;
  }
}
