import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { Scope } from '../async/scope.js';
import { usage } from '../events/failure.js';
import { ALL_BUT_DOT_FILES, listFolder } from '../io/inputs/folder.js';
import { pathIn } from '../io/path-in.js';
import { statIfExists } from '../io/paths.js';
import { writeAtomically } from '../io/write-atomically.js';

/** Contents by relative path. */
export type Files = ReadonlyMap<string, Buffer>;

/** `pathIn`, for a file or folder that must be there. */
export function existingPathIn(folder: string, given: string): string {
  const path = pathIn(folder, given);
  const stats = statIfExists(join(folder, path));
  if (stats?.isFile() || stats?.isDirectory()) return path;
  throw usage(`there is no file ${given}`, 'read_file with the path "." lists the files');
}

/** The files that a run would take from a folder, in its order. */
export async function filesBelow(folder: string): Promise<string[]> {
  const rules = { own: new Set<string>(), scope: new Scope() };
  const { files } = await listFolder(`${folder}/`, ALL_BUT_DOT_FILES, rules);
  return files.map(({ name }) => name);
}

/** Hidden files too. A folder that is missing has none. */
export async function readFiles(folder: string): Promise<Files> {
  if (!statIfExists(folder)) return new Map();
  const all = { enters: () => true, takes: () => true };
  const { files } = await listFolder(`${folder}/`, all, { own: new Set(), scope: new Scope() });
  return new Map(files.map(({ name, path }) => [name, readFileSync(path)]));
}

export function writeFiles(folder: string, files: Files): void {
  for (const [path, bytes] of files) writeAtomically(join(folder, path), bytes, { flush: false });
}
