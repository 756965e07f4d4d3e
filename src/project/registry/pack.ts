import { chmodSync, closeSync, copyFileSync, mkdtempSync, openSync, readdirSync } from 'node:fs';
import { readSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';

import { create } from 'tar/create';

import type { Manifest } from '../../caps/manifest.js';
import { type Failure, usage } from '../../events/failure.js';
import { lookAt, makeFolder } from '../../io/paths.js';
import type { Reaper } from '../../process/reaper.js';
import { surveyArchive } from '../../registry/archive.js';
import { ANY_PLATFORM, THIS_PLATFORM } from '../../registry/builds.js';
import { RECORD, requireSegments } from '../../registry/installs.js';
import { keyText, SecretKey } from '../../registry/minisign.js';
import type { Package } from '../../registry/publish/publish.js';
import { Scope } from '../../stream/scope.js';
import { entryIn } from '../dev-install.js';
import { Inquiry } from '../inquiry.js';
import { installedCommand } from './supplier.js';

const LEFT_OUT = /^\.|^__pycache__$/;
/** How ELF and Mach-O files start. */
const NATIVE = /^(7f454c46|cffaedfe|cafebabe)/;

/** Makes one file, below `scratch`, of a cartridge's folder or program. The same files give the same bytes. */
export async function pack(source: string, scratch: string, reaper: Reaper): Promise<Package> {
  const stats = lookAt(source);
  if (stats === undefined)
    throw usage(`there is no cartridge ${source}`, 'give its folder, or its program');
  const [root, entry, files] = stats.isDirectory()
    ? [resolve(source), entryIn(source), filesBelow(source)]
    : [dirname(resolve(source)), basename(source), [basename(source)]];
  const ask = (path: string, name: string): Promise<Manifest> =>
    new Inquiry(name, reaper).manifestOf(installedCommand(path));
  const { name } = await ask(join(root, entry), source);
  requireSegments(name);

  const work = mkdtempSync(join(scratch, 'pack-'));
  const tree = join(work, 'tree');
  const interpreter = interpreterOf(entry);
  const isArchive = stats.isDirectory() || interpreter !== undefined;
  // A host runs the file that is named like the cartridge. Where there is none, a launcher is that.
  const home = isArchive && entry !== name ? `${name}.d` : '';
  const members = files.map((file) => (isArchive ? join(home, file) : name));
  const natives = files.filter((file, at) => copy(join(root, file), join(tree, members[at]!)));
  if (home !== '') {
    writeFileSync(join(tree, name), launcher(interpreter, join(home, entry)));
    members.push(name);
  }
  chmodSync(join(tree, name), 0o755);
  const manifest = await ask(join(tree, name), `the packed copy of ${source}`).catch(
    (failure: Failure) => {
      const hint =
        'all that it imports must be in its folder, under no name that starts with a dot';
      throw failure.with({
        hint,
        context: failure.context.filter((line) => !/^\s+at /.test(line)),
      });
    },
  );

  const platform = natives.length > 0 ? THIS_PLATFORM : ANY_PLATFORM;
  const file = isArchive ? join(work, 'package.tar.gz') : join(tree, name);
  if (isArchive) {
    const options = { cwd: tree, file, gzip: true, portable: true, mtime: new Date(0) };
    await create(
      { ...options, strict: true },
      members.sort().map((member) => `./${member}`),
    );
    await surveyArchive(file, source, new Scope());
  }
  return { manifest, platform, file, isArchive };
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

/** True if it is machine code. */
function copy(from: string, to: string): boolean {
  const { mode } = statSync(from);
  makeFolder(dirname(to));
  copyFileSync(from, to);
  chmodSync(to, mode & 0o111 ? 0o755 : 0o644);
  const start = startOf(to);
  if (SecretKey.parse(keyText(start.toString()))) {
    throw usage(
      `cannot publish ${from}: it is a secret key`,
      'keep the keys outside the cartridge',
    );
  }
  return NATIVE.test(start.toString('hex', 0, 4));
}

function startOf(path: string): Buffer {
  const [descriptor, bytes] = [openSync(path, 'r'), Buffer.alloc(1024)];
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
