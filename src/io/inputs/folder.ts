import { fstatSync, readdirSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';

import { toFailure } from '../../events/failure.js';
import { TimeSlicer } from '../../async/time-slicer.js';
import type { Scope } from '../../async/scope.js';
import { below, statIfExists, onDisk, pathFrom, realPath } from '../paths.js';
import type { FileListing, ListedFolder } from './input.js';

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
}

/** The files below `root`, sorted. A link to a folder is followed, unless that is listed anyway. */
export async function listFolder(
  root: string,
  selection: Selection,
  { own, scope }: ListingRules,
): Promise<FileListing> {
  const realRoot = realPath(root);
  const names: string[] = [];
  const listed = [realRoot];
  const slicer = new TimeSlicer();
  const overlaps = (real: string): boolean =>
    listed.some((each) => (below(each, `${real}/`) ?? below(real, each)) !== undefined);

  async function visit(prefix: string, real: string): Promise<void> {
    if (slicer.due) await slicer.rest();
    scope.throwIfCancelled();
    for (const entry of entriesOf(root + prefix)) {
      const name = prefix + entry.name;
      const realName = entry.isLink ? realPath(root + name) : join(real, entry.name);
      if (own.has(realName)) continue;
      if (entry.kind === 'file' && !isProjectFile(entry.name) && selection.takes(name)) {
        if (!isRedirectTarget(root + name)) names.push(name);
      } else if (entry.kind === 'folder' && selection.enters(name)) {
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
    enters: (name) => selection.enters(name) && !isOwn(name),
    fileAt(name) {
      const path = root + name;
      const isInput = takes(name) && !own.has(realPath(path)) && !isRedirectTarget(path);
      return isInput ? { path, name } : undefined;
    },
  };

  await visit('', realRoot);
  return {
    kind: 'files',
    files: names.sort().map((name) => ({ path: root + name, name })),
    covers: (path) => takes(below(realRoot, path)),
    word: root,
    folders: [folder],
    again: () => listFolder(root, selection, { own, scope }),
  };
}

let redirected: Stats[] | undefined;

/** Whether stdout or stderr goes to this file. It compares inodes, since paths are not portable. */
export function isRedirectTarget(path: string): boolean {
  redirected ??= [fstatSync(1), fstatSync(2)].filter((stats) => stats.isFile());
  const stats = redirected.length > 0 ? statIfExists(path) : undefined;
  return redirected.some(({ dev, ino }) => dev === stats?.dev && ino === stats.ino);
}

const isProjectFile = (name: string): boolean => name.startsWith('capdag.');

interface FolderEntry {
  readonly name: string;
  readonly kind: 'file' | 'folder' | 'other';
  readonly isLink: boolean;
}

function entriesOf(folder: string): FolderEntry[] {
  try {
    const entries = readdirSync(onDisk(folder || '.'), { encoding: 'buffer', withFileTypes: true });
    return entries.map((entry) => {
      const [name, isLink] = [pathFrom(entry.name), entry.isSymbolicLink()];
      // A broken link counts as a file, so that it fails by name and is not passed over.
      const target = isLink ? statIfExists(folder + name) : entry;
      const kind = target?.isDirectory() ? 'folder' : (target?.isFile() ?? true) ? 'file' : 'other';
      return { name, kind, isLink };
    });
  } catch (thrown) {
    throw toFailure(thrown, `cannot list ${folder || '.'}`);
  }
}
