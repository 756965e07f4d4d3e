import { hash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

import { Failure, toFailure } from '../events/failure.js';
import { homeFolder } from '../io/home.js';
import { tryLock } from '../io/lock.js';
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
  const journal = new Journal(path);
  const { redo, append } = prepared.spec;
  if (redo?.length && append) {
    const message =
      '--redo leaves out the files that are done, since --append has added their lines';
    supervisor.emit({ type: 'note', message });
  } else if (redo?.length) journal.forgetDone();
  return journal;
}

/** The text of a machine's file is left out: an edit must not add the lines of every old file again. */
function jobOf({ spec, file, inputs, toFiles }: Prepared): string {
  const watched = inputs.flatMap(({ parts }) =>
    parts.flatMap((part) => (part.kind === 'watched' ? part.listings.map(({ word }) => word) : [])),
  );
  return JSON.stringify([
    process.cwd(),
    file.path === undefined ? [spec.machine, spec.config] : resolve(file.path),
    watched,
    entriesOf(spec.args),
    toFiles && [resolve(spec.output ?? '.'), spec.names ?? []],
  ]);
}
