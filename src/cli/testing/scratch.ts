import * as fs from 'node:fs';
import { join } from 'node:path';

import { below, onDisk, pathFrom } from '../../io/paths.js';

/** Installed packages and a repository's history, which are large, and know their own place. */
const NEVER_COPIED = /^(node_modules|\.venv|\.git)$/;
const MAX_COPIED = { bytes: 1 << 26, files: 5000 };

/**
 * Copies a project to the same path below `scratch`, and returns the copy. All that lies beside the
 * project or above it is linked, so that `../lib` and `node_modules` are still found. So is an entry
 * of the project that is too large to copy for every test. `results` is left out.
 */
export function copyProject(project: string, scratch: string, results: string | undefined): string {
  const omitted = results && join(project, results).replace(/\/$/, '');
  const leadsTo = (path: string, end: string): boolean => below(path, `${end}/`) !== undefined;

  function fill(folder: string): void {
    fs.mkdirSync(join(scratch, folder));
    const [way] = [project, omitted].flatMap((end) => (end && below(folder, end)) || []);
    const next = way?.split('/')[0];
    for (const name of namesIn(folder, next)) {
      const path = join(folder, name);
      if (path === omitted) continue;
      if (name === next) fill(path);
      else if (leadsTo(project, folder) && !NEVER_COPIED.test(name) && isSmall(path))
        copy(path, join(scratch, path));
      else fs.symlinkSync(onDisk(path), onDisk(join(scratch, path)));
    }
  }

  fill('/');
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

/** What cannot be read cannot be copied either. */
function isSmall(top: string): boolean {
  const left = { ...MAX_COPIED };
  const fits = (path: string): boolean => {
    const stats = fs.lstatSync(onDisk(path));
    if (--left.files < 0 || (left.bytes -= stats.size) < 0) return false;
    if (stats.isFile()) fs.accessSync(onDisk(path), fs.constants.R_OK);
    return !stats.isDirectory() || namesIn(path).every((name) => fits(join(path, name)));
  };
  try {
    return fits(top);
  } catch {
    return false;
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
    fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
    fs.utimesSync(target, stats.atime, stats.mtime);
  } else
    fs.symlinkSync(stats.isSymbolicLink() ? fs.readlinkSync(source, 'buffer') : source, target);
}
