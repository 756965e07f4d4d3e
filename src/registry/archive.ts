import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { posix, win32 } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';

import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';

import type { Failure } from '../events/failure.js';
import type { Scope } from '../async/scope.js';
import { registryFailure } from './documents.js';
import { KEPT_ARCHIVE, RECORD } from './installs.js';

const MAX_MEMBERS = 50_000;
const MAX_RATIO = 100;
const ALWAYS_ALLOWED_BYTES = 32 * 2 ** 20;
const MAX_BYTES = 8 * 2 ** 30;
const MAX_TRAILING_BYTES = 2 ** 20;
const MAX_PATH = 1024;
const HEADER_BYTES = 512;
const FILE_TYPES = ['File', 'OldFile', 'ContiguousFile'];

/**
 * The SHA-256 of each file in a `.tar.gz`, by its path. It writes nothing, and refuses an archive
 * that holds anything but files and folders below its root, or that is far larger unpacked.
 */
export async function scanArchive(
  path: string,
  subject: string,
  scope: Scope,
): Promise<Map<string, string>> {
  const allowed = Math.max(statSync(path).size * MAX_RATIO, ALWAYS_ALLOWED_BYTES);
  const scanner = new ArchiveScanner(Math.min(allowed, MAX_BYTES));
  try {
    // The parser is given plain tar, so that every byte is counted.
    await pipeline(createReadStream(path), createGunzip(), (pieces: AsyncIterable<Buffer>) =>
      scanner.read(pieces, scope),
    );
  } catch (thrown) {
    scope.throwIfCancelled();
    scanner.problem ??= damage(thrown as Error);
  }
  if (scanner.problem === undefined) return scanner.digests;
  throw archiveRefusal(subject, scanner.problem);
}

/** One pass over a tar, up to its first problem. */
class ArchiveScanner {
  problem: string | undefined;
  readonly digests = new Map<string, string>();
  private readonly folders = new Set<string>();
  private declaredBytes = 0;

  constructor(private readonly maxBytes: number) {}

  async read(pieces: AsyncIterable<Buffer>, scope: Scope): Promise<void> {
    // The ratio keeps it from inflating a second layer.
    const parser = new Parser({ strict: true, maxDecompressionRatio: 1 });
    parser.on('entry', (entry: ReadEntry) => this.visit(entry));
    parser.on('ignoredEntry', (entry: ReadEntry) => (this.problem ??= memberProblem(entry)));
    parser.on('error', (error: Error) => (this.problem ??= damage(error)));
    // The parser would buffer all that follows the end mark in quadratic time, here and on
    // unpacking.
    let end: number | undefined;
    let size = 0;
    parser.on('eof', () => (end = size));
    for await (const bytes of pieces) {
      scope.throwIfCancelled();
      size += bytes.length;
      if (size > this.maxBytes) this.problem ??= this.tooLarge();
      else if (end === undefined) parser.write(bytes);
      else if (size - end > MAX_TRAILING_BYTES) this.problem ??= 'it goes on past its end mark';
      if (this.problem !== undefined) return;
    }
    parser.end();
  }

  private visit(entry: ReadEntry): void {
    const name = posix.normalize(entry.path).replace(/\/$/, '');
    this.problem ??= memberProblem(entry) ?? this.place(name, entry);
    if (this.problem !== undefined || entry.type === 'Directory') return void entry.resume();
    const hash = createHash('sha256');
    entry.on('data', (bytes) => hash.update(bytes));
    entry.on('end', () => this.digests.set(name, hash.digest('hex')));
  }

  /** Notes a member and the folders above it, or says why there is no place for it. */
  private place(name: string, { type, size }: ReadEntry): string | undefined {
    const { digests, folders } = this;
    this.declaredBytes += HEADER_BYTES + size;
    if (this.declaredBytes > this.maxBytes) return this.tooLarge();
    let folder = type === 'Directory' ? name : posix.dirname(name);
    while (folder !== '.' && !folders.has(folder)) {
      if (digests.has(folder)) return `it holds \`${folder}\` twice`;
      folders.add(folder);
      folder = posix.dirname(folder);
    }
    if (type !== 'Directory') {
      if (digests.has(name) || folders.has(name)) return `it holds \`${name}\` twice`;
      digests.set(name, '');
    }
    if (digests.size + folders.size <= MAX_MEMBERS) return undefined;
    return `it has more than the limit of ${MAX_MEMBERS} members`;
  }

  private tooLarge(): string {
    const limit = Math.floor(this.maxBytes / 2 ** 20);
    return `it unpacks to more than the limit for its size, ${limit} MiB`;
  }
}

function damage({ message }: Error): string {
  return `it is damaged: ${message}`;
}

export function archiveRefusal(subject: string, problem: string): Failure {
  return registryFailure('InvalidArchive', `the archive of ${subject} is refused: ${problem}`);
}

function memberProblem({ path, type }: ReadEntry): string | undefined {
  const member = `its member \`${path.slice(0, 200)}\``;
  // Unpacking takes these for absolute, as Windows does, on every platform.
  if (win32.parse(path).root !== '' || path.split(/[/\\]/).includes('..')) {
    return `${member} would leave the cartridge's folder`;
  }
  if (path.length > MAX_PATH) return `${member} has a path of over ${MAX_PATH} characters`;
  if (isReserved(path, type)) return `${member} has a name that is reserved`;
  if (type === 'Directory' || FILE_TYPES.includes(type)) return undefined;
  return `${member} is ${type.endsWith('Link') ? 'a link' : 'neither a file nor a folder'}`;
}

/** The record replaces a file of its name, but nothing may replace the archive itself. */
function isReserved(path: string, type: string): boolean {
  const [top, ...below] = posix.normalize(path).split('/');
  return top === KEPT_ARCHIVE || (top === RECORD && (type === 'Directory' || below.length > 0));
}

/** Only for an archive that `scanArchive` has accepted. */
export async function unpackArchive(path: string, folder: string): Promise<void> {
  const { extract } = await import('tar/extract');
  const onReadEntry = (entry: ReadEntry): void => {
    const isExecutable = entry.type === 'Directory' || ((entry.mode ?? 0) & 0o111) !== 0;
    entry.mode = isExecutable ? 0o755 : 0o644;
  };
  const options = { strict: true, preserveOwner: false, maxDecompressionRatio: Infinity };
  await extract({ ...options, file: path, cwd: folder, noMtime: true, onReadEntry });
}
