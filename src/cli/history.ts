import { setTimeout as sleep } from 'node:timers/promises';

import { escapeJson, escapeLines } from '../events/escape.js';
import { counted, duration } from '../report/format.js';
import { table } from '../report/table.js';
import { clip } from '../report/width.js';
import type { StoredEvent } from '../run/history/format.js';
import { findRun, readRun, type RecordedRun, runIds, SeriesReader } from '../run/history/reader.js';
import { callKey } from '../run/history/recent-logs.js';
import {
  byTime,
  describeEnd,
  describeEvent,
  describeStart,
  localTime,
} from '../run/history/story.js';
import type { CommandContext } from './commands/actions.js';

/** A run may be on another host that shares the home folder, where no watcher would be told of it. */
const POLL_MS = 200;

/** `capdag runs`. `since` is a time in ms. */
export function runs({ flags, stdout, printer }: CommandContext<{ since?: number }>): void {
  const all = runIds()
    .flatMap((id) => readRun(id) ?? [])
    .filter(({ started }) => Date.parse(started) >= (flags.since ?? 0));
  if (flags.json) return stdout.write(all.map((run) => jsonLine(summaryOf(run))).join(''));
  if (all.length === 0) return printer.print('No run is recorded.');
  const rows = all.map((run) => [
    run.id,
    localTime(run.started),
    duration(run.seconds, 1),
    run.outcome,
    String(run.exit ?? ''),
    run.started_by ?? '',
    clip(run.machine ?? '', 60, '...'),
    run.folder,
  ]);
  stdout.write(
    escapeLines(
      table([['id', 'started', 'time', 'outcome', 'exit', 'by', 'machine', 'folder'], ...rows]),
    ),
  );
}

function summaryOf({
  id,
  started,
  started_by,
  seconds,
  machine,
  outcome,
  exit,
  folder,
  command,
}: RecordedRun): object {
  return { id, started, seconds, machine, outcome, exit, folder, command, started_by };
}

/** `capdag log`. */
export async function log({
  words: [id],
  flags,
  stdout,
}: CommandContext<{ failed?: true; item?: string; follow?: true }>): Promise<void> {
  let run = findRun(id);
  const { failed = false, item, json } = flags;
  const say = (...lines: string[]): void => void (json || stdout.write(escapeLines(lines)));
  const [events, failures] = [
    new SeriesReader(run.id, 'events'),
    new SeriesReader(run.id, 'failures'),
  ];
  const inFull = failed || item !== undefined;
  const isWanted = (event: StoredEvent): boolean =>
    item === undefined || namesOf(event).some((name) => name.includes(item));
  say(...describeStart(inFull ? { ...run, machine_text: undefined } : run));
  let [shown, unclaimed] = [0, 0];
  for (let isFirst = true; ; isFirst = false) {
    const [others, lost] = [events.next(), failures.next().filter(isWanted)];
    if (isFirst && (failures.hasGap || (events.hasGap && !failed)))
      say('(the oldest events have been removed)');
    // The logs of an item that has failed come with its failure.
    const told = new Set(inFull ? lost.map(callKey) : []);
    const rest = failed
      ? []
      : others.filter(
          (each) => isWanted(each) && !(each.type === 'log' && told.has(callKey(each))),
        );
    const all = [...lost, ...rest].sort(byTime);
    stdout.write(
      all
        .map((each) => (json ? jsonLine(each) : escapeLines(describeEvent(each, inFull))))
        .join(''),
    );
    shown += all.length;
    unclaimed += others.filter(({ type }) => type === 'stderr').length;
    await stdout.flushed();
    if (!flags.follow || run.outcome !== 'running' || stdout.failure) break;
    await sleep(POLL_MS);
    run = readRun(run.id) ?? { ...run, outcome: 'lost' };
  }
  if (inFull && shown === 0)
    say(item === undefined ? 'nothing failed' : `nothing is recorded of an item with ${item}`);
  if (inFull && unclaimed > 0)
    say(
      `functions printed ${counted(unclaimed, 'line')} that no item is known for: see \`capdag log ${run.id}\``,
    );
  say(describeEnd(run));
}

/** A source may be only the start of a line. */
function namesOf({ source, input }: StoredEvent): string[] {
  const whole =
    typeof input === 'object' && input ? ('path' in input ? input.path : input.line) : '';
  return [source ?? '', whole];
}

export function jsonLine(value: object): string {
  return `${escapeJson(JSON.stringify(value, (_, each: unknown) => each ?? null))}\n`;
}
