import { readdirSync } from 'node:fs';
import { join } from 'node:path';

import { Failure } from '../events/failure.js';
import { homeFolder, homeIfAny } from '../io/home.js';

/* A version of a cartridge lies in CAPDAG_HOME/cartridges/SLUG/v2/CHANNEL/NAME/VERSION/. */

/** Identifies the folder for one channel of one registry. */
export interface InstallRoot {
  readonly slug: string;
  readonly channel: string;
}

export const DEV_ROOT: InstallRoot = { slug: 'dev', channel: 'release' };

export const REGISTRY_VERSION = 2;

const PRERELEASE = /-[^/]*$/;
const SEGMENT = /^\w[\w.+-]{0,199}$/;

export function rootFolder({ slug, channel }: InstallRoot): string {
  return join(homeFolder(), 'cartridges', slug, `v${REGISTRY_VERSION}`, channel);
}

/** The folder of every version of every cartridge, wherever it came from. */
export function everyInstall(): string[] {
  if (homeIfAny() === undefined) return [];
  return foldersIn(join(homeFolder(), 'cartridges'))
    .flatMap((slug) => foldersIn(join(slug, `v${REGISTRY_VERSION}`)))
    .flatMap(foldersIn)
    .flatMap(foldersIn);
}

/** The folder of each cartridge's highest version. */
export function installedIn(installRoot: InstallRoot): string[] {
  if (homeIfAny() === undefined) return [];
  return foldersIn(rootFolder(installRoot)).flatMap((folder) =>
    foldersIn(folder).sort(newestFirst).slice(0, 1),
  );
}

/** Orders versions, or their folders. 1.0.0 is newer than 1.0.0-rc1. */
export function newestFirst(a: string, b: string): number {
  const descending = (x: string, y: string): number => y.localeCompare(x, 'en', { numeric: true });
  const release = (version: string): string => version.replace(PRERELEASE, '');
  const rank = (version: string): number => (PRERELEASE.test(version) ? 1 : 0);
  return descending(release(a), release(b)) || rank(a) - rank(b) || descending(a, b);
}

export function requireFolderNames(...segments: string[]): void {
  const odd = segments.find((segment) => !SEGMENT.test(segment));
  if (odd === undefined) return;
  const message = `cannot install a cartridge with ${JSON.stringify(odd)} as its name or version`;
  const hint = 'both name a folder: use letters, digits and _, and after the first also . + -';
  throw new Failure({ kind: 'InvalidManifest', message, hint });
}

/** A home that cannot be read has nothing installed, which must not stop a run. */
export function foldersIn(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true }).filter((entry) => !entry.isFile());
    return entries.flatMap(({ name }) => (SEGMENT.test(name) ? [join(folder, name)] : [])).sort();
  } catch {
    return [];
  }
}
