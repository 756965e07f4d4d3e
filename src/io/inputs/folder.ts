import { type Dirent, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';

import { isExhaustion, toFailure } from '../../events/failure.js';
import { TimeSlicer } from '../../async/time-slicer.js';
import type { Scope } from '../../async/scope.js';
import { below, statIfReachable, onDisk, pathFrom, realPath } from '../paths.js';
import { isRedirectTarget } from './file-facts.js';
import type { FileListing, InputFile, ListedFolder, OnUnreadable } from './input.js';

/** Which paths below a folder are meant. */
interface Selection {
  enters(folder: string): boolean;
  takes(file: string): boolean;
}

const isShown = (path: string): boolean => !/(^|\/)\./.test(path);

export const ALL_BUT_DOT_FILES: Selection = { enters: isShown, takes: isShown };

/** The paths that a listing skips, and the scope that can cancel it. */
export interface ListingRules {
  /** The real paths of the run's own files and folders. */
  readonly own: ReadonlySet<string>;
  readonly scope: Scope;
  /** Without it, a folder that cannot be listed fails the whole listing. */
  readonly onUnreadable?: OnUnreadable | undefined;
}

/** The files below `root`, sorted. A link to a folder is followed, unless that is listed anyway. */
export async function listFolder(
  root: string,
  selection: Selection,
  { own, scope, onUnreadable }: ListingRules,
): Promise<FileListing> {
  const realRoot = realPath(root);
  const files: InputFile[] = [];
  const listed = [realRoot];
  const slicer = new TimeSlicer();
  const overlaps = (real: string): boolean =>
    listed.some((each) => (below(each, `${real}/`) ?? below(real, each)) !== undefined);
  const enters = (name: string): boolean =>
    selection.enters(name) && basename(name) !== STDOUT_FOLDER;

  function entriesIfReadable(prefix: string): FolderEntry[] {
    const path = root + prefix;
    try {
      return entriesOf(path);
    } catch (thrown) {
      const failure = toFailure(thrown, `cannot list ${path || '.'}`);
      const isGone = failure.code === 'ENOENT';
      if (isGone && prefix !== '') return [];
      if (isGone || onUnreadable === undefined || isExhaustion(failure)) throw failure;
      onUnreadable(path || './', failure);
      return [];
    }
  }

  async function visit(prefix: string, real: string): Promise<void> {
    if (slicer.due) await slicer.rest();
    scope.throwIfCancelled();
    const realPrefix = join(real, '/');
    for (const entry of entriesIfReadable(prefix)) {
      const name = prefix + entry.name;
      const realName = entry.isLink ? realPath(root + name) : realPrefix + entry.name;
      if (own.has(realName)) continue;
      if (entry.kind === 'file' && !isProjectFile(entry.name) && selection.takes(name)) {
        const file = { path: root + name, name };
        if (!isRedirectTarget(file)) files.push(file);
      } else if (entry.kind === 'folder' && enters(name)) {
        if (entry.isLink && overlaps(realName)) continue;
        if (entry.isLink) listed.push(realName);
        await visit(`${name}/`, realName);
      }
    }
  }

  const isOwn = (name: string): boolean =>
    name.split('/').some((_, at, steps) => own.has(join(realRoot, ...steps.slice(0, at + 1))));
  const takes = (name: string | undefined): boolean =>
    name !== undefined && selection.takes(name) && !isProjectFile(basename(name)) && !isOwn(name);
  const folder: ListedFolder = {
    root,
    enters: (name) => enters(name) && !isOwn(name),
    fileAt(name) {
      const path = root + name;
      const isInput = takes(name) && !own.has(realPath(path)) && !isRedirectTarget({ path });
      return isInput ? { path, name } : undefined;
    },
  };

  await visit('', realRoot);
  return {
    kind: 'files',
    files: files.sort((a, b) => (a.name < b.name ? -1 : 1)),
    covers: (path) => takes(below(realRoot, path)),
    word: root,
    folders: [folder],
    again: (onUnreadable) => listFolder(root, selection, { own, scope, onUnreadable }),
  };
}

/** Holds the stdout of runs that have no terminal. It is an input only if it is named. */
export const STDOUT_FOLDER = 'capdag.out';

const isProjectFile = (name: string): boolean => name.startsWith('capdag.');

interface FolderEntry {
  readonly name: string;
  readonly kind: 'file' | 'folder' | 'other';
  readonly isLink: boolean;
}

function entriesOf(folder: string): FolderEntry[] {
  return readFolder(onDisk(folder || '.')).map((entry) => {
    const name = typeof entry.name === 'string' ? entry.name : pathFrom(entry.name);
    const isLink = entry.isSymbolicLink();
    // A link that leads nowhere counts as a file, so that it fails by name and is not passed over.
    const target = isLink ? statIfReachable(folder + name) : entry;
    const kind = target?.isDirectory() ? 'folder' : (target?.isFile() ?? true) ? 'file' : 'other';
    return { name, kind, isLink };
  });
}

/** Names come far more quickly as text, which is exact unless one of them is not UTF-8. */
function readFolder(folder: string | Buffer): Dirent<string | Buffer>[] {
  try {
    const entries = typeof folder === 'string' && readdirSync(folder, { withFileTypes: true });
    if (entries && !entries.some(({ name }) => name.includes('\ufffd'))) return entries;
  } catch {
    // Where a file system tells no types, Node looks each name up, and does not find such a one.
  }
  return readdirSync(folder, { encoding: 'buffer', withFileTypes: true });
}
