import * as fs from 'node:fs';
import { join } from 'node:path';

import { below, onDisk, pathFrom } from '../../io/paths.js';

/** Installed packages and a repository's history, which are large, and know their own place. */
const NEVER_COPIED = /^(node_modules|\.venv|\.git)$/;
/** The most that is copied for one test. A file counts as at least `MIN_FILE_BYTES`. */
const MAX_COPIED_BYTES = 1 << 26;
const MIN_FILE_BYTES = MAX_COPIED_BYTES / 5000;
/** Smaller files are written, not cloned: ext4 flushes a `copyFile`, and is then slow to remove it. */
const MIN_CLONED_BYTES = 1 << 20;

/**
 * Copies a project to the same path below `scratch`, and returns the copy. All that lies beside the
 * project or above it is linked, so that `../lib` and `node_modules` are still found. So are the
 * largest entries of a project that is too large to copy for every test. `results` is left out.
 */
export function copyProject(project: string, scratch: string, results: string | undefined): string {
  const omitted = results && join(project, results).replace(/\/$/, '');
  const entries: { path: string; size: number }[] = [];

  function fill(folder: string): void {
    fs.mkdirSync(join(scratch, folder));
    const isInside = below(project, `${folder}/`) !== undefined;
    const [way] = [project, omitted].flatMap((end) => (end && below(folder, end)) || []);
    const next = way?.split('/')[0];
    for (const name of namesIn(folder, next)) {
      const path = join(folder, name);
      if (path === omitted) continue;
      if (name === next) fill(path);
      else
        entries.push({
          path,
          size: isInside && !NEVER_COPIED.test(name) ? sizeOf(path) : Infinity,
        });
    }
  }

  fill('/');
  let copied = 0;
  for (const { path, size } of entries.sort((a, b) => a.size - b.size || 0)) {
    if ((copied += size) <= MAX_COPIED_BYTES) copy(path, join(scratch, path));
    else fs.symlinkSync(onDisk(path), onDisk(join(scratch, path)));
  }
  return join(scratch, project);
}

/** A folder above the project may be one that can be entered, but not listed. */
function namesIn(folder: string, otherwise?: string): string[] {
  try {
    return fs.readdirSync(onDisk(folder), 'buffer').map(pathFrom);
  } catch (thrown) {
    if (otherwise === undefined) throw thrown;
    return fs.existsSync(join(folder, otherwise)) ? [otherwise] : [];
  }
}

/** Infinite for what is too large to copy, or cannot be read. */
function sizeOf(top: string): number {
  let size = 0;
  const fits = (path: string): boolean => {
    const stats = fs.lstatSync(onDisk(path));
    if ((size += Math.max(stats.size, MIN_FILE_BYTES)) > MAX_COPIED_BYTES) return false;
    if (stats.isFile()) fs.accessSync(onDisk(path), fs.constants.R_OK);
    return !stats.isDirectory() || namesIn(path).every((name) => fits(join(path, name)));
  };
  try {
    return fits(top) ? size : Infinity;
  } catch {
    return Infinity;
  }
}

/** `cpSync` refuses sockets and FIFOs, and names that are not UTF-8. */
function copy(from: string, to: string): void {
  const [source, target] = [onDisk(from), onDisk(to)];
  const stats = fs.lstatSync(source);
  if (stats.isDirectory()) {
    fs.mkdirSync(target);
    for (const name of namesIn(from)) copy(join(from, name), join(to, name));
  } else if (stats.isFile()) {
    if (stats.size >= MIN_CLONED_BYTES)
      fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
    else fs.writeFileSync(target, fs.readFileSync(source), { flag: 'wx', mode: stats.mode });
    fs.utimesSync(target, stats.atime, stats.mtime);
  } else
    fs.symlinkSync(stats.isSymbolicLink() ? fs.readlinkSync(source, 'buffer') : source, target);
}
