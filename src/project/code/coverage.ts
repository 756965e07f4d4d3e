import { createHash, randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';

import type { Cap } from '../../caps/cap.js';
import { type Code, isScript, MAY_SEE_NAMES } from '../../execute/resume/code.js';
import { below, lookAt } from '../../io/paths.js';
import { Scope } from '../../stream/scope.js';
import { builtFile } from '../own-programs.js';
import { isFile, withImports } from './imports.js';
import {
  expanded,
  isSystemPath,
  languageOfInterpreter,
  languageOfName,
  referencesIn,
  type Script,
} from './references.js';

/* What the key of `--resume` covers for commands, modules and cartridges alike. */

const MAX_SCRIPT_BYTES = 1 << 20;
const LOCK_FILE =
  /^(?!capdag\.lock$)((npm-shrinkwrap|package-lock)\.json|(pnpm|conda)-lock\.ya?ml|bun\.lockb|go\.sum|(yarn|bun|deno|uv|poetry|pdm|Pipfile|pixi|Cargo|Gemfile|composer|renv|flake)\.lock|pylock.*\.toml|requirements.*\.txt)$/;

/** These files, and all that they and these scripts reach, in a steady order. */
export function reachedFrom(
  files: readonly string[],
  project: string,
  scripts: readonly Script[] = [],
): string[] {
  const found = new Set(files);
  const follow = (script: Script | undefined): void => {
    for (const path of script ? referencesIn(script, project) : []) {
      const real = isFile(path) ? realpathSync(path) : undefined;
      if (real !== undefined && !found.has(real) && basename(real) !== 'capdag.toml') {
        found.add(
          real.replace(
            /(?<=\/node_modules\/(@[^/]+\/)?[^/@.][^/]*\/)(?!.*\/node_modules\/).*/,
            'package.json',
          ),
        );
      }
    }
  };
  scripts.forEach(follow);
  for (const file of found) if (isFile(file)) follow(scriptAt(file));
  return [...found].filter(isFile);
}

function scriptAt(path: string): Script | undefined {
  if (path.includes('/node_modules/') || statSync(path).size > MAX_SCRIPT_BYTES) return undefined;
  const text = readFileSync(path, 'utf8');
  if (basename(path) === 'package.json') {
    return {
      text: /"scripts"\s*:\s*\{[^]*?\n?\s*\}/.exec(text)?.[0] ?? '',
      language: 'shell',
      path,
    };
  }
  const shebang = /^#!.*/.exec(text)?.[0];
  const language = languageOfName(path) ?? (shebang && (languageOfInterpreter(shebang) ?? 'other'));
  return language ? { text, language, path } : undefined;
}

/** Those in the folder and, inside a git checkout, above it. They stand for what is installed. */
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

/** Values may be secrets, and the text of code goes to other hosts. */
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
  const variables = depends.flatMap((each) => /^\$\{?(\w+)\}?$/.exec(each)?.[1] ?? []);
  const paths: string[] = [];
  for (const written of depends.map(expanded)) {
    const path = resolve(folder, written);
    if (lookAt(path)) paths.push(path);
    else paths.push(...(await matching(written, folder)));
  }
  return {
    ...code,
    files: [...code.files, ...paths.filter(isFile)],
    folders: [...(code.folders ?? []), ...paths.filter((path) => lookAt(path)?.isDirectory())],
    root: folder,
    text: code.text + variablesText(variables),
    earlier: undefined,
  };
}

/** A folder that the glob matches counts with all that it holds. */
async function matching(glob: string, folder: string): Promise<string[]> {
  if (!/[*?[{]/.test(glob)) return [];
  const start = isAbsolute(glob) ? '' : `${folder.replace(/[*?[\]{}\\]/g, '\\$&')}/`;
  const { matchGlob } = await import('../../io/inputs/glob.js');
  const { files } = await matchGlob(`${start}${glob}{,/**}`, {
    own: new Set(),
    scope: new Scope(),
  });
  return files.map(({ path }) => resolve(path));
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
export function programCode(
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
  const isTheirs = (file: string): boolean =>
    dirname(file) !== import.meta.dirname && file !== builtFile('../package.json');
  const own = reachedFrom(
    [...withImports([entry], loaded), ...data.filter(isFile)].filter(isTheirs),
    folder,
  ).filter(isTheirs);
  // Once a file has changed, it no longer says what the process does, and nothing can pass for that.
  const hasChanged = own.some((file) => {
    // `mv` and `cp -p` bring an old `mtime` along.
    const changed = Math.floor(statSync(file).ctimeMs);
    return changed > since && changed <= Date.now();
  });
  // A file that is added to a folder that it lists may change what it does.
  const listed = data
    .filter((path) => !isFile(path) && below(folder, path))
    .flatMap((path) => readdirSync(path).sort());
  const plain = isScript(own[0] ?? '') ? '' : MAY_SEE_NAMES;
  const text = hasChanged ? `${randomUUID()} ${MAY_SEE_NAMES}` : [plain, ...listed].join('/');
  return withDepends(
    { files: [...new Set([...own, ...lockFiles(folder)])], text },
    depends,
    folder,
  );
}
