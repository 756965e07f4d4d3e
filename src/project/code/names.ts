import type { Stats } from 'node:fs';
import { homedir, tmpdir } from 'node:os';

import { below, statIfExists, realPath } from '../../io/paths.js';

/* What can be told from a name that is found in code. */

/** Marks the start of a part of a name that is known only at run time. No real path contains it. */
export const UNKNOWN = '\0';
export const MAX_PATH = 4096;

export type Language = 'shell' | 'python' | 'javascript' | 'other';

const EXTENSIONS: Readonly<Record<Language, RegExp>> = {
  shell: /\.(sh|bash|zsh|ksh|mk)$|(^|\/)(GNUm|M|m)akefile$/,
  python: /\.py$/,
  javascript: /\.[cm]?[jt]sx?$/,
  other: /\.(rb|pl|pm|php|[rR]|lua|jl|awk|sed|jq|tcl|sql|go)$/,
};
const INTERPRETERS: Readonly<Record<Language, RegExp>> = {
  shell: /(^|[/\0])(ba|da|z|k)?sh$/,
  python: /(^|[/\0])(python[\d.]*|uv)$/i,
  javascript: /(^|[/\0])(node|tsx|bun|deno)$/i,
  other: /(^|[/\0])(ruby|perl|php|Rscript|lua|julia)$/,
};
const LANGUAGES = Object.keys(EXTENSIONS) as Language[];

export function languageOfName(path: string): Language | undefined {
  return LANGUAGES.find((language) => EXTENSIONS[language].test(path));
}

export function languageOfInterpreter(program: string): Language | undefined {
  return LANGUAGES.find((language) => INTERPRETERS[language].test(program));
}

/** Unlike `resolve`, it leaves `..` and unknown parts as they are. */
export function joinAsWritten(folder: string, name: string): string {
  if (name.startsWith('~/')) return homedir() + name.slice(1);
  const path = /^[/\0]/.test(name) ? name : `${folder}/${name}`;
  return path.length > MAX_PATH ? UNKNOWN : path;
}

/** A name in code may be any text, or lead where the user may not look. */
export function statsOf(path: string): Stats | undefined {
  try {
    return statIfExists(path);
  } catch {
    return undefined;
  }
}

export function isFile(path: string): boolean {
  return statsOf(path)?.isFile() === true;
}

/** The contents of these folders change by themselves. */
export function isSystemPath(path: string): boolean {
  return /^\/(dev|proc|sys|run)(\/|$)/.test(path);
}

const SYSTEM_FOLDER =
  /^((\/usr(\/local)?)?(\/(s?bin|lib\w*(\/\w+-linux-\w+)?|share|include|src|etc))?|\/(opt|home|snap|nix(\/store)?|Users|System|Library|Applications)|(\/private)?(\/(tmp|etc)|\/var(\/(tmp|lib|cache))?))\/?$/;

/** System folders, the temporary folder and the home folder are never one step's data. */
export function isSharedFolder(path: string): boolean {
  const real = realPath(path);
  const holdsHome = below(real, `${realPath(homedir())}/`) !== undefined;
  return SYSTEM_FOLDER.test(real) || isSystemPath(real) || holdsHome || real === realPath(tmpdir());
}

/** Whether a name is only a variable, with no known part. */
export function isVariable(name: string): boolean {
  return /^\0[^/]*$/.test(name);
}
