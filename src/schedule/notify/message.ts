import { hostname } from 'node:os';
import { basename } from 'node:path';

import { escapeControls, escapeLines } from '../../events/escape.js';
import { masked } from '../../events/secrets.js';
import type { TurnOutcome } from '../../project/schedule-keys.js';
import { whereIn } from '../../report/failure-text.js';
import { counted, indented } from '../../report/format.js';
import type { StoredEvent } from '../../run/history/format.js';
import { readRun, SeriesReader } from '../../run/history/reader.js';
import { redacted } from '../../run/history/redact.js';
import type { Schedule } from '../schedule.js';

const USUAL_PAGE = 'http://127.0.0.1:7420';
const MAX_FAILURES = 20;
const MAX_DETAILS = 3;
const MAX_CHARACTERS = 300;

/** The body of a webhook, from which an email is made too. */
export interface NotificationBody {
  readonly format: 1;
  /** One line for people. Chat services show this field, so it has nothing that a run printed. */
  readonly text: string;
  readonly schedule: string;
  readonly outcome: TurnOutcome | 'test';
  readonly exit: number | null;
  readonly turn: string;
  readonly attempts: number;
  readonly run_id: string | null;
  readonly url: string;
  readonly seconds: number | null;
  readonly machine: string;
  readonly folder: string;
  readonly host: string;
  readonly failure_count: number;
  /** The error that ended the run, if any, and then the first failed items. */
  readonly failures: readonly FailedItem[];
}

interface FailedItem {
  readonly step: string | null;
  readonly item: number | null;
  readonly source: string | null;
  readonly message: string;
  readonly details: readonly string[];
}

interface Subject {
  readonly at: number;
  readonly outcome: NotificationBody['outcome'];
  readonly attempts?: number;
  readonly run?: string;
  readonly exit?: number | undefined;
}

export function messageOf(
  { name, machine }: Schedule,
  { at, outcome, attempts = 0, run, exit }: Subject,
  folder: string,
  page = USUAL_PAGE,
): NotificationBody {
  const url = `${page.replace(/\/$/, '')}/${run ? `runs/${run}` : 'schedules'}`;
  const failures = run ? new SeriesReader(run, 'failures').next() : [];
  failures.sort((a, b) => Number(b.type === 'error') - Number(a.type === 'error'));
  return {
    format: 1,
    text: `${headlineOf(name, outcome)}: ${url}`,
    schedule: name,
    outcome,
    exit: exit ?? null,
    turn: new Date(at).toISOString(),
    attempts,
    run_id: run ?? null,
    url,
    seconds: (run ? readRun(run)?.seconds : undefined) ?? null,
    machine: safe(machine),
    folder,
    host: hostname(),
    failure_count: failures.length,
    failures: failures.slice(0, MAX_FAILURES).map(failedItemOf),
  };
}

function headlineOf(name: string, outcome: NotificationBody['outcome']): string {
  if (outcome === 'test') return `A test of the notifications of ${name}`;
  if (outcome === 'tolerated') return `${name} completed, with tolerated failures`;
  if (outcome === 'skipped' || outcome === 'missed') return `${name} ${outcome} a turn`;
  return `${name} ${['completed', 'failed'].includes(outcome) ? '' : 'was '}${outcome}`;
}

function failedItemOf({ step, item, source, message, context = [] }: StoredEvent): FailedItem {
  return {
    step: step ? safe(step) : null,
    item: item ?? null,
    source: source ? safe(source) : null,
    message: safe(message ?? ''),
    details: context.slice(-MAX_DETAILS).map(safe),
  };
}

/** Secrets are masked first, since a cut might leave half of one. */
function safe(text: string): string {
  const shown = redacted(masked(text));
  return (
    shown.length > MAX_CHARACTERS ? `${shown.slice(0, MAX_CHARACTERS)}…` : shown
  ).toWellFormed();
}

export function emailOf(message: NotificationBody): { subject: string; text: string } {
  const { schedule, outcome, exit, attempts, run_id, failures, failure_count, folder } = message;
  const headline = headlineOf(schedule, outcome);
  const items = failures.flatMap(({ step, item, source, message: problem, details }) => {
    const where = whereIn({
      step: step ?? undefined,
      item: item ?? undefined,
      source: source ?? undefined,
    });
    return [where ? `${where}: ${problem}` : problem, ...indented(details)];
  });
  const more = failure_count - failures.length;
  const lines = [
    `${headline}${exit ? ` (exit ${exit})` : ''}${attempts > 1 ? `, in ${attempts} attempts` : ''}.`,
    '',
    message.url,
    '',
    `Machine: ${message.machine}`,
    `Folder: ${folder} on ${message.host}`,
    `Turn: ${message.turn}`,
    ...(run_id ? [`Log: capdag log ${run_id}`] : []),
    ...(items.length > 0 ? ['', `${counted(failure_count, 'failure')}:`, ...indented(items)] : []),
    ...(more > 0 ? indented([`and ${more} more`]) : []),
  ];
  return { subject: escapeControls(`[${basename(folder)}] ${headline}`), text: escapeLines(lines) };
}
