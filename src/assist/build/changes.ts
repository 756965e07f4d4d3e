import { lstatSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { Failure, toFailure } from '../../events/failure.js';
import { isPathIn } from '../../io/path-in.js';
import { realPath } from '../../io/paths.js';
import { rewrite } from '../../io/rewrite.js';
import { writeAtomically } from '../../io/write-atomically.js';

/** A file that a build would add, replace or remove. */
export interface Change {
  /** Relative to the project's folder. */
  readonly path: string;
  /** What the model was given. A new file has none. */
  readonly before: Buffer | undefined;
  /** A file that is to be removed has none. */
  readonly after: Buffer | undefined;
  /** It is a test's sample or result, and no code, so that a diff need not show all of it. */
  readonly isTestData: boolean;
}

/** Writes all the changes, or none if one would replace anything but what the model was given. */
export function writeChanges(changes: readonly Change[], folder: string): void {
  const pending = changes.filter((change) => isPending(change, folder));
  for (const { path, before, after } of pending) {
    const target = join(folder, path);
    if (!after) rmSync(target);
    else if (before) rewrite(target, after);
    else writeAtomically(target, after);
  }
}

function isPending({ path, before, after }: Change, folder: string): boolean {
  const target = join(folder, path);
  const refusal = (why: string): Failure =>
    new Failure({ kind: 'OutputExists', message: `${target} ${why}, so nothing was written` });
  if (!isPathIn(realPath(folder), path)) throw refusal('leads out of the folder, or is hidden');
  let now: Buffer | undefined;
  try {
    const stats = lstatSync(target, { throwIfNoEntry: false });
    if (stats && !stats.isFile()) throw refusal('exists, and is not a plain file');
    now = stats && readFileSync(target);
  } catch (thrown) {
    throw toFailure(thrown, `cannot write ${target}`);
  }
  const isNow = (bytes: Buffer | undefined): boolean =>
    bytes && now ? now.equals(bytes) : bytes === now;
  if (isNow(after)) return false;
  if (isNow(before)) return true;
  throw refusal(before ? 'has changed since the build began' : 'exists already');
}
