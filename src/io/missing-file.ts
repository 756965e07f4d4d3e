import { readdirSync } from 'node:fs';
import { basename, parse } from 'node:path';

import { type Failure, usage } from '../events/failure.js';
import { nearest } from '../events/suggest.js';

/** The error for a missing file, with a hint at what may have been meant. */
export function noSuchFile(path: string, otherwise?: string): Failure {
  const name = path === '' ? 'with an empty name' : path;
  return usage(`there is no file ${name}`, hintFor(path) ?? otherwise);
}

function hintFor(path: string): string | undefined {
  if (/^https?:\/\//.test(path)) return 'a URL is text: pass --input NAME=URL, and `fetch` it';
  if (path.startsWith('~/')) return 'the shell has not expanded the ~ here: write "$HOME" for it';
  const meant = neighbourOf(path.replace(/\/+$/, ''));
  return meant && `did you mean ${meant}?`;
}

function neighbourOf(path: string): string | undefined {
  const typed = basename(path);
  const folder = path.slice(0, path.length - typed.length);
  let names: string[];
  try {
    names = readdirSync(folder || '.').filter((name) => name !== typed);
  } catch {
    return undefined;
  }
  const name = names.find((each) => parse(each).name === typed) ?? nearest(typed, names);
  return name && folder + name;
}
