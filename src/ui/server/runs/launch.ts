import { join } from 'node:path';

import { braceExpand } from 'minimatch';

import { Failure, usage } from '../../../events/failure.js';
import { pathIn } from '../../../io/path-in.js';
import { type DetachedRun, startDetached } from '../../../run/detached.js';
import { newRunId } from '../../../run/history/format.js';
import { isDetachedHere, type RecordedRun } from '../../../run/history/reader.js';
import { makeRequest } from '../../../run/history/requests.js';
import { flowWords, launchFlow, launchRun, launchWords, rerun } from '../../api/launch.js';
import { endRun } from '../../api/runs.js';
import { route, type ApiRoute } from '../route.js';
import type { ProjectRuns } from './project-runs.js';

/** Each alternative of a glob is checked, which must not hold the server up. */
const MAX_ALTERNATIVES = 1000;
/** Twice the time that an abort gives to steps. */
const KILL_AFTER_MS = 10_000;

export function launchRoutes(runs: ProjectRuns): ApiRoute[] {
  const { folder } = runs;
  return [
    route(launchRun, (launch, { caller }) => {
      const { machine, output, inputs = [], args = [], variables } = launch;
      for (const path of [machine, output]) pathIn(folder, path);
      for (const { kind, value } of [...inputs, ...args])
        if (kind === 'path') requireInside(folder, value);
      const words = ['run', ...launchWords(launch)] as const;
      return start({ folder, words, variables, startedBy: caller.name });
    }),
    route(launchFlow, (launch, { caller }) => {
      pathIn(folder, launch.flow);
      const words = ['run', ...flowWords(launch)] as const;
      return start({ folder, words, variables: launch.variables, startedBy: caller.name });
    }),
    route(rerun, ({ id, isFailedOnly, output, switches = [], variables }, { caller }) => {
      const run = runs.find(id);
      // `capdag rerun` reads it from where it is started, which is the run's own folder.
      const results = output === undefined ? undefined : join(folder, pathIn(folder, output));
      const words = [
        'rerun',
        id,
        ...(isFailedOnly ? ['--failed'] : []),
        ...(results ? ['-o', results] : []),
        ...switches.map((each) => `--${each}`),
      ] as const;
      return start({ folder: run.folder, words, variables, startedBy: caller.name });
    }),
    route(endRun, ({ id, how }, { caller }) => {
      const run = runs.find(id);
      if (run.outcome !== 'running')
        throw new Failure({ kind: 'Conflict', message: 'the run has ended already' });
      makeRequest(id, how, caller.name);
      if (how === 'abort') setTimeout(() => killIfGoing(run), KILL_AFTER_MS).unref();
    }),
  ];
}

/** A flow whose code never returns sees no request, and has no terminal for Ctrl-\. */
function killIfGoing(run: RecordedRun): void {
  try {
    if (isDetachedHere(run)) process.kill(run.pid, 'SIGKILL');
  } catch {
    // It has just ended.
  }
}

function start(run: Omit<DetachedRun, 'id'>): { id: string } {
  const id = newRunId();
  startDetached({ ...run, id });
  return { id };
}

/** For a file, a folder or a glob. */
function requireInside(folder: string, word: string): void {
  if (word === '') throw usage('a path cannot be empty');
  const alternatives = braceExpand(word, { braceExpandMax: MAX_ALTERNATIVES + 1 });
  if (alternatives.length > MAX_ALTERNATIVES)
    throw usage(`${word} has more than 1,000 alternatives`, 'use a wildcard');
  const unescaped = alternatives.map((each) => each.replace(/\\(.)/g, '$1'));
  for (const path of new Set([word, ...unescaped])) pathIn(folder, path);
}
