import { readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';

import { Scope } from '../../async/scope.js';
import { listFolder } from '../../io/inputs/folder.js';
import { onDisk, statIfExists } from '../../io/paths.js';
import { writeAtomically } from '../../io/write-atomically.js';
import { diffLines } from '../../report/diff.js';

/** What git and file managers keep in a folder. */
const NO_RESULT = /^(\.gitkeep|\.gitignore|\.gitattributes|\.DS_Store|Thumbs\.db)$/;

/** A file that is not as expected. A side is undefined if it lacks the file. */
export interface FileChange {
  /** Its path, in the folder of expected results. */
  readonly path: string;
  readonly expected: Buffer | undefined;
  readonly actual: Buffer | undefined;
}

/** Compares two folders, a file at a time. A folder that is missing counts as empty. */
export async function* changedFiles(
  expectedFolder: string,
  actualFolder: string,
): AsyncGenerator<FileChange> {
  const [expectedNames, actualNames] = [await namesIn(expectedFolder), await namesIn(actualFolder)];
  // Those to remove come first, since a folder may take the place of one.
  const gone = [...expectedNames].filter((name) => !actualNames.has(name));
  for (const name of [...gone, ...actualNames]) {
    const path = join(expectedFolder, name);
    const expected = expectedNames.has(name) ? readFileSync(onDisk(path)) : undefined;
    const actual = actualNames.has(name)
      ? readFileSync(onDisk(join(actualFolder, name)))
      : undefined;
    if (!expected || !actual?.equals(expected)) yield { path, expected, actual };
  }
}

export function describeChange({ path, expected, actual }: FileChange): string[] {
  if (actual === undefined) return [`${path} is expected, but the run did not write it`];
  if (expected === undefined) return [`${path} is not expected, but the run wrote it`];
  return diffLines({ name: path, bytes: expected }, { name: 'what the run wrote', bytes: actual });
}

/** Makes the expected file what the run wrote, and says what it did. */
export function applyChange({ path, actual }: FileChange): string {
  if (actual === undefined) rmSync(onDisk(path));
  else writeAtomically(path, actual, { flush: false });
  return `${actual ? 'wrote' : 'removed'} ${path}`;
}

async function namesIn(folder: string): Promise<Set<string>> {
  if (statIfExists(folder) === undefined) return new Set();
  const selection = {
    enters: () => true,
    takes: (name: string) => !NO_RESULT.test(basename(name)),
  };
  const { files } = await listFolder(`${folder}/`, selection, {
    own: new Set(),
    scope: new Scope(),
  });
  return new Set(files.map(({ name }) => name));
}
