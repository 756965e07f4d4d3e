import { dirname, join, relative, resolve } from 'node:path';

import { below, realPath } from '../../../io/paths.js';
import { readToml } from '../../../project/toml-file.js';
import { isTable } from '../../../project/toml-table.js';
import type { ConfigReference } from '../../api/files.js';

/** The keys whose texts may be paths. */
const PATH_KEY =
  /^(modules|cartridges|include|python|(commands|tests|schedules)\..+\.(machine|args|files|link|run|cwd|depends)(\..+)?)$/;

/**
 * What names `entry`, or something in it, in each capdag.toml above it and in those that they
 * include. Both paths are absolute.
 */
export function usesOf(folder: string, entry: string): ConfigReference[] {
  const isInEntry = (path: string): boolean => path === entry || below(entry, path) !== undefined;
  const files = new Set<string>();
  for (let at = entry; at !== folder;) files.add(join((at = dirname(at)), 'capdag.toml'));
  const uses: ConfigReference[] = [];
  for (const file of files) {
    // Its paths move with it.
    if (isInEntry(file)) continue;
    const keys = new Set<string>();
    for (const [key, text] of textsInFile(file)) {
      if (key === 'include') files.add(realPath(resolve(dirname(file), text)));
      // A path may follow a flag or a name, as in --output=out and --input rates=@rates.csv.
      const paths = [text, text.replace(/^(.*?=@|--[\w-]+=)/s, '')];
      if (PATH_KEY.test(key) && paths.some((path) => isInEntry(resolve(dirname(file), path))))
        keys.add(key);
    }
    uses.push(...[...keys].map((key) => ({ file: relative(folder, file), key })));
  }
  return uses;
}

/** A file that is missing or is not TOML names nothing. */
function textsInFile(file: string): [key: string, text: string][] {
  try {
    const root = readToml(file);
    return root.keys.flatMap((key) => textsIn(key, root.value(key)));
  } catch {
    return [];
  }
}

function textsIn(key: string, value: unknown): [key: string, text: string][] {
  if (typeof value === 'string') return [[key, value]];
  if (Array.isArray(value)) return value.flatMap((each) => textsIn(key, each));
  const entries = Object.entries(isTable(value) ? value : {});
  return entries.flatMap(([name, each]) => textsIn(`${key}.${name}`, each));
}
