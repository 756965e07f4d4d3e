import { isUtf8 } from 'node:buffer';
import { mkdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';

/*
 * A file's name is bytes, and need not be UTF-8. Here each byte of such a name above 127 stands
 * as a lone surrogate from U+DC80, which no real name has, so paths can be strings throughout.
 */
const ESCAPED_BYTE = /([\udc80-\udcff])/u;

export function pathFrom(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const parts = bytes.toString('latin1').split('/');
  if (parts.length > 1) return parts.map((part) => pathFrom(Buffer.from(part, 'latin1'))).join('/');
  return Array.from(bytes, (byte) => String.fromCharCode(byte < 128 ? byte : 0xdc00 + byte)).join(
    '',
  );
}

/** The path as the system knows it. */
export function onDisk(path: string): string | Buffer {
  if (path.isWellFormed()) return path;
  const encode = (part: string, at: number): Buffer =>
    at % 2 === 0 ? Buffer.from(part) : Buffer.of(part.charCodeAt(0) - 0xdc00);
  return Buffer.concat(path.split(ESCAPED_BYTE).map(encode));
}

/** Absolute, and free of symbolic links as far as it exists. */
export function realPath(path: string): string {
  try {
    return pathFrom(realpathSync.native(onDisk(path), 'buffer'));
  } catch {
    return dirname(path) === path ? resolve(path) : join(realPath(dirname(path)), basename(path));
  }
}

/** What is left of `path` below `folder`, if it lies there. Both are absolute. */
export function below(folder: string, path: string): string | undefined {
  const prefix = folder.endsWith('/') ? folder : `${folder}/`;
  return path.startsWith(prefix) ? path.slice(prefix.length) : undefined;
}

/** `stat`, or undefined if the path does not exist. */
export function statIfExists(path: string): Stats | undefined {
  try {
    return statSync(onDisk(path), { throwIfNoEntry: false });
  } catch (thrown) {
    const { code = '' } = thrown as NodeJS.ErrnoException;
    if (['ENOTDIR', 'ELOOP', 'ENAMETOOLONG'].includes(code)) return undefined;
    throw thrown;
  }
}

/** `stat`, or undefined if that fails for any reason. */
export function statIfReachable(path: string): Stats | undefined {
  try {
    return statIfExists(path);
  } catch {
    return undefined;
  }
}

/** Node's own recursive `mkdir` spins for ever where a folder cannot be made, as under /proc. */
export function makeFolder(path: string): void {
  if (statIfExists(path)?.isDirectory()) return;
  makeFolder(dirname(path));
  try {
    mkdirSync(onDisk(path));
  } catch (thrown) {
    if (!statIfExists(path)?.isDirectory()) throw thrown;
  }
}
