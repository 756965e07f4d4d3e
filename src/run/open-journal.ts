import { hash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

import { Failure, toFailure } from '../events/failure.js';
import { homeFolder } from '../io/home.js';
import type { FileListing } from '../io/inputs/input.js';
import { tryLock } from '../io/lock.js';
import { realPath, statIfExists } from '../io/paths.js';
import { Journal } from '../io/watch/journal.js';
import type { Prepared } from './prepare.js';
import { entriesOf } from './spec.js';
import type { Supervisor } from './supervisor.js';

/** Long enough to outwait the lock of a run that was killed along with its reaper. */
const LOCK = { waitMs: 6000, staleMs: 5000 };

/** Opens the record that this command keeps under `--watch --resume`, which one run has at a time. */
export async function openJournal(prepared: Prepared, supervisor: Supervisor): Promise<Journal> {
  const path = join(homeFolder(), 'watched', `${hash('sha256', jobOf(prepared))}.jsonl`);
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  } catch (thrown) {
    throw toFailure(thrown, `cannot write ${path}`);
  }
  const unlock = await tryLock(path, prepared.host.reaper, LOCK);
  if (unlock === undefined) {
    const message = 'another run of this command is watching the same files';
    throw new Failure({ kind: 'ResultNameClash', message, hint: 'stop that one first' });
  }
  supervisor.atEnd(unlock);
  const note = (message: string): void => supervisor.emit({ type: 'note', message });
  const roots = listingsOf(prepared).flatMap(({ folders }) => folders.map(({ root }) => root));
  const { naming } = prepared;
  const [, existing] =
    [...naming.knownPaths()].find(
      ([output, result]) => naming.isAppended(output) && statIfExists(result),
    ) ?? [];
  if (existing !== undefined && !existsSync(path))
    note(
      `this command has no record of files that are done, so the lines of all are added to ${existing}`,
    );
  const journal = new Journal(path, roots, note);
  const { redo, append } = prepared.spec;
  if (redo?.length && append)
    note('--redo leaves out the files that are done, since --append has added their lines');
  else if (redo?.length) journal.forgetDone();
  return journal;
}

/** The machine counts by its path as written: an edit, or a link to a new version, must not add every old line again. */
function jobOf(prepared: Prepared): string {
  const { spec, file, toFiles } = prepared;
  return JSON.stringify([
    file.path === undefined ? [process.cwd(), spec.machine, spec.config] : resolve(file.path),
    listingsOf(prepared)
      .map(({ word }) => realPath(word))
      .sort(),
    entriesOf(spec.args),
    toFiles && [realPath(spec.output ?? '.'), spec.names ?? []],
  ]);
}

function listingsOf({ inputs }: Prepared): FileListing[] {
  return inputs.flatMap(({ parts }) =>
    parts.flatMap((part) => (part.kind === 'watched' ? part.listings : [])),
  );
}
