import { spawn } from 'node:child_process';
import { accessSync, closeSync, mkdirSync, openSync, rmSync } from 'node:fs';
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
  try {
    mkdirSync(historyFolder(), { recursive: true, mode: 0o700 });
    mkdirSync(join(historyFolder(), id), { mode: 0o700 });
    const facts = { ...firstFacts(id), folder, variables: Object.keys(variables), stdout };
    addFacts(id, startedBy === undefined ? facts : { ...facts, started_by: startedBy });
  } catch (thrown) {
    throw toFailure(thrown, `cannot record the run ${id}`);
  }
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
      mkdirSync(join(folder, STDOUT_FOLDER), { recursive: true });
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
      // As it does for a bad NODE_OPTIONS, before any of the command's code runs.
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

export function removeEmptyStdout({ folder, stdout }: Pick<RunFacts, 'folder' | 'stdout'>): void {
  const path = stdout && join(folder, stdout);
  if (path && statIfExists(path)?.size === 0) rmSync(path, { force: true });
}

/** With `-o`, nothing goes to stdout. */
function namesOutputFolder(words: readonly string[]): boolean {
  const flags = words.includes('--') ? words.slice(0, words.indexOf('--')) : words;
  return flags.some((word) => /^(-o|--output(=.*)?)$/s.test(word));
}
