import { readdirSync } from 'node:fs';
import { join } from 'node:path';

import { toFailure } from '../../events/failure.js';
import type { Scope } from '../../stream/scope.js';
import { Breather } from '../../stream/breather.js';
import { below, lookAt, onDisk, pathFrom, realPath } from '../paths.js';
import type { InputFile, Part } from './input.js';

/** Which paths below a folder are meant. */
interface Selection {
  enters(folder: string): boolean;
  takes(file: string): boolean;
}

export const EVERYTHING: Selection = { enters: () => true, takes: () => true };

/** What a listing passes over, and the scope that it works in. */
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
): Promise<Part & { files: InputFile[] }> {
  const realRoot = realPath(root);
  const names: string[] = [];
  const listed = [realRoot];
  const breather = new Breather();
  const overlaps = (real: string): boolean =>
    listed.some((each) => (below(each, `${real}/`) ?? below(real, each)) !== undefined);

  async function visit(prefix: string, real: string): Promise<void> {
    if (breather.due) await breather.rest();
    scope.throwIfCancelled();
    for (const entry of entriesOf(root + prefix)) {
      const name = prefix + entry.name;
      const realName = entry.isLink ? realPath(root + name) : join(real, entry.name);
      if (isHidden(entry.name) || own.has(realName)) continue;
      if (entry.kind === 'file' && !isProjectFile(entry.name) && selection.takes(name)) {
        names.push(name);
      } else if (entry.kind === 'folder' && selection.enters(name)) {
        if (entry.isLink && overlaps(realName)) continue;
        if (entry.isLink) listed.push(realName);
        await visit(`${name}/`, realName);
      }
    }
  }

  function covers(path: string): boolean {
    const name = below(realRoot, path);
    if (name === undefined || !selection.takes(name)) return false;
    const steps = name.split('/');
    const isOwn = (_: string, at: number): boolean =>
      own.has(join(realRoot, ...steps.slice(0, at + 1)));
    return !steps.some(isHidden) && !isProjectFile(steps.at(-1)!) && !steps.some(isOwn);
  }

  await visit('', realRoot);
  return {
    kind: 'files',
    files: names.sort().map((name) => ({ path: root + name, name })),
    covers,
  };
}

const isHidden = (name: string): boolean => name.startsWith('.');
const isProjectFile = (name: string): boolean => name.startsWith('capdag.');

interface Entry {
  readonly name: string;
  readonly kind: 'file' | 'folder' | 'other';
  readonly isLink: boolean;
}

function entriesOf(folder: string): Entry[] {
  try {
    const entries = readdirSync(onDisk(folder || '.'), { encoding: 'buffer', withFileTypes: true });
    return entries.map((entry) => {
      const [name, isLink] = [pathFrom(entry.name), entry.isSymbolicLink()];
      // A broken link counts as a file, so that it fails by name and is not passed over.
      const target = isLink ? lookAt(folder + name) : entry;
      const kind = target?.isDirectory() ? 'folder' : (target?.isFile() ?? true) ? 'file' : 'other';
      return { name, kind, isLink };
    });
  } catch (thrown) {
    throw toFailure(thrown, `cannot list ${folder || '.'}`);
  }
}
