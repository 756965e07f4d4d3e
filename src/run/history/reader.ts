import { closeSync, fstatSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';

import type { Outcome } from '../../events/events.js';
import { Failure, toFailure, usage } from '../../events/failure.js';
import { historyFolder } from '../../io/home.js';
import { statIfExists } from '../../io/paths.js';
import { isRunning } from '../../values/spool-folder.js';
import {
  DETACHED_FLAG,
  FACTS_FILE,
  FORMAT,
  HEARTBEAT_MS,
  isRunId,
  partName,
  partsAmong,
  type RunFacts,
  type Series,
  type Snapshot,
  type StoredEvent,
} from './format.js';

export interface RecordedRun extends Omit<RunFacts, 'outcome'> {
  readonly outcome: Outcome | 'running' | 'lost';
  readonly seconds: number;
}

/** Newest first. */
export function runIds(): string[] {
  return namesIn(historyFolder()).filter(isRunId).sort().reverse();
}

/** Undefined if the run has been removed, or was killed before its first line. */
export function readRun(id: string): RecordedRun | undefined {
  const run = asRecorded(id);
  // It may have written its verdict and exited since its facts were read.
  return run?.outcome === 'lost' ? asRecorded(id) : run;
}

function asRecorded(id: string): RecordedRun | undefined {
  const path = join(historyFolder(), id, FACTS_FILE);
  const facts = Object.assign({}, ...linesFrom(path, 0).records) as RunFacts;
  const touched = statIfExists(path)?.mtimeMs;
  if (facts.format === undefined || touched === undefined) return undefined;
  if (facts.outcome) return { ...facts, id, outcome: facts.outcome, seconds: facts.seconds ?? 0 };
  const mayBeAlive = facts.host !== hostname() || isRunning(facts.pid);
  const isGoing = mayBeAlive && (Date.now() - touched < 5 * HEARTBEAT_MS || isDetachedHere(facts));
  const seconds =
    Math.max(0, Math.round((isGoing ? Date.now() : touched) - Date.parse(facts.started))) / 1000;
  return { ...facts, id, outcome: isGoing ? 'running' : 'lost', seconds };
}

/**
 * Whether its pid is surely still its own, even if it has no heartbeat, as when a flow's code keeps
 * its thread busy. That is known only of a detached run on this host, and only on Linux.
 */
export function isDetachedHere({ id, host, pid }: Pick<RunFacts, 'id' | 'host' | 'pid'>): boolean {
  try {
    const words = readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
    return host === hostname() && words.includes(DETACHED_FLAG + id);
  } catch {
    return false;
  }
}

/** The run whose id begins so, or else the last one in the current folder. */
export function findRun(start: string | undefined): RecordedRun {
  const ids = runIds().filter((id) => id.startsWith(start ?? ''));
  const hint = '`capdag runs` lists those that are recorded';
  if (start !== undefined && ids.length > 1)
    throw usage(`the ids of ${ids.length} runs begin with ${start}`, hint);
  for (const id of ids) {
    const run = readRun(id);
    if (run === undefined || (start === undefined && run.folder !== process.cwd())) continue;
    if (run.format === FORMAT) return run;
    const message = `the run ${id} was recorded in format ${run.format}, by a later release`;
    throw new Failure({ kind: 'InvalidHistory', message, hint: 'upgrade capdag' });
  }
  const message =
    start === undefined ? 'no run has been recorded in this folder' : `there is no run ${start}`;
  throw new Failure({ kind: 'NoSuchRun', message, hint });
}

/** Undefined if the run has none yet, or a power cut has emptied it. */
export function readSnapshot<T>(id: string, name: Snapshot): T | undefined {
  return linesFrom(join(historyFolder(), id, `${name}.json`), 0).records[0] as T | undefined;
}

/** Reads a run's events, failures or results, and on each later call those that have come since. */
export class SeriesReader<Line = StoredEvent> {
  /** Some of the oldest were removed to keep within the limit. */
  hasGap = false;
  /** The file that it has reached. */
  part = 0;
  private offset = 0;

  constructor(
    private readonly id: string,
    private readonly series: Series,
  ) {}

  next(): Line[] {
    const folder = join(historyFolder(), this.id);
    return partsAmong(namesIn(folder), this.series).flatMap((part) => {
      if (part < this.part) return [];
      this.hasGap ||= part > this.part + Number(this.offset > 0);
      const { records, end } = linesFrom(
        join(folder, partName(this.series, part)),
        part === this.part ? this.offset : 0,
      );
      [this.part, this.offset] = [part, end];
      return records as Line[];
    });
  }
}

/** The whole lines of a file. One that a crash or a full disk has damaged is passed over. */
function linesFrom(path: string, offset: number): { records: object[]; end: number } {
  const bytes = ifExists(path, () => {
    const file = openSync(path, 'r');
    try {
      const rest = Buffer.alloc(Math.max(0, fstatSync(file).size - offset));
      return rest.subarray(0, readSync(file, rest, { position: offset }));
    } finally {
      closeSync(file);
    }
  });
  const whole = bytes?.subarray(0, bytes.lastIndexOf('\n') + 1) ?? Buffer.alloc(0);
  const records = whole
    .toString()
    .split('\n')
    .flatMap((line) => {
      try {
        return line.startsWith('{') ? [JSON.parse(line) as object] : [];
      } catch {
        return [];
      }
    });
  return { records, end: offset + whole.length };
}

function namesIn(folder: string): string[] {
  return ifExists(folder, () => readdirSync(folder)) ?? [];
}

/** Another run may remove old ones at any time. */
function ifExists<T>(path: string, read: () => T): T | undefined {
  try {
    return read();
  } catch (thrown) {
    if (['ENOENT', 'ENOTDIR'].includes((thrown as NodeJS.ErrnoException).code ?? ''))
      return undefined;
    throw toFailure(thrown, `cannot read ${path}`);
  }
}
