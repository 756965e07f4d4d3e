import { mkdtempSync, readdirSync, readFileSync, renameSync, rmdirSync } from 'node:fs';
import { rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';

import * as v from 'valibot';

import { Failure, toFailure } from '../events/failure.js';
import { makeFolder } from '../io/paths.js';
import type { FolderGuard } from '../values/spool-folder.js';
import { writeAtomically } from '../io/write-atomically.js';
import { foldersIn, requireFolderNames, type InstallRoot, rootFolder } from './install-paths.js';

/*
 * An install is a cartridge's files and its record. It is built under a name that starts with a
 * dot, which nobody reads, and renamed into place.
 */

const FORMAT = 1;
export const RECORD = 'cartridge.json';
/** An archive stays beside its files: it is what a lock's digest and a signature vouch for. */
export const KEPT_ARCHIVE = '.package.tar.gz';

const recordShape = v.looseObject({
  name: v.string(),
  version: v.string(),
  entry: v.pipe(
    v.string(),
    v.check((path) => !isAbsolute(path) && !path.split('/').includes('..'), 'it leaves the folder'),
  ),
  registry_url: v.nullable(v.string()),
  installed_from: v.optional(v.string()),
  /** Stored so that no process has to be started to learn it. */
  manifest: v.optional(v.unknown()),
});

type InstallRecord = v.InferOutput<typeof recordShape>;

export function readInstall(folder: string): InstallRecord {
  const path = join(folder, RECORD);
  try {
    const json = JSON.parse(readFileSync(path, 'utf8')) as { format?: unknown } | null;
    if ((json?.format ?? FORMAT) === FORMAT) return v.parse(recordShape, json);
    throw new Error(`its format is ${JSON.stringify(json?.format)}, and not ${FORMAT}`);
  } catch (thrown) {
    const message = `cannot read ${path}: ${(thrown as Error).message}`;
    throw new Failure({ kind: 'CartridgeUnavailable', class: 'environment', message });
  }
}

/**
 * Has `fill` write a cartridge's files to a new folder and return further fields for its record.
 * The folder then replaces the installed version, unless another process has meanwhile installed
 * one that `isAsGood`.
 */
export async function install(
  installRoot: InstallRoot,
  record: InstallRecord,
  guard: FolderGuard,
  fill: (folder: string) => Promise<object | void>,
  isAsGood?: () => Promise<boolean>,
): Promise<string> {
  const { name, version } = record;
  requireFolderNames(name, version);
  const folder = join(rootFolder(installRoot), name, version);
  try {
    makeFolder(rootFolder(installRoot));
    const staging = mkdtempSync(join(rootFolder(installRoot), '.installing-'));
    const unguard = guard.removeIfKilled(staging);
    try {
      const fresh = join(staging, 'new');
      makeFolder(fresh);
      const more = await fill(fresh);
      const stamp = { channel: installRoot.channel, installed_at: new Date().toISOString() };
      const text = recordText({ format: FORMAT, ...stamp, ...record, ...more });
      // The files may include one of this name, even a link to somewhere else.
      rmSync(join(fresh, RECORD), { force: true });
      writeFileSync(join(fresh, RECORD), text);
      await replace(folder, fresh, staging, isAsGood);
    } finally {
      rmSync(staging, { recursive: true, force: true });
      unguard();
    }
  } catch (thrown) {
    throw toFailure(thrown, `cannot install ${name} in ${folder}`);
  }
  return folder;
}

export function amendInstall(folder: string, changes: object): void {
  const text = recordText({ ...readInstall(folder), ...changes });
  // A temporary file inside the folder would count as a file added to the cartridge.
  writeAtomically(join(folder, RECORD), text, { temporaryFolder: dirname(folder) });
}

function recordText(record: object): string {
  return `${JSON.stringify(record)}\n`;
}

/** Renames the folder away first, so that no run finds half of it. */
export function uninstall(folder: string): void {
  try {
    const bin = mkdtempSync(join(folder, '../../.removing-'));
    renamed(folder, join(bin, 'old'), ['ENOENT']);
    rmSync(bin, { recursive: true, force: true });
    if (readdirSync(dirname(folder)).length === 0) rmdirSync(dirname(folder));
  } catch (thrown) {
    throw toFailure(thrown, `cannot remove ${folder}`);
  }
}

export function removeOtherVersions(folder: string): void {
  for (const other of foldersIn(dirname(folder))) {
    if (basename(other) !== basename(folder)) rmSync(other, { recursive: true, force: true });
  }
}

/** Another install of the same version may get in between the two renames. */
async function replace(
  folder: string,
  fresh: string,
  bin: string,
  isAsGood?: () => Promise<boolean>,
): Promise<void> {
  makeFolder(dirname(folder));
  for (let attempt = 0; ; attempt++) {
    if (renamed(fresh, folder, ['ENOTEMPTY', 'EEXIST', 'ENOTDIR'])) return;
    if (await isAsGood?.()) return;
    renamed(folder, join(bin, `old-${attempt}`), ['ENOENT']);
  }
}

function renamed(from: string, to: string, expected: readonly string[]): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch (thrown) {
    if (expected.includes((thrown as NodeJS.ErrnoException).code ?? '')) return false;
    throw thrown;
  }
}
