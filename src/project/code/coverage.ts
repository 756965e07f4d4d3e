import { createHash, randomUUID } from 'node:crypto';
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';

import type { Cap } from '../../caps/cap.js';
import { type Code, isScript, MAY_SEE_NAMES } from '../../execute/resume/code.js';
import { NOT_SOURCE } from '../../execute/resume/stamp.js';
import { below, statIfExists } from '../../io/paths.js';
import { builtFile } from '../own-programs.js';
import { withImports } from './imports.js';
import { isFile, isSharedFolder, isSystemPath } from './names.js';
import { matching, Dependencies } from './dependencies.js';

/* What the key of `--resume` covers for commands, modules and cartridges alike. */

const LOCK_FILE =
  /^(?!capdag\.lock$)((npm-shrinkwrap|package-lock)\.json|(pnpm|conda)-lock\.ya?ml|bun\.lockb|go\.sum|(yarn|bun|deno|uv|poetry|pdm|Pipfile|pixi|Cargo|Gemfile|composer|renv|flake)\.lock|pylock.*\.toml|requirements.*\.txt)$/;

/** Lock files represent installed packages. In a git checkout, parent folders count too. */
export function lockFiles(folder: string): string[] {
  const folders = [folder];
  while (!existsSync(join(folders.at(-1)!, '.git'))) {
    const above = dirname(folders.at(-1)!);
    if (above === folders.at(-1)) return lockFilesIn(folder);
    folders.push(above);
  }
  return folders.flatMap(lockFilesIn);
}

function lockFilesIn(folder: string): string[] {
  const names = readdirSync(folder).filter((name) => LOCK_FILE.test(name));
  return names
    .sort()
    .map((name) => join(folder, name))
    .filter(isFile);
}

/** Hashed, because the values may be secrets and the text is sent to other hosts. */
export function variablesText(names: readonly string[]): string {
  const values = JSON.stringify(
    [...new Set(names)].sort().map((name) => [name, process.env[name]]),
  );
  return names.length === 0 ? '' : ` ${createHash('sha256').update(values).digest('hex')}`;
}

/** Adds what a cap's `depends` names: variables, and files, folders or globs from `folder`. */
export async function withDepends(
  code: Code,
  depends: readonly string[],
  folder: string,
): Promise<Code> {
  if (depends.length === 0) return code;
  const variables: string[] = [];
  const unmatched: string[] = [];
  let paths: string[] = [];
  for (const entry of depends) {
    const variable = /^\$\{?(\w+)\}?$/.exec(entry)?.[1];
    const name = entry.replace(/\$\{?(\w+)\}?/g, (all, each: string) => process.env[each] || all);
    const path = resolve(folder, name);
    const isGlob = variable === undefined && /[*?[{]/.test(name);
    const found = statIfExists(path)
      ? [path]
      : isGlob
        ? await matching(`${path}{,/**}`, folder)
        : [];
    if (variable !== undefined) variables.push(variable);
    else if (found.length === 0) unmatched.push(entry);
    paths = paths.concat(found);
  }
  return {
    ...code,
    files: [...code.files, ...paths.filter(isFile)],
    folders: [
      ...(code.folders ?? []),
      ...paths.filter((path) => statIfExists(path)?.isDirectory()),
    ],
    root: folder,
    text: code.text + variablesText(variables),
    earlier: undefined,
    unmatched,
  };
}

interface Program {
  readonly entry: string;
  /** The files that it is known to have loaded or read. */
  readonly loaded?: readonly string[];
  readonly read?: readonly string[];
  /** When its process may have started. */
  readonly since: number;
}

/** The code of one cap of a module or a cartridge. */
export async function programCode(
  { metadata }: Cap,
  { entry, loaded, read = [], since }: Program,
): Promise<Code> {
  const folder = dirname(realpathSync(entry));
  const depends = JSON.parse(metadata.depends ?? '[]') as string[];
  if (metadata.code_version !== undefined) {
    return withDepends({ files: [], text: `${basename(entry)} ${MAY_SEE_NAMES}` }, depends, folder);
  }
  const data = read.filter((path) => !isSystemPath(path));
  // An upgrade of capdag itself must not discard what users' functions have made.
  const isUsers = (file: string): boolean =>
    dirname(file) !== import.meta.dirname && file !== builtFile('../package.json');
  const inMemory = [...withImports([entry], loaded), ...data.filter(isFile)].filter(isUsers);
  const dependencies = new Dependencies(folder, { takes: isUsers });
  await dependencies.addFiles(inMemory, process.cwd());
  // A file edited since the process started no longer describes it, so the key is made unique.
  const hasChanged = [...dependencies.files].some((file) => {
    // `mv` and `cp -p` bring an old `mtime` along.
    const changed = Math.floor(statSync(file).ctimeMs);
    const isLoaded = isScript(file) || inMemory.includes(file);
    return changed > since && changed <= Date.now() && isLoaded;
  });
  // Adding a file to a folder that the program lists may change its results.
  const listed = data
    .filter((path) => statIfExists(path)?.isDirectory())
    .filter((path) => below(folder, `${path}/`) !== undefined || !isSharedFolder(path))
    .flatMap((path) =>
      readdirSync(path)
        .filter((name) => !NOT_SOURCE.test(name) && !dependencies.written.has(join(path, name)))
        .sort(),
    );
  const plain = isScript(inMemory[0] ?? '') ? '' : MAY_SEE_NAMES;
  const text = hasChanged ? `${randomUUID()} ${MAY_SEE_NAMES}` : [plain, ...listed].join('/');
  const code = {
    files: [...new Set([...dependencies.files, ...lockFiles(folder)])],
    folders: [...dependencies.folders],
    // The name of a file that a glob finds is not in the code, so it has to count.
    root: dependencies.hasGlobs ? folder : undefined,
    text: text + variablesText([...dependencies.variables]),
  };
  return withDepends(code, depends, folder);
}
