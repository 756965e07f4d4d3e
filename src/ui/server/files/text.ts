import { isUtf8 } from 'node:buffer';
import { hash } from 'node:crypto';
import { lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { Failure, usage } from '../../../events/failure.js';
import { pathIn } from '../../../io/path-in.js';
import { statIfExists } from '../../../io/paths.js';
import { rewrite } from '../../../io/rewrite.js';
import { writeAtomically } from '../../../io/write-atomically.js';
import { type FileContent, MAX_TEXT_BYTES } from '../../api/files.js';

export function readContent(folder: string, path: string): FileContent {
  const file = join(folder, pathIn(folder, path));
  const stats = statIfExists(file);
  if (!stats) return { kind: 'missing' };
  if (stats.isDirectory()) return { kind: 'folder' };
  // Reading a named pipe would wait for its writer.
  if (!stats.isFile()) throw usage(`${path} is not an ordinary file`);
  if (stats.size > MAX_TEXT_BYTES) return { kind: 'large' };
  const bytes = readFileSync(file);
  const version = versionOf(bytes);
  if (bytes.includes(0)) return { kind: 'binary', version };
  if (!isUtf8(bytes)) return { kind: 'not-utf8', version };
  return { kind: 'text', text: bytes.toString(), version };
}

/** Replaces the text that has `version`, or without one makes a new file. Gives the new version. */
export function saveText(folder: string, path: string, text: string, version?: string): string {
  const file = join(folder, pathIn(folder, path));
  const bytes = Buffer.from(text);
  if (!text.isWellFormed() || bytes.includes(0))
    throw usage('the text has a NUL, or half of a surrogate pair', 'remove that character');
  if (bytes.length > MAX_TEXT_BYTES)
    throw usage(`the page saves at most ${MAX_TEXT_BYTES >> 20} MiB of text in a file`);
  const requireUnchanged = (): void => {
    if (version === undefined) return requireFree(file, path);
    const current = readContent(folder, path);
    if (current.kind !== 'text' || current.version !== version)
      throw new Failure({ kind: 'Conflict', message: `${path} has changed on disk` });
  };
  requireUnchanged();
  if (version === undefined) writeAtomically(file, bytes, { beforeRename: requireUnchanged });
  else rewrite(file, bytes, requireUnchanged);
  return versionOf(bytes);
}

/** A link that leads nowhere takes up its name too. */
export function requireFree(file: string, shown: string): void {
  if (lstatSync(file, { throwIfNoEntry: false }))
    throw new Failure({ kind: 'Conflict', message: `${shown} already exists` });
}

function versionOf(bytes: Buffer): string {
  return hash('sha256', bytes, 'base64url');
}
