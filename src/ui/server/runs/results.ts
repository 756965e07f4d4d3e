import { lstatSync } from 'node:fs';
import { relative, resolve } from 'node:path';

import { escapeControls } from '../../../events/escape.js';
import { Failure } from '../../../events/failure.js';
import { pathIn } from '../../../io/path-in.js';
import { onDisk, statIfExists } from '../../../io/paths.js';
import type { RunProgress, StoredResult } from '../../../run/history/format.js';
import { readSnapshot, type RecordedRun } from '../../../run/history/reader.js';
import { isSameFile } from '../../../run/history/results.js';
import * as api from '../../api/runs.js';
import { runResults } from '../../api/viewer.js';
import { route, type ApiRoute } from '../route.js';
import { viewerRoutes } from '../viewer/routes.js';
import { type Lines, matcher, pageOf, type ProjectRuns } from './project-runs.js';

/** The number of a detached run's stdout among its results. */
const STDOUT = -1;

const WHY_NOT = {
  replaced: 'has been replaced since, by a later run or an edit',
  removed: 'has been removed',
  outside: 'is hidden, or outside the project',
};

export function resultRoutes(runs: ProjectRuns): ApiRoute[] {
  return [
    route(api.listResults, ({ id, offset, text }) => {
      const [run, matches] = [runs.find(id), matcher(text)];
      const { lines, hasGap } = resultsOf(run, runs);
      const wanted = lines.filter(({ path }) => matches(path));
      return pageOf({ lines: wanted, hasGap }, api.PAGE_SIZE, offset, (each) =>
        described(each, run, runs),
      );
    }),
    ...viewerRoutes(runResults, (id) => resultFile(runs, id)),
  ];
}

/** A detached run's stdout comes first, if it has any, and then what a live run is still writing. */
export function resultsOf(run: RecordedRun, runs: ProjectRuns): Lines<StoredResult> {
  const stored = runs.linesOf<StoredResult>(run, 'results');
  const { stdout, folder } = run;
  const printed =
    stdout && statIfExists(resolve(folder, stdout))?.size
      ? [{ number: STDOUT, output: 'stdout', path: stdout, file: [] }]
      : [];
  return { ...stored, lines: [...printed, ...growingOf(run), ...stored.lines] };
}

function growingOf({ id, outcome, folder }: RecordedRun): StoredResult[] {
  const progress = outcome === 'running' ? readSnapshot<RunProgress>(id, 'progress') : undefined;
  // A recording gets its final name a moment before the progress says so.
  return (progress?.growing ?? []).filter(({ path }) => statIfExists(resolve(folder, path)));
}

/** The absolute path of a result. Throws unless that is still the file that the run wrote. */
function resultFile(runs: ProjectRuns, id: string): string {
  const run = runs.find(id.split('/')[0]!);
  const stored = resultsOf(run, runs).lines.find(({ number }) => `${run.id}/${number}` === id);
  if (!stored) throw new Failure({ kind: 'NotFound', message: `there is no result ${id}` });
  const { state, path } = described(stored, run, runs);
  if (state === 'present') return resolve(run.folder, stored.path);
  throw new Failure({ kind: 'Conflict', message: `${path} ${WHY_NOT[state]}` });
}

function described(stored: StoredResult, run: RecordedRun, runs: ProjectRuns): api.RunResultFile {
  const file = resolve(run.folder, stored.path);
  const facts = { id: `${run.id}/${stored.number}`, output: stored.output };
  try {
    pathIn(runs.folder, file);
  } catch {
    return { ...facts, path: escapeControls(file), state: 'outside' };
  }
  const path = escapeControls(relative(runs.folder, file));
  const stats = statIfExists(file) && lstatSync(onDisk(file));
  const mayGrow = run.outcome === 'running' && stored.file.length <= 1;
  if (stats && isSameFile(stored, stats))
    return {
      ...facts,
      path,
      state: 'present',
      size: stats.size,
      ...(mayGrow && { isGrowing: true }),
    };
  return { ...facts, path, state: stats ? 'replaced' : 'removed' };
}
