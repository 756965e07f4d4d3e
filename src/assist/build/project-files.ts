import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, normalize } from 'node:path';

import { usage } from '../../events/failure.js';
import { isPathIn } from '../../io/path-in.js';
import { below, realPath, statIfExists } from '../../io/paths.js';
import { tomlTextOf } from '../../project/toml-file.js';
import { CONFIG, partsOfConfig } from '../project.js';
import { isSourceCode, TEST_DATA } from '../sources.js';
import { testsIn } from '../model-files.js';

export const UNLISTED = /^(\..*|node_modules|venv|__pycache__)$/;
export const MAX_FILES = 2000;
const MAX_DATA_BYTES = 256 << 20;

/** The files of a project that a build works with, by their paths in it. */
export interface ProjectFiles {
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
): Promise<ProjectFiles> {
  const folder = realPath(given);
  if (!statIfExists(join(folder, CONFIG))) {
    const machines = [...filesIn(folder, false)].filter((path) => path.endsWith('.machine'));
    const sources = machines.filter((path) => !isSample(path) && isPathIn(folder, path));
    return { sources, data: [], omitted: [] };
  }
  const listed = [...filesIn(folder, true)];
  const configs = listed.filter((path) => basename(path) === CONFIG);
  const parts = await Promise.all(configs.map((path) => partsOfConfig(folder, dirname(path))));
  const named = new Set([...parts.flat(), ...filesOfTests(folder)]);
  const all = [...new Set([...listed, ...named])].filter((path) => !isSample(path));
  const sources = new Set(
    all.filter((path) => (named.has(path) || isSourceCode(folder, path)) && isPathIn(folder, path)),
  );
  if (sources.size > MAX_FILES)
    throw usage(`${given} has more than ${MAX_FILES} source files`, 'give -o a new folder');
  let bytes = 0;
  const others = all
    .filter((path) => !sources.has(path))
    .map((path) => ({ path, size: statSync(join(folder, path)).size }))
    .sort((a, b) => a.size - b.size);
  const count = others.filter(({ size }) => (bytes += size) <= MAX_DATA_BYTES).length;
  const paths = others.map(({ path }) => path);
  const data = paths.splice(0, Math.min(count, MAX_FILES));
  return { sources: [...sources], data, omitted: paths };
}

/** The expected results of each test, and the inputs of those that `save_test` made. */
function filesOfTests(folder: string): string[] {
  const tests = testsIn(CONFIG, () => tomlTextOf(join(folder, CONFIG)));
  const places = Object.values(tests).flatMap((test) => {
    const { files } = test as { files?: unknown };
    if (typeof files !== 'string' || !below(folder, join(folder, files))) return [];
    const place = normalize(files);
    return TEST_DATA.test(`${place}/`) ? [place, join(place, '../input')] : place;
  });
  return places
    .filter((place) => statIfExists(join(folder, place))?.isDirectory())
    .flatMap((place) => [...filesIn(folder, true, place, /^\./)]);
}

/** In order. A link to a file counts, and a link to a folder is not followed. */
export function* filesIn(
  top: string,
  isDeep: boolean,
  folder = '',
  skipped = UNLISTED,
): Generator<string, void, void> {
  const entries = readdirSync(join(top, folder), { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (skipped.test(entry.name)) continue;
    if (entry.isFile() || (entry.isSymbolicLink() && statIfExists(join(top, path))?.isFile()))
      yield path;
    else if (isDeep && entry.isDirectory()) yield* filesIn(top, true, path, skipped);
  }
}
