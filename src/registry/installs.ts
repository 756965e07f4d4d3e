import { mkdtempSync, readdirSync, readFileSync, renameSync, rmdirSync } from 'node:fs';
import { rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';

import * as v from 'valibot';

import { Failure, toFailure } from '../events/failure.js';
import { homeFolder } from '../io/home.js';
import { makeFolder } from '../io/paths.js';
import type { FolderGuard } from '../stream/spool-folder.js';
import { writeWhole } from './files.js';

/*
 * CAPDAG_HOME/cartridges/SLUG/v2/CHANNEL/NAME/VERSION/ holds a cartridge and its cartridge.json.
 * It is built under a name that starts with a dot, which nobody reads, and renamed into place.
 */

/** Where one registry's cartridges of one channel are kept. */
export interface Shelf {
  readonly slug: string;
  readonly channel: string;
}

export const DEV_SHELF: Shelf = { slug: 'dev', channel: 'release' };

export const REGISTRY_VERSION = 2;

const FORMAT = 1;
export const RECORD = 'cartridge.json';
const PRERELEASE = /-[^/]*$/;
const SEGMENT = /^\w[\w.+-]{0,199}$/;

const recordShape = v.looseObject({
  name: v.string(),
  version: v.string(),
  entry: v.pipe(
    v.string(),
    v.check((path) => !isAbsolute(path) && !path.split('/').includes('..'), 'it leaves the folder'),
  ),
  registry_url: v.nullable(v.string()),
  installed_from: v.optional(v.string()),
  /** Kept so that no process has to start just to tell it. */
  manifest: v.optional(v.unknown()),
});

export type InstallRecord = v.InferOutput<typeof recordShape>;

export function shelfFolder({ slug, channel }: Shelf): string {
  return join(homeFolder(), 'cartridges', slug, `v${REGISTRY_VERSION}`, channel);
}

/** The folder of every version of every cartridge, wherever it came from. */
export function everyInstall(): string[] {
  return foldersIn(join(homeFolder(), 'cartridges'))
    .flatMap((slug) => foldersIn(join(slug, `v${REGISTRY_VERSION}`)))
    .flatMap(foldersIn)
    .flatMap(foldersIn);
}

/** Orders versions, or their folders. 1.0.0 is newer than 1.0.0-rc1. */
export function newestFirst(a: string, b: string): number {
  const descending = (x: string, y: string): number => y.localeCompare(x, 'en', { numeric: true });
  const [releaseA, releaseB] = [a.replace(PRERELEASE, ''), b.replace(PRERELEASE, '')];
  return (
    descending(releaseA, releaseB) ||
    Number(a !== releaseA) - Number(b !== releaseB) ||
    descending(a, b)
  );
}

export function requireSegments(...segments: string[]): void {
  const odd = segments.find((segment) => !SEGMENT.test(segment));
  if (odd === undefined) return;
  const message = `cannot install a cartridge with ${JSON.stringify(odd)} as its name or version`;
  const hint = 'both name a folder: use letters, digits and _, and after the first also . + -';
  throw new Failure({ kind: 'InvalidManifest', message, hint });
}

/** The folder of each cartridge's highest version. */
export function installedIn(shelf: Shelf): string[] {
  return foldersIn(shelfFolder(shelf)).flatMap((folder) =>
    foldersIn(folder).sort(newestFirst).slice(0, 1),
  );
}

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
 * Has `fill` put a cartridge's files in a new folder, and say what else there is to record. That
 * then replaces the version, unless another process has meanwhile put there one that `isAsGood`.
 */
export async function install(
  shelf: Shelf,
  record: InstallRecord,
  guard: FolderGuard,
  fill: (folder: string) => Promise<object | void>,
  isAsGood?: () => Promise<boolean>,
): Promise<string> {
  const { name, version } = record;
  requireSegments(name, version);
  const folder = join(shelfFolder(shelf), name, version);
  try {
    makeFolder(shelfFolder(shelf));
    const staging = mkdtempSync(join(shelfFolder(shelf), '.installing-'));
    const unguard = guard.removeIfKilled(staging);
    try {
      const fresh = join(staging, 'new');
      makeFolder(fresh);
      const more = await fill(fresh);
      const stamp = { channel: shelf.channel, installed_at: new Date().toISOString() };
      // The files may include one of this name, even a link to somewhere else.
      rmSync(join(fresh, RECORD), { force: true });
      writeFileSync(
        join(fresh, RECORD),
        `${JSON.stringify({ format: FORMAT, ...stamp, ...record, ...more })}\n`,
      );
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
  writeWhole(join(folder, RECORD), `${JSON.stringify({ ...readInstall(folder), ...changes })}\n`, {
    draftFolder: dirname(folder),
  });
}

/** The version is gone at once, so that no run finds half of it. */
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
    if (renamed(fresh, folder, ['ENOTEMPTY', 'EEXIST', 'ENOTDIR']) || (await isAsGood?.())) return;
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

/** A home that cannot be read has nothing installed, which must not stop a run. */
function foldersIn(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true }).filter((entry) => !entry.isFile());
    return entries.flatMap(({ name }) => (SEGMENT.test(name) ? [join(folder, name)] : [])).sort();
  } catch {
    return [];
  }
}
