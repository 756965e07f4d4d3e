import * as v from 'valibot';

import type { Outcome } from '../../events/events.js';
import type { PlanJson } from '../../plan/json.js';
import type { RunFacts, RunProgress } from '../../run/history/format.js';
import { endpoint, queryNumber, type Refusal } from './endpoint.js';

export const OUTCOMES = [
  'running',
  'completed',
  'tolerated',
  'failed',
  'stopped',
  'aborted',
  'lost',
] as const;

export const PAGE_SIZE = 50;
export const LOG_PAGE_SIZE = 200;

export interface Page<Row> {
  readonly rows: readonly Row[];
  /** The place of the first row, from 0. */
  readonly offset: number;
  readonly total: number;
  /** The history has removed the oldest rows. */
  readonly hasGap?: boolean;
}

export interface RunSummary extends Pick<RunFacts, 'id' | 'started' | 'started_by' | 'failed_of'> {
  readonly outcome: Outcome | 'running' | 'lost';
  readonly seconds: number;
  /** A path from the project's folder, or else the machine's text or the command. */
  readonly machine: string;
}

export interface RunDetails
  extends RunSummary, Pick<RunFacts, 'exit' | 'command' | 'rerun' | 'variables' | 'is_incomplete'> {
  /** Where it was started, from the project's folder. */
  readonly folder: string;
  /** Undefined until its steps begin. */
  readonly progress: RunProgress | undefined;
  /** What ended a run that failed. */
  readonly error: Refusal | undefined;
  readonly failures: number;
  /** It had more than the history keeps. */
  readonly hasMoreFailures: boolean;
  /** Some failure came from one file or line, which can be run again. */
  readonly hasFailedItems: boolean;
  readonly results: number;
}

export interface RunLogEntry {
  readonly time: string;
  readonly level: 'info' | 'warning' | 'error';
  /** With control characters escaped, as are all texts of a run. */
  readonly text: string;
}

export interface RunFailure {
  readonly time: string;
  /** `dropped`, `tolerated`, or the `error` that ended the run. */
  readonly type: string;
  readonly step: string | undefined;
  /** Its file or line. */
  readonly item: string | undefined;
  readonly message: string;
  readonly printed: string;
}

export interface RunResultFile {
  /** For the endpoints of `runResults`. */
  readonly id: string;
  readonly output: string;
  readonly path: string;
  /** Only a result that is `present` is served. One that is `outside` the project is not looked at. */
  readonly state: 'present' | 'replaced' | 'removed' | 'outside';
  readonly size?: number;
  /** The run may yet add to it. */
  readonly isGrowing?: true;
}

const VIEWS = { role: 'viewer' } as const;
const id = v.string();
/** Past the end, it gives the last page. */
const offset = v.optional(queryNumber);
const text = v.optional(v.string());

/** The runs that were started in the project's folder or below it, newest first. */
export const listRuns = endpoint<Page<RunSummary>>(
  'GET',
  '/api/runs',
  VIEWS,
)({ offset, text, outcome: v.optional(v.picklist(OUTCOMES)), machine: v.optional(v.string()) });

export const getRun = endpoint<RunDetails>('GET', '/api/run', VIEWS)({ id });

/** The machine as it was when it ran. */
export const getRunMachine = endpoint<{ text?: string; plan?: PlanJson }>(
  'GET',
  '/api/run/machine',
  VIEWS,
)({ id });

export const getRunLog = endpoint<Page<RunLogEntry>>(
  'GET',
  '/api/run/log',
  VIEWS,
)({ id, offset, text });

export const listFailures = endpoint<Page<RunFailure>>(
  'GET',
  '/api/run/failures',
  VIEWS,
)({ id, offset });

export const listResults = endpoint<Page<RunResultFile>>(
  'GET',
  '/api/run/results',
  VIEWS,
)({ id, offset, text });

export const endRun = endpoint<void>('POST', '/api/run/end', { role: 'member' })({
  id,
  how: v.picklist(['stop', 'abort']),
});
