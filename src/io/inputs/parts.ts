import { basename, dirname, join, resolve } from 'node:path';

import { usage } from '../../events/failure.js';
import type { SpoolFolder } from '../../values/spool-folder.js';
import { ByteSource, namesStdin, type Stdin } from '../byte-source.js';
import { noSuchFile } from '../missing-file.js';
import { below, statIfExists, realPath } from '../paths.js';
import { ALL_BUT_DOT_FILES, listFolder, type ListingRules } from './folder.js';
import type { InputFile, InputPart } from './input.js';
import { PathSplitter } from './path-list.js';

export interface InputContext extends ListingRules {
  readonly folder: SpoolFolder;
  readonly stdin: Stdin;
  /** Given under `--watch`, where a glob may have no match yet. */
  readonly settleMs?: number | undefined;
}

const AS_TEXT = 'an input is a file, a folder or a glob; for text, pass --input NAME=TEXT';

/** A file, a folder, a glob or `-`. A name that exists is never taken for a glob. */
export async function partAt(word: string, rules: InputContext): Promise<InputPart> {
  if (namesStdin(word)) {
    return {
      kind: 'stream',
      source: ByteSource.at(word, rules.stdin),
      file: { path: '-', name: 'stdin' },
    };
  }
  const stats = statIfExists(word);
  if (stats?.isFile()) return { kind: 'file', file: namedFile(word) };
  if (stats?.isDirectory()) return listFolder(word.replace(/\/*$/, '/'), ALL_BUT_DOT_FILES, rules);
  if (stats) return { kind: 'stream', source: ByteSource.at(word), file: namedFile(word) };
  if (!/[*?[{]/.test(word) || /\ufffd|^https?:\/\/|^~\//.test(word))
    throw noSuchFile(word, AS_TEXT);
  const { matchGlob } = await import('./glob.js');
  const listing = await matchGlob(word, rules);
  const mayMatchLater = rules.settleMs !== undefined && listing.folders.length > 0;
  if (listing.files.length > 0 || mayMatchLater) return listing;
  // If a folder could not be listed, that is the likelier cause, and this throws it.
  if (rules.onUnreadable) await matchGlob(word, { ...rules, onUnreadable: undefined });
  throw usage(`no file matches ${word}`);
}

/** What `--files-from` names. A list on disk is never held in memory, but read as often as needed. */
export async function listAt(
  path: string,
  nul: boolean,
  context: InputContext,
): Promise<InputPart> {
  const source = ByteSource.at(path, context.stdin);
  if (source.isFeed) return { kind: 'list', source, nul };
  const list = await source.readAll(context.scope, context.folder);
  function* files(): Generator<InputFile> {
    const splitter = new PathSplitter(source.name, nul);
    for (const piece of list.pieces()) yield* splitter.push(piece).map(namedFile);
    yield* splitter.end().map(namedFile);
  }
  return { kind: 'files', files: { [Symbol.iterator]: files } };
}

/** A file that is named or listed keeps its path below the current folder, if it is there. */
export function namedFile(path: string): InputFile {
  const here = process.cwd();
  // A shell's $PWD may lead here through a symbolic link.
  const name =
    below(here, resolve(path)) ?? below(here, join(realPath(dirname(path)), basename(path)));
  return { path, name: name || basename(path) };
}
