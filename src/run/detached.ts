import { spawn } from 'node:child_process';
import {
  accessSync,
  closeSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';

import { toFailure, usage } from '../events/failure.js';
import { failedWith } from '../events/verdict.js';
import { historyFolder } from '../io/home.js';
import { STDOUT_FOLDER } from '../io/inputs/folder.js';
import { statIfExists } from '../io/paths.js';
import { builtFile } from '../project/own-programs.js';
import { addFacts, firstFacts } from './history/facts.js';
import { DETACHED_FLAG, isRunId, type RunFacts } from './history/format.js';
import { readRun } from './history/reader.js';
import { HistoryRecorder } from './history/recorder.js';

/** Keeps the folder out of git. A user who removes it does not get it back. */
export const STDOUT_IGNORE_FILE = `${STDOUT_FOLDER}/.gitignore`;

export interface DetachedRun {
  /** From `newRunId()`. */
  readonly id: string;
  /** A real path. */
  readonly folder: string;
  /** The words after `capdag`, as in `['run', 'm.machine', 'in']`. */
  readonly words: readonly [command: 'run' | 'rerun', ...rest: string[]];
  /** A user's name, or `schedule NAME`. By default, the account of this process. */
  readonly startedBy?: string | undefined;
  /** Added to the environment. Only their names are recorded. */
  readonly variables?: Readonly<Record<string, string>> | undefined;
}

/**
 * Starts a run as a process that outlives this one. It is in the history when this returns, and its
 * record tells why if it cannot start. Throws if the history cannot be written, or has this id
 * already, so no id runs twice.
 */
export function startDetached(run: DetachedRun): void {
  const { id, folder, words, startedBy, variables = {} } = run;
  if (!isRunId(id)) throw usage(`${id} is not the id of a run`);
  const repeated = words[0] === 'rerun' ? readRun(words[1] ?? '')?.command : undefined;
  const stdout =
    namesOutputFolder(words) || namesOutputFolder(repeated ?? [])
      ? undefined
      : `${STDOUT_FOLDER}/${id}.out`;
  const facts = { ...firstFacts(id), folder, variables: Object.keys(variables), stdout };
  addRecord({ ...facts, started_by: startedBy ?? facts.started_by, has_begun: false });
  const fail = (thrown: unknown): void => {
    removeEmptyStdout({ folder, stdout });
    const recorder = new HistoryRecorder(id, { command: words, isDetached: true });
    recorder.end(failedWith(toFailure(thrown, `cannot run in ${folder}`)));
  };
  let file: number | undefined;
  let pid: number | undefined;
  try {
    if (stdout !== undefined) {
      // Making the subfolder must not bring back a folder that has been removed.
      accessSync(folder);
      const isNew = mkdirSync(join(folder, STDOUT_FOLDER), { recursive: true }) !== undefined;
      if (isNew) writeFileSync(join(folder, STDOUT_IGNORE_FILE), '*\n');
      file = openSync(join(folder, stdout), 'wx');
    }
    const args = [builtFile('cli.cjs'), words[0], DETACHED_FLAG + id, ...words.slice(1)];
    const home = { CAPDAG_HOME: join(historyFolder(), '..'), PWD: folder };
    const child = spawn(process.execPath, args, {
      cwd: folder,
      env: { ...process.env, ...variables, ...home },
      stdio: ['ignore', file ?? 'ignore', 'ignore'],
      detached: true,
    });
    child.on('error', fail).unref();
    child.on('exit', (status) => {
      removeEmptyStdout({ folder, stdout });
      // Node may exit before any of the command's code runs, as it does for a bad NODE_OPTIONS.
      if (status !== null && readRun(id)?.outcome === 'lost')
        fail(new Error(`Node exited with status ${status}`));
    });
    pid = child.pid;
  } catch (thrown) {
    fail(thrown);
  }
  if (file !== undefined) closeSync(file);
  if (pid !== undefined) addFacts(id, { pid });
}

/** The folder appears with its facts in it, so that a kill cannot leave it without them. */
function addRecord(facts: RunFacts): void {
  const name = `${facts.id}.${process.pid}`;
  const draft = join(historyFolder(), name);
  try {
    mkdirSync(draft, { recursive: true, mode: 0o700 });
    try {
      addFacts(name, facts);
      renameSync(draft, join(historyFolder(), facts.id));
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  } catch (thrown) {
    throw toFailure(thrown, `cannot record the run ${facts.id}`);
  }
}

/*
 * A starter that is killed leaves a record, and perhaps a process that is still loading. `begin` and
 * `cancelIfNotBegun` each add their own fact before they read the other's, so they cannot both succeed.
 */

/** The first thing that a detached process does. It must do nothing else if this gives false. */
export function begin(id: string): boolean {
  // Even after a power cut, a run that has begun must not read as one that has not.
  addFacts(id, { has_begun: true, pid: process.pid }, { flush: true });
  if (!readRun(id)?.is_called_off) return true;
  // The other side may have read the fact above and given way too. Its next look finds this one.
  addFacts(id, { has_begun: false });
  return false;
}

/** Whether the run has done nothing, and now never will. Safe to call more than once. */
export function cancelIfNotBegun(
  run: Pick<RunFacts, 'id' | 'folder' | 'stdout' | 'has_begun'>,
): boolean {
  if (run.has_begun !== false) return false;
  addFacts(run.id, { is_called_off: true });
  if (readRun(run.id)?.has_begun !== false) return false;
  removeEmptyStdout(run);
  return true;
}

export function removeEmptyStdout({ folder, stdout }: Pick<RunFacts, 'folder' | 'stdout'>): void {
  const path = stdout && join(folder, stdout);
  if (path && statIfExists(path)?.size === 0) rmSync(path, { force: true });
}

/** With `-o`, nothing goes to stdout. */
function namesOutputFolder(words: readonly string[]): boolean {
  const flags = words.includes('--') ? words.slice(0, words.indexOf('--')) : words;
  return flags.some((word) => /^(-o|--output(=.*)?)$/s.test(word));
}
