import { mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';

import * as v from 'valibot';

import { Failure, toFailure } from '../events/failure.js';
import { homeFolder } from '../io/home.js';
import { makeFolder } from '../io/paths.js';
import type { FolderGuard } from '../stream/spool-folder.js';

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

const FORMAT = 1;
const RECORD = 'cartridge.json';
const SEGMENT = /^\w[\w.+-]{0,199}$/;

const recordShape = v.object({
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
  return join(homeFolder(), 'cartridges', slug, 'v2', channel);
}

/** The folder of each cartridge's highest version. */
export function installedIn(shelf: Shelf): string[] {
  return foldersIn(shelfFolder(shelf)).flatMap((folder) =>
    foldersIn(folder)
      .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
      .slice(0, 1),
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

/** Has `fill` put a cartridge's files in a new folder, which then replaces that version. */
export async function install(
  shelf: Shelf,
  record: InstallRecord,
  guard: FolderGuard,
  fill: (folder: string) => Promise<void>,
): Promise<string> {
  const { name, version } = record;
  const odd = [name, version].find((segment) => !SEGMENT.test(segment));
  if (odd !== undefined) {
    const message = `cannot install a cartridge with ${JSON.stringify(odd)} as its name or version`;
    const hint = 'both name a folder: use letters, digits and _, and after the first also . + -';
    throw new Failure({ kind: 'InvalidManifest', message, hint });
  }
  const folder = join(shelfFolder(shelf), name, version);
  try {
    makeFolder(shelfFolder(shelf));
    const staging = mkdtempSync(join(shelfFolder(shelf), '.installing-'));
    const unguard = guard.removeIfKilled(staging);
    try {
      const fresh = join(staging, 'new');
      makeFolder(fresh);
      await fill(fresh);
      const stamp = { channel: shelf.channel, installed_at: new Date().toISOString() };
      // The files may include one of this name, even a link to somewhere else.
      rmSync(join(fresh, RECORD), { force: true });
      writeFileSync(
        join(fresh, RECORD),
        `${JSON.stringify({ format: FORMAT, ...stamp, ...record })}\n`,
      );
      replace(folder, fresh, staging);
    } finally {
      rmSync(staging, { recursive: true, force: true });
      unguard();
    }
  } catch (thrown) {
    throw toFailure(thrown, `cannot install ${name} in ${folder}`);
  }
  return folder;
}

export function removeOtherVersions(folder: string): void {
  for (const other of foldersIn(dirname(folder))) {
    if (basename(other) !== basename(folder)) rmSync(other, { recursive: true, force: true });
  }
}

/** Another install of the same version may get in between the two renames. */
function replace(folder: string, fresh: string, bin: string): void {
  makeFolder(dirname(folder));
  for (let attempt = 0; ; attempt++) {
    if (renamed(fresh, folder, ['ENOTEMPTY', 'EEXIST'])) return;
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
