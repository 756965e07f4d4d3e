import { readdir } from 'node:fs/promises';
import { basename, dirname, join, normalize } from 'node:path';

import { TimeSlicer } from '../../async/time-slicer.js';
import { usage } from '../../events/failure.js';
import { isPathIn } from '../../io/path-in.js';
import { below, realPath, statIfExists } from '../../io/paths.js';
import { tomlTextOf } from '../../project/toml-file.js';
import { CONFIG, partsOfConfig } from '../project.js';
import { isSourceCode, TEST_DATA } from '../sources.js';
import { testsIn } from '../model-files.js';

export const UNLISTED = /^(\..*|node_modules|venv|__pycache__|capdag\.out)$/;
export const MAX_FILES = 2000;
const MAX_DATA_BYTES = 256 << 20;

/** The files of a project that a build works with, by their paths in it. */
interface ProjectFiles {
  /** What its caps and tests are made of. The model can read and change these. */
  readonly sources: readonly string[];
  /** Its other files, which its code may need. No tool reaches them. */
  readonly data: readonly string[];
  /** Data past the limits, the largest files first to go. */
  readonly omitted: readonly string[];
}

/** A folder with no capdag.toml is no project, and gives only the machines at its top. */
export async function projectFilesOf(
  given: string,
  isSample: (path: string) => boolean,
  signal?: AbortSignal,
): Promise<ProjectFiles> {
  const folder = realPath(given);
  if (!statIfExists(join(folder, CONFIG))) {
    const machines = (await filesIn(folder, { isDeep: false })).filter((path) =>
      path.endsWith('.machine'),
    );
    const sources = machines.filter((path) => !isSample(path) && isPathIn(folder, path));
    return { sources, data: [], omitted: [] };
  }
  const listed = await filesIn(folder, { signal });
  const configs = listed.filter((path) => basename(path) === CONFIG);
  const parts = await Promise.all(configs.map((path) => partsOfConfig(folder, dirname(path))));
  const named = new Set([...parts.flat(), ...(await filesOfTests(folder))]);
  const [sources, others] = [[] as string[], [] as { path: string; size: number }[]];
  const slicer = new TimeSlicer();
  for (const path of new Set([...listed, ...named])) {
    if (slicer.due) await slicer.rest();
    signal?.throwIfAborted();
    if (isSample(path)) continue;
    if ((named.has(path) || isSourceCode(folder, path)) && isPathIn(folder, path))
      sources.push(path);
    else others.push({ path, size: statIfExists(join(folder, path))?.size ?? 0 });
    if (sources.length > MAX_FILES)
      throw usage(`${given} has more than ${MAX_FILES} source files`, 'give -o a new folder');
  }
  let bytes = 0;
  others.sort((a, b) => a.size - b.size);
  const count = others.filter(({ size }) => (bytes += size) <= MAX_DATA_BYTES).length;
  const paths = others.map(({ path }) => path);
  const data = paths.splice(0, Math.min(count, MAX_FILES));
  return { sources, data, omitted: paths };
}

/** The expected results of each test, and the inputs of those that `save_test` made. */
async function filesOfTests(folder: string): Promise<string[]> {
  const tests = testsIn(CONFIG, () => tomlTextOf(join(folder, CONFIG)));
  const places = Object.values(tests).flatMap((test) => {
    const { files } = test as { files?: unknown };
    if (typeof files !== 'string' || !below(folder, join(folder, files))) return [];
    const place = normalize(files);
    return TEST_DATA.test(`${place}/`) ? [place, join(place, '../input')] : place;
  });
  const folders = places.filter((place) => statIfExists(join(folder, place))?.isDirectory());
  const lists = folders.map((start) => filesIn(folder, { start, skipped: /^\./ }));
  return (await Promise.all(lists)).flat();
}

interface Listing {
  readonly start?: string;
  readonly isDeep?: boolean;
  readonly skipped?: RegExp;
  readonly signal?: AbortSignal | undefined;
}

/** In order. A link to a file counts, and a link to a folder is not followed. */
export async function filesIn(
  top: string,
  { start = '', isDeep = true, skipped = UNLISTED, signal }: Listing = {},
): Promise<string[]> {
  const [files, slicer] = [[] as string[], new TimeSlicer()];
  async function visit(folder: string): Promise<void> {
    // A folder that cannot be read has nothing that a run could use.
    const entries = await readdir(join(top, folder), { withFileTypes: true }).catch(() => []);
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (slicer.due) await slicer.rest();
      signal?.throwIfAborted();
      const path = join(folder, entry.name);
      if (skipped.test(entry.name)) continue;
      if (entry.isFile() || (entry.isSymbolicLink() && statIfExists(join(top, path))?.isFile()))
        files.push(path);
      else if (isDeep && entry.isDirectory()) await visit(path);
    }
  }
  await visit(start);
  return files;
}
