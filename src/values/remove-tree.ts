import { chmodSync, lstatSync, readdirSync, rmSync } from 'node:fs';

/** Removes a temporary file or folder, even one into which a program has unpacked read-only folders. */
export function removeTree(path: string): void {
  try {
    // `rmSync` finds that there is nothing only by an exception, which is slow.
    if (lstatSync(path, { throwIfNoEntry: false })) rmSync(path, { recursive: true, force: true });
  } catch {
    unlock(Buffer.from(path));
    rmSync(path, { recursive: true, force: true });
  }
}

function unlock(path: Buffer): void {
  if (!lstatSync(path).isDirectory()) return;
  chmodSync(path, 0o700);
  for (const name of readdirSync(path, 'buffer'))
    unlock(Buffer.concat([path, Buffer.from('/'), name]));
}
