import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';

import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';

import type { Failure } from '../events/failure.js';
import type { Scope } from '../stream/scope.js';
import { refusal } from './documents.js';

const MOST_FILES = 50_000;
const MOST_RATIO = 100;
const ALWAYS_ALLOWED_BYTES = 32 * 2 ** 20;
const MOST_BYTES = 8 * 2 ** 30;
const FILE_TYPES = ['File', 'OldFile', 'ContiguousFile'];

/**
 * The SHA-256 of each file in a `.tar.gz`, by its path. It writes nothing, and refuses an archive
 * that holds anything but files and folders below its root, or that is far larger unpacked.
 */
export async function surveyArchive(
  path: string,
  subject: string,
  scope: Scope,
): Promise<Map<string, string>> {
  const most = Math.min(
    Math.max(statSync(path).size * MOST_RATIO, ALWAYS_ALLOWED_BYTES),
    MOST_BYTES,
  );
  const tooLarge = `it unpacks to more than the limit for its size, ${Math.floor(most / 2 ** 20)} MiB`;
  const digests = new Map<string, string>();
  const folders = new Set<string>();
  let problem: string | undefined;
  let declared = 0;

  const visit = (entry: ReadEntry): void => {
    const name = posix.normalize(entry.path).replace(/\/$/, '');
    problem ??= memberProblem(entry);
    if ((declared += entry.size + 512) > most) problem ??= tooLarge;
    if (problem !== undefined) return void entry.resume();
    const isFolder = entry.type === 'Directory';
    let folder = isFolder ? name : posix.dirname(name);
    for (; folder !== '.' && !folders.has(folder); folder = posix.dirname(folder)) {
      if (digests.has(folder)) problem ??= `it holds \`${folder}\` twice`;
      folders.add(folder);
    }
    if (digests.size + folders.size >= MOST_FILES) {
      problem ??= `it has more than the limit of ${MOST_FILES} members`;
    }
    if (isFolder) return void entry.resume();
    if (digests.has(name) || folders.has(name)) problem ??= `it holds \`${name}\` twice`;
    const hash = createHash('sha256');
    digests.set(name, '');
    entry.on('data', (bytes) => hash.update(bytes));
    entry.on('end', () => digests.set(name, hash.digest('hex')));
  };
  // The parser is given plain tar, so that every byte is counted. It must not inflate a second layer.
  const parser = new Parser({ strict: true, maxDecompressionRatio: 1, onReadEntry: visit });
  parser.on('error', (error: Error) => (problem ??= `it is damaged: ${error.message}`));
  parser.on('ignoredEntry', (entry: ReadEntry) => (problem ??= memberProblem(entry)));

  // It would gather all that follows the end mark, copying it each time, here and when unpacking.
  let isOver = false;
  parser.on('eof', () => (isOver = true));

  const parse = async (pieces: AsyncIterable<Buffer>): Promise<void> => {
    let [size, trailing] = [0, 0];
    for await (const bytes of pieces) {
      scope.throwIfCancelled();
      if ((size += bytes.length) > most) problem ??= tooLarge;
      else if (!isOver) parser.write(bytes);
      else if ((trailing += bytes.length) > 2 ** 20) problem ??= 'it goes on past its end mark';
      if (problem !== undefined) return;
    }
    parser.end();
  };
  await pipeline(createReadStream(path), createGunzip(), parse).catch((error: Error) => {
    scope.throwIfCancelled();
    problem ??= `it is damaged: ${error.message}`;
  });
  if (problem === undefined) return digests;
  throw archiveRefusal(subject, problem);
}

export function archiveRefusal(subject: string, problem: string): Failure {
  return refusal('InvalidArchive', `the archive of ${subject} is refused: ${problem}`);
}

function memberProblem({ path, type }: ReadEntry): string | undefined {
  const member = `its member \`${path.slice(0, 200)}\``;
  if (path.startsWith('/') || path.split(/[/\\]/).includes('..')) {
    return `${member} would leave the cartridge's folder`;
  }
  if (path.length > 1024) return `${member} has a path of more than 1024 characters`;
  if (type === 'Directory' || FILE_TYPES.includes(type)) return undefined;
  return `${member} is ${type.endsWith('Link') ? 'a link' : 'neither a file nor a folder'}`;
}

/** For an archive that has passed the survey. */
export async function unpackArchive(path: string, folder: string): Promise<void> {
  const { extract } = await import('tar/extract');
  const onReadEntry = (entry: ReadEntry): void => {
    entry.mode = entry.type === 'Directory' || (entry.mode ?? 0) & 0o111 ? 0o755 : 0o644;
  };
  const options = { strict: true, preserveOwner: false, maxDecompressionRatio: Infinity };
  await extract({ ...options, file: path, cwd: folder, noMtime: true, onReadEntry });
}
