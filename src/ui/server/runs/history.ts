import { relative } from 'node:path';

import { escapeControls, escapeLines } from '../../../events/escape.js';
import type { PlanJson } from '../../../plan/json.js';
import type { RunProgress, StoredEvent } from '../../../run/history/format.js';
import { readSnapshot, type RecordedRun } from '../../../run/history/reader.js';
import { byTime, eventLines } from '../../../run/history/story.js';
import type { Refusal } from '../../api/endpoint.js';
import * as api from '../../api/runs.js';
import { route, type ApiRoute } from '../route.js';
import { matcher, pageOf, type ProjectRuns } from './project-runs.js';
import { resultsOf } from './results.js';

/** A failure shows all that it printed. In the log, one entry must not make a page heavy. */
const MAX_LOG_CHARACTERS = 4000;

export function historyRoutes(runs: ProjectRuns): ApiRoute[] {
  return [
    route(api.listRuns, ({ offset, text, outcome, machine }) => {
      const matches = matcher(text);
      const lines = runs
        .all()
        .filter((run) => (outcome ?? run.outcome) === run.outcome)
        .filter((run) => (machine ?? run.machine) === run.machine)
        .filter((run) => matches(run.id, run.machine, run.started_by));
      return pageOf({ lines, hasGap: false }, api.PAGE_SIZE, offset, (run) => run);
    }),
    route(api.getRun, ({ id }) => detailsOf(runs.find(id), runs)),
    route(api.getRunMachine, ({ id }) => ({
      text: runs.find(id).machine_text,
      plan: readSnapshot<PlanJson>(id, 'plan'),
    })),
    route(api.getRunLog, ({ id, offset, text }) => {
      const [run, matches] = [runs.find(id), matcher(text)];
      const series = (['failures', 'events'] as const).map((each) =>
        runs.linesOf<StoredEvent>(run, each),
      );
      const lines = series
        .flatMap((each) => each.lines)
        .filter(({ type, state }) => type !== 'finished' && state !== 'waiting')
        .filter(({ type, level, step, source, message }) =>
          matches(type, level, step, source, message),
        )
        .sort(byTime);
      const hasGap = series.some((each) => each.hasGap);
      return pageOf({ lines, hasGap }, api.LOG_PAGE_SIZE, offset, logEntry);
    }),
    route(api.listFailures, ({ id, offset }) =>
      pageOf(runs.linesOf<StoredEvent>(runs.find(id), 'failures'), api.PAGE_SIZE, offset, failure),
    ),
  ];
}

function detailsOf(run: RecordedRun, runs: ProjectRuns): api.RunDetails {
  const { exit, command, rerun, variables, is_incomplete } = run;
  const { lines: failures, hasGap } = runs.linesOf<StoredEvent>(run, 'failures');
  const results = resultsOf(run, runs).lines;
  const error = run.outcome === 'failed' && failures.find(({ type }) => type === 'error');
  return {
    ...runs.summaryOf(run),
    ...{ exit, command, rerun, variables, is_incomplete },
    folder: relative(runs.folder, run.folder) || '.',
    progress: readSnapshot<RunProgress>(run.id, 'progress'),
    error: error ? refusalOf(error) : undefined,
    failures: failures.length,
    hasMoreFailures: hasGap,
    hasFailedItems: failures.some(({ input }) => input),
    // The oldest may have been left off the list, but the last one has its number.
    results:
      Math.max(0, (results.at(-1)?.number ?? -1) + 1) +
      results.filter(({ number }) => number < 0).length,
  };
}

function refusalOf(error: StoredEvent): Refusal {
  const [message = '', ...context] = eventLines({ ...error, hint: null }, false);
  return {
    kind: String(error.kind),
    message: escapeControls(message.replace(/^error: /, '')),
    context: context.map(escapeControls),
    hint: typeof error.hint === 'string' ? escapeControls(error.hint) : undefined,
  };
}

function logEntry(event: StoredEvent): api.RunLogEntry {
  const { time, type, level } = event;
  const whole = eventLines(event, false).join('\n  ');
  const cut = whole.length > MAX_LOG_CHARACTERS ? '… (`capdag log` has the rest)' : '';
  const isWarning = level === 'warn' || ['dropped', 'tolerated', 'retried'].includes(type);
  return {
    time,
    level: type === 'error' || level === 'error' ? 'error' : isWarning ? 'warning' : 'info',
    text: escaped(whole.slice(0, MAX_LOG_CHARACTERS) + cut),
  };
}

function failure(event: StoredEvent): api.RunFailure {
  const { time, type, step, source, input } = event;
  const [message = '', ...rest] = eventLines(
    { ...event, step: null, item: null, source: null },
    true,
  );
  const item =
    typeof input === 'object' && input ? ('path' in input ? input.path : input.line) : source;
  return {
    time,
    type,
    step: step ?? undefined,
    item: item ? escapeControls(item.slice(0, MAX_LOG_CHARACTERS)) : undefined,
    message: escapeControls(message.slice(message.indexOf(': ') + 2)),
    printed: escaped(rest.join('\n')),
  };
}

function escaped(text: string): string {
  return escapeLines(text.split('\n')).slice(0, -1);
}
