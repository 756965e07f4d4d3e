import { lstatSync, type Stats } from 'node:fs';

import { onDisk } from '../../io/paths.js';
import type { StoredResult } from './format.js';

/** What tells later whether the file at `path` is still this result. One that is appended to may grow. */
export function identityOf(path: string, mayGrow: boolean): Pick<StoredResult, 'file'> {
  const stats = lstatSync(onDisk(path), { throwIfNoEntry: false });
  return { file: stats ? marksOf(stats).slice(0, mayGrow ? 1 : undefined) : [0] };
}

export function isSameFile({ file }: StoredResult, stats: Stats): boolean {
  const marks = marksOf(stats);
  return stats.isFile() && file.every((mark, at) => mark === marks[at]);
}

function marksOf({ ino, size, mtimeMs }: Stats): number[] {
  return [ino, size, mtimeMs];
}
