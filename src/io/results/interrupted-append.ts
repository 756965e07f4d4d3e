import { appendFileSync, readdirSync } from 'node:fs';
import { join, parse } from 'node:path';

import { DiskFile, Stored } from '../../values/disk.js';
import { onDisk, statIfExists, statIfReachable } from '../paths.js';

const LF = 10;

/** Where bytes are about to be added. */
export interface Addition {
  readonly target: string;
  /** It finds the file again once that has been rotated away. */
  readonly inode: number;
  readonly offset: number;
}

/**
 * Adds what a kill has kept from being added, and returns false if no trace of the addition is found.
 * Nothing is ever taken back, since another program may have appended meanwhile.
 */
export function completeAddition(
  addition: Addition,
  bytes: Stored,
  note: (message: string) => void,
): boolean {
  const { target, offset } = addition;
  const path = whereIs(addition);
  const size = path === undefined ? 0 : statIfExists(path)!.size - offset;
  const file = new DiskFile(onDisk(path ?? target), false);
  const { length, wholeLines } = commonStart(bytes, file, offset, size);
  if (path === undefined || length === 0) {
    note(
      `an append to ${target} was interrupted, and is made anew if its input is still there; a copy of that file may have some of its lines`,
    );
    return false;
  }
  if (length === bytes.size) return true;
  const isFollowed = size > length;
  const from = isFollowed ? wholeLines : length;
  if (isFollowed && file.read(offset + size - 1, 1)[0] !== LF) appendFileSync(file.path, '\n');
  for (const piece of new Stored(bytes.file, from, bytes.size! - from).open().pieces)
    appendFileSync(file.path, piece);
  if (from < length && file.read(offset + length, 1)[0] === LF)
    note(
      `remove the line at byte ${offset + from} of ${path}: a kill cut it, and it is added whole`,
    );
  return true;
}

/** A rotated file keeps its stem. Another with that inode would have got it from one that was deleted. */
function whereIs({ target, inode }: Addition): string | undefined {
  const { dir: folder, name: stem } = parse(target);
  const names = statIfExists(folder) ? readdirSync(onDisk(folder)) : [];
  return [
    target,
    ...names.filter((name) => name.startsWith(stem)).map((name) => join(folder, name)),
  ].find((path) => statIfReachable(path)?.ino === inode);
}

/** How many of these bytes the file has at the offset, and how many of those are whole lines. */
function commonStart(
  bytes: Stored,
  file: DiskFile,
  offset: number,
  size: number,
): { length: number; wholeLines: number } {
  let [length, wholeLines] = [0, 0];
  for (const piece of size > 0 ? bytes.open().pieces : []) {
    const found = file.read(offset + length, Math.min(piece.length, size - length));
    const differs = piece.findIndex((byte, at) => byte !== found[at]);
    const same = differs < 0 ? piece : piece.subarray(0, differs);
    if (same.includes(LF)) wholeLines = length + same.lastIndexOf(LF) + 1;
    length += same.length;
    if (differs >= 0) break;
  }
  return { length, wholeLines };
}
