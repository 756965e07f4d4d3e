import { createReadStream, lstatSync } from 'node:fs';
import { basename, relative, resolve } from 'node:path';
import { Readable } from 'node:stream';

import { pathIn } from '../../../assist/folder.js';
import { escapeControls } from '../../../events/escape.js';
import { Failure } from '../../../events/failure.js';
import { onDisk, statIfExists } from '../../../io/paths.js';
import type { StoredResult } from '../../../run/history/format.js';
import type { RecordedRun } from '../../../run/history/reader.js';
import { isSameFile } from '../../../run/history/results.js';
import * as api from '../../api/runs.js';
import { randomToken } from '../access.js';
import { route, type Route } from '../route.js';
import { type Lines, matcher, pageOf, type ProjectRuns } from './project-runs.js';

const TICKET_MS = 60_000;
const MAX_TICKETS = 1000;

const WHY_NOT = {
  replaced: 'has been replaced since, by a later run or an edit',
  removed: 'has been removed',
  outside: 'is hidden, or outside the project',
};

export function resultRoutes(runs: ProjectRuns): Route[] {
  const tickets = new Map<string, { id: string; result: string; until: number }>();
  return [
    route(api.listResults, ({ id, offset, text }) => {
      const [run, matches] = [runs.find(id), matcher(text)];
      const { lines, hasGap } = resultsOf(run, runs);
      const wanted = lines.filter(({ path }) => matches(path));
      return pageOf({ lines: wanted, hasGap }, api.PAGE_SIZE, offset, (each) =>
        described(each, run, runs),
      );
    }),
    route(api.getTicket, ({ id, result }) => {
      resultFile(runs, id, result);
      const ticket = randomToken();
      tickets.set(ticket, { id, result, until: performance.now() + TICKET_MS });
      if (tickets.size > MAX_TICKETS) tickets.delete(tickets.keys().next().value!);
      return { ticket };
    }),
    route(api.download, ({ ticket }) => {
      const given = tickets.get(ticket);
      tickets.delete(ticket);
      if (!given || performance.now() > given.until)
        throw new Failure({ kind: 'NotFound', message: 'that link has been used, or is too old' });
      return attachment(resultFile(runs, given.id, given.result));
    }),
  ];
}

/** A detached run's stdout comes first, if it has any. */
export function resultsOf(run: RecordedRun, runs: ProjectRuns): Lines<StoredResult> {
  const stored = runs.linesOf<StoredResult>(run, 'results');
  const { stdout, folder } = run;
  if (!stdout || !statIfExists(resolve(folder, stdout))?.size) return stored;
  const printed = { number: -1, output: 'stdout', path: stdout, file: [] };
  return { ...stored, lines: [printed, ...stored.lines] };
}

/** The absolute path of a result. Throws unless that is still the file that the run wrote. */
export function resultFile(runs: ProjectRuns, id: string, result: string): string {
  const run = runs.find(id);
  const stored = resultsOf(run, runs).lines.find(({ number }) => String(number) === result);
  if (!stored) throw new Failure({ kind: 'NotFound', message: `the run has no result ${result}` });
  const { state, path } = described(stored, run, runs);
  if (state === 'present') return resolve(run.folder, stored.path);
  throw new Failure({ kind: 'Conflict', message: `${path} ${WHY_NOT[state]}` });
}

function described(stored: StoredResult, run: RecordedRun, runs: ProjectRuns): api.RunResult {
  const file = resolve(run.folder, stored.path);
  const facts = { result: String(stored.number), output: stored.output };
  try {
    pathIn(runs.folder, file);
  } catch {
    return { ...facts, path: escapeControls(file), state: 'outside' };
  }
  const path = escapeControls(relative(runs.folder, file));
  const stats = statIfExists(file) && lstatSync(onDisk(file));
  if (stats && isSameFile(stored, stats))
    return { ...facts, path, state: 'present', size: stats.size };
  return { ...facts, path, state: stats ? 'replaced' : 'removed' };
}

/** Whatever it holds, a browser saves it and never shows it. */
function attachment(path: string): Response {
  const { size } = lstatSync(onDisk(path));
  const name = encodeURIComponent(basename(path).toWellFormed()).replace(
    /['()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16)}`,
  );
  // A file that is appended to may grow while it is sent.
  const bytes = size > 0 ? Readable.toWeb(createReadStream(onDisk(path), { end: size - 1 })) : null;
  return new Response(bytes as ReadableStream | null, {
    headers: {
      'content-type': 'application/octet-stream',
      'content-length': String(size),
      'content-disposition': `attachment; filename*=UTF-8''${name}`,
      'cache-control': 'no-store',
    },
  });
}
