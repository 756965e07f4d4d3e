import { existsSync, lstatSync, readFileSync, rmdirSync, rmSync, unlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';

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

/**
 * Writes all the changes, or none: if one cannot be written, or would replace anything but what the
 * model was given.
 */
export function writeChanges(changes: readonly Change[], folder: string): void {
  const pending = changes.filter((change) => isPending(change, folder));
  const undos: (() => void)[] = [];
  try {
    for (const { path, before, after } of pending) {
      const target = join(folder, path);
      if (!after) {
        const mode = lstatSync(target).mode & 0o7777;
        unlinkSync(target);
        undos.push(() => writeAtomically(target, before!, { mode }));
      } else if (before) {
        rewrite(target, after);
        undos.push(() => rewrite(target, before));
      } else {
        for (const made of missingFolders(dirname(target)))
          undos.push(() => existsSync(made) && rmdirSync(made));
        writeAtomically(target, after);
        undos.push(() => rmSync(target));
      }
    }
  } catch (thrown) {
    const { kind, class: blame, message } = toFailure(thrown);
    const problems = undos.reverse().flatMap(problemsOf);
    const outcome =
      problems.length > 0 ? 'and not all could be put back' : 'so nothing was written';
    throw new Failure({ kind, class: blame, message: `${message}, ${outcome}`, context: problems });
  }
}

/** The outermost first. */
function missingFolders(folder: string): string[] {
  return existsSync(folder) ? [] : [...missingFolders(dirname(folder)), folder];
}

function problemsOf(undo: () => void): string[] {
  try {
    undo();
    return [];
  } catch (thrown) {
    return [toFailure(thrown).message];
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
