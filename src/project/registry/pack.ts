import { chmodSync, closeSync, copyFileSync, mkdtempSync, openSync, readdirSync } from 'node:fs';
import { readSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';

import { create } from 'tar/create';

import type { Manifest } from '../../caps/manifest.js';
import { Failure, usage } from '../../events/failure.js';
import { statIfExists, makeFolder } from '../../io/paths.js';
import type { Reaper } from '../../process/reaper.js';
import { scanArchive } from '../../registry/archive.js';
import { ANY_PLATFORM, THIS_PLATFORM } from '../../registry/builds.js';
import { RECORD } from '../../registry/installs.js';
import { requireFolderNames } from '../../registry/install-paths.js';
import type { Package } from '../../registry/publish/publish.js';
import { Scope } from '../../async/scope.js';
import { entryIn } from '../dev-install.js';
import { ManifestProbe } from '../manifest-probe.js';
import { holdsPrivateKey } from './private-keys.js';
import { installedCommand } from './provider.js';

const LEFT_OUT = /^\.|^__pycache__$/;
/** How ELF and Mach-O files start. */
const NATIVE = /^(7f454c46|cffaedfe|cafebabe)/;
const SELF_CONTAINED =
  'all that it imports must be in its folder, under no name that starts with a dot';
const REPRODUCIBLE = { gzip: true, portable: true, mtime: new Date(0), strict: true };

interface Files {
  readonly root: string;
  /** Below `root`, like `files`. */
  readonly entry: string;
  readonly files: readonly string[];
  readonly isFolder: boolean;
}

/** Packs a cartridge's folder or program into one file below `scratch`, reproducibly. */
export async function pack(source: string, scratch: string, reaper: Reaper): Promise<Package> {
  const { root, entry, files, isFolder } = filesOf(source);
  const { name } = await manifestOf(join(root, entry), source, reaper);
  requireFolderNames(name);

  const work = mkdtempSync(join(scratch, 'pack-'));
  const tree = join(work, 'tree');
  const interpreter = interpreterOf(entry);
  const isArchive = isFolder || interpreter !== undefined;
  // A host runs the file that is named like the cartridge. Where there is none, a launcher is that.
  const home = isArchive && entry !== name ? `${name}.d` : '';
  const members: string[] = [];
  let platform = ANY_PLATFORM;
  for (const file of files) {
    const member = isArchive ? join(home, file) : name;
    if ((await classify(join(root, file))) === 'machine code') platform = THIS_PLATFORM;
    copy(join(root, file), join(tree, member));
    members.push(member);
  }
  const program = join(tree, name);
  if (home !== '') {
    writeFileSync(program, launcher(interpreter, join(home, entry)));
    members.push(name);
  }
  chmodSync(program, 0o755);
  const manifest = await manifestOf(program, `the packed copy of ${source}`, reaper).catch(
    (failure: Failure) => {
      throw failure.with({ hint: SELF_CONTAINED });
    },
  );
  if (!isArchive) return { manifest, platform, file: program, isArchive };

  const file = join(work, 'package.tar.gz');
  // A leading `@` would have tar read the member as another archive.
  const paths = members.sort().map((member) => `./${member}`);
  await create({ ...REPRODUCIBLE, cwd: tree, file }, paths);
  await scanArchive(file, source, new Scope());
  return { manifest, platform, file, isArchive };
}

function manifestOf(program: string, subject: string, reaper: Reaper): Promise<Manifest> {
  return new ManifestProbe(subject, reaper).manifestOf(installedCommand(program));
}

function filesOf(source: string): Files {
  const stats = statIfExists(source);
  if (stats === undefined) {
    throw usage(`there is no cartridge ${source}`, 'give its folder, or its program');
  }
  const path = resolve(source);
  if (stats.isDirectory()) {
    return { root: path, entry: entryIn(source), files: filesBelow(source), isFolder: true };
  }
  return { root: dirname(path), entry: basename(path), files: [basename(path)], isFolder: false };
}

function filesBelow(root: string, folder = root): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((each) => {
    const path = join(folder, each.name);
    if (LEFT_OUT.test(each.name) || relative(root, path) === RECORD) return [];
    if (each.isDirectory()) return filesBelow(root, path);
    if (each.isFile()) return [relative(root, path)];
    throw usage(
      `cannot publish ${path}: it is a link or a special file`,
      'put a copy in its place',
    );
  });
}

/** Classifies a file by its first bytes. Throws if it holds a private key. */
async function classify(path: string): Promise<'machine code' | 'other'> {
  // Libraries for TLS have keys for their self-tests compiled in.
  if (NATIVE.test(startOf(path).toString('hex'))) return 'machine code';
  if (!(await holdsPrivateKey(path))) return 'other';
  const message = `cannot publish ${path}: it holds a private key`;
  throw new Failure({ kind: 'PrivateKey', message, hint: 'keep the key outside the cartridge' });
}

function copy(from: string, to: string): void {
  makeFolder(dirname(to));
  copyFileSync(from, to);
  chmodSync(to, statSync(from).mode & 0o111 ? 0o755 : 0o644);
}

function startOf(path: string): Buffer {
  const bytes = Buffer.alloc(4);
  const descriptor = openSync(path, 'r');
  try {
    return bytes.subarray(0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}

function interpreterOf(entry: string): string | undefined {
  if (entry.endsWith('.py')) return 'python3 -B';
  return /\.[cm]?js$/.test(entry) ? '"${CAPDAG_NODE:-node}"' : undefined;
}

function launcher(interpreter: string | undefined, path: string): string {
  const program = `"\${0%/*}"/'${path.replaceAll("'", "'\\''")}'`;
  return `#!/bin/sh\nexec ${interpreter ? `${interpreter} ` : ''}${program} "$@"\n`;
}
