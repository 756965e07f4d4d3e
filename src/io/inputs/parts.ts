import { basename, resolve } from 'node:path';

import { Stored } from '../../stream/disk.js';
import { Item } from '../../stream/item.js';
import type { SpoolFolder } from '../../stream/spool-folder.js';
import { ByteSource, namesStdin, noSuchFile } from '../byte-source.js';
import { below, lookAt } from '../paths.js';
import { EVERYTHING, listFolder, type ListingRules } from './folder.js';
import type { InputFile, Part } from './input.js';
import { PathSplitter } from './path-list.js';

export interface Surroundings extends ListingRules {
  readonly folder: SpoolFolder;
}

/** A file, a folder, a glob or `-`. A name that exists is never taken for a glob. */
export async function partAt(word: string, rules: ListingRules): Promise<Part> {
  if (namesStdin(word)) {
    return { kind: 'stream', source: ByteSource.at(word), file: { path: '-', name: 'stdin' } };
  }
  const stats = lookAt(word);
  if (stats?.isFile()) return { kind: 'file', file: namedFile(word) };
  if (stats?.isDirectory()) return listFolder(word.replace(/\/*$/, '/'), EVERYTHING, rules);
  if (stats) return { kind: 'stream', source: ByteSource.at(word), file: namedFile(word) };
  const magic = word.search(/[*?[{]/);
  if (magic < 0 || word.includes('\ufffd')) throw noSuchFile(word);
  const { expandGlob } = await import('./glob.js');
  return expandGlob(word, magic, rules);
}

/** What `--files-from` names. A list on disk is never held in memory, but read as often as needed. */
export async function listAt(path: string, nul: boolean, around: Surroundings): Promise<Part> {
  const source = ByteSource.at(path);
  if (source.isFeed) return { kind: 'list', source, nul };
  const list = source.isStdin
    ? await source.readAll(around.scope, around.folder)
    : new Item(Stored.at(path));
  function* files(): Generator<InputFile> {
    const splitter = new PathSplitter(source.name, nul);
    for (const piece of list.pieces()) yield* splitter.push(piece).map(namedFile);
    yield* splitter.end().map(namedFile);
  }
  return { kind: 'files', files: { [Symbol.iterator]: files } };
}

/** A file that is named or listed keeps its path below the current folder, if it is there. */
export function namedFile(path: string): InputFile {
  return { path, name: below(process.cwd(), resolve(path)) ?? basename(path) };
}
