import { chmodSync, lstatSync, readdirSync, rmdirSync, rmSync, unlinkSync } from 'node:fs';

/** Removes a temporary file or folder, even one into which a program has unpacked read-only folders. */
export function removeTree(path: string): void {
  if (removeFlat(path)) return;
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    unlock(Buffer.from(path));
    rmSync(path, { recursive: true, force: true });
  }
}

/** Removes a file, or a folder of files only. `rmSync` finds out what it has by slow exceptions. */
function removeFlat(path: string): boolean {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) {
      for (const name of readdirSync(path)) unlinkSync(`${path}/${name}`);
      rmdirSync(path);
    } else if (stats) unlinkSync(path);
    return true;
  } catch {
    return false;
  }
}

function unlock(path: Buffer): void {
  if (!lstatSync(path).isDirectory()) return;
  chmodSync(path, 0o700);
  for (const name of readdirSync(path, 'buffer'))
    unlock(Buffer.concat([path, Buffer.from('/'), name]));
}
