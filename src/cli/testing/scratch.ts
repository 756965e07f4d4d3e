import * as fs from 'node:fs';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';

import { Failure } from '../../events/failure.js';
import { below, onDisk, pathFrom } from '../../io/paths.js';

/** Installed packages are large, and know their own place. */
const PACKAGES = /^(node_modules|\.venv)$/;
const MAX_BYTES = 1 << 30;
const MAX_FILES = 50_000;
/** Smaller files are written, not cloned: ext4 flushes a `copyFile`, and is then slow to remove it. */
const MIN_CLONED_BYTES = 1 << 20;

/** What a test's scratch folder has. All paths are absolute, and lead through no link. */
export interface ScratchContents {
  readonly project: string;
  /** The other folders in which commands run. */
  readonly working: readonly string[];
  /** What the test has asked to use in place. */
  readonly linked: readonly string[];
  /** The folder of results, which starts empty. */
  readonly omitted: string | undefined;
}

interface Entry {
  readonly path: string;
  readonly kind: 'folder' | 'link' | 'copy';
  readonly stats?: fs.Stats;
}

/**
 * Copies a project to the same path below `scratch`, and returns the copy. What lies beside the
 * copied folders or above them is linked, so that `../lib` and installed packages are still found.
 */
export function copyProject(contents: ScratchContents, scratch: string): string {
  const { project, working } = contents;
  const copied = [project, ...working];
  const isCopied = (path: string): boolean =>
    copied.some((top) => below(top, `${path}/`) !== undefined);
  for (const { path, kind, stats } of withinLimit(entriesOf(contents, scratch), project)) {
    const [source, target] = [onDisk(path), onDisk(join(scratch, path))];
    if (kind === 'folder') fs.mkdirSync(target);
    else if (stats?.isFile()) copyFile(source, target, stats);
    else if (stats?.isSymbolicLink()) {
      const to = pathFrom(fs.readlinkSync(source, 'buffer'));
      fs.symlinkSync(onDisk(isAbsolute(to) && isCopied(to) ? join(scratch, to) : to), target);
    } else fs.symlinkSync(source, target);
  }
  return join(scratch, project);
}

/** Each folder comes before what it holds. */
function* entriesOf(contents: ScratchContents, scratch: string): Generator<Entry, void, void> {
  const { project, working, linked, omitted } = contents;
  const copied = [project, ...working];
  function* visit(path: string, isInside: boolean): Generator<Entry, void, void> {
    const name = basename(path);
    if (path === omitted || path === dirname(scratch)) return;
    const ways = [...copied, omitted ?? project].flatMap((end) => below(path, end) || []);
    const isOnWay = ways.length > 0 || copied.includes(path);
    if (!isOnWay && linked.includes(path)) return yield { path, kind: 'link' };
    // A test must not commit to, tag or push the real repository.
    if (!isOnWay && name === '.git') return;
    if (!isOnWay && !isInside) return yield { path, kind: 'link' };
    const stats = fs.lstatSync(onDisk(path), { throwIfNoEntry: false });
    if (stats === undefined) return;
    if (!stats.isDirectory()) return yield { path, kind: 'copy', stats };
    yield { path, kind: 'folder' };
    // Each package is linked by itself, so that a new install removes only links.
    const copiesAll = copied.includes(path) || (isInside && !PACKAGES.test(name));
    const next = ways.map((way) => way.split('/')[0]!);
    for (const each of namesIn(path) ?? new Set(next)) yield* visit(join(path, each), copiesAll);
  }
  yield* visit('/', false);
}

/** All the entries, unless they are too much to copy for every test. */
function withinLimit(entries: Iterable<Entry>, project: string): Entry[] {
  const all: Entry[] = [];
  /** How much of a limit each entry at the top of the project takes. */
  const shares = new Map<string, number>();
  let [bytes, files] = [0, 0];
  for (const entry of entries) {
    all.push(entry);
    if (entry.stats === undefined) continue;
    const top = /^(\.\.\/)*[^/]*/.exec(relative(project, entry.path))![0];
    shares.set(top, (shares.get(top) ?? 0) + entry.stats.size / MAX_BYTES + 1 / MAX_FILES);
    [bytes, files] = [bytes + entry.stats.size, files + 1];
    if (bytes <= MAX_BYTES && files <= MAX_FILES) continue;
    const [largest] = [...shares].reduce((most, each) => (each[1] > most[1] ? each : most));
    const limit = bytes > MAX_BYTES ? '1 GiB' : '50,000 files';
    throw new Failure({
      kind: 'LimitExceeded',
      message: `the project has more than ${limit}, which is too much to copy for a test`,
      hint: `if its commands do not change ${largest}, give it link = [${JSON.stringify(largest)}]`,
    });
  }
  return all;
}

/** Undefined for a folder that cannot be listed. It may still be one that can be entered. */
function namesIn(folder: string): string[] | undefined {
  try {
    return fs.readdirSync(onDisk(folder), 'buffer').map(pathFrom);
  } catch (thrown) {
    if (!isForbidden(thrown)) throw thrown;
  }
}

/** A file that cannot be read is left out, since the run could not read it either. */
function copyFile(source: fs.PathLike, target: fs.PathLike, stats: fs.Stats): void {
  try {
    if (stats.size >= MIN_CLONED_BYTES)
      fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
    else fs.writeFileSync(target, fs.readFileSync(source), { flag: 'wx', mode: stats.mode });
    fs.utimesSync(target, stats.atime, stats.mtime);
  } catch (thrown) {
    if (!isForbidden(thrown)) throw thrown;
  }
}

function isForbidden(thrown: unknown): boolean {
  return ['EACCES', 'EPERM'].includes((thrown as NodeJS.ErrnoException).code ?? '');
}
