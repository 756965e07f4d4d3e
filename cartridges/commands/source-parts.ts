import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';

import { CapError } from 'capdag/sdk';

import { parse } from 'node:path';
import type { Substitution } from './command-line.js';

/** What each `{source.PART}` stands for, for a command that runs in `folder`. */
export function sourceParts(given: string | undefined, folder: string): [string, Substitution][] {
  if (given === undefined) {
    const hint =
      'give the run files; for a line of stdin, use {value}, or --files-from - if it is a path';
    throw new CapError('the item comes from no one file, so it has no {source.path}', {
      code: 'NO_SOURCE',
      hint,
    });
  }
  if (!given.isWellFormed() || (given.includes('\ufffd') && !existsSync(given))) {
    const message = "the file's name is not UTF-8, so it cannot be passed to a program";
    throw new CapError(message, { code: 'BAD_NAME', hint: 'use {input} for a copy, or rename it' });
  }
  const isAsSeen = isAbsolute(given) || folder === process.cwd();
  const seen = isAsSeen
    ? given
    : relative(realpathSync(folder), join(realpathSync.native(dirname(given)), basename(given)));
  const path = seen.startsWith('-') ? `./${seen}` : seen;
  const { base, name, ext } = parse(path);
  const parts = { path, dir: dirname(path), name: base, stem: name, ext: ext.slice(1) };
  return Object.entries(parts).map(([part, text]) => [
    `source.${part}`,
    { texts: [text], isData: true },
  ]);
}
