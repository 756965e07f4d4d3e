import { cpSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';

import type { Manifest } from '../caps/manifest.js';
import { Failure, toFailure, usage } from '../events/failure.js';
import { below, statIfExists, realPath } from '../io/paths.js';
import type { Reaper } from '../process/reaper.js';
import { install, removeOtherVersions } from '../registry/installs.js';
import { DEV_ROOT, rootFolder } from '../registry/install-paths.js';
import { commandFor } from '../relay/child.js';
import { ManifestProbe } from './manifest-probe.js';

const ENDINGS = ['.mjs', '.js', '.cjs', '.py', ''];

/** Installs a copy of a cartridge's folder, in place of any other version of it. */
export async function installDev(
  source: string,
  reaper: Reaper,
): Promise<{ manifest: Manifest; folder: string }> {
  if (!statIfExists(source)?.isDirectory()) {
    throw usage(`${source} is not a folder`, '`capdag dev new NAME` makes a cartridge to install');
  }
  const from = realPath(source);
  const entry = entryIn(source);
  const manifestIn = (folder: string, name: string): Promise<Manifest> =>
    new ManifestProbe(name, reaper).manifestOf(commandFor(join(folder, entry)));
  const manifest = await manifestIn(from, join(source, entry));
  const { name, version, definition } = manifest;
  const record = {
    name,
    version,
    entry,
    installed_from: 'dev',
    registry_url: null,
    manifest: definition,
  };
  const folder = await install(DEV_ROOT, record, reaper, async (copy) => {
    copyFolder(from, copy);
    await manifestIn(copy, `the installed copy of ${source}`).catch((failure: Failure) => {
      const hint = 'a cartridge must have all that it imports inside its own folder';
      throw failure.with({ hint });
    });
  });
  removeOtherVersions(folder);
  return { manifest, folder };
}

/** What its cartridge.json names, or else the program called `cartridge` or like the folder. */
export function entryIn(folder: string): string {
  const stated = statedEntry(join(folder, 'cartridge.json'));
  const stems = ['cartridge', basename(resolve(folder))];
  const names = stated ? [stated] : stems.flatMap((stem) => ENDINGS.map((end) => stem + end));
  const entry = names.find((name) => statIfExists(join(folder, name))?.isFile());
  const inside = entry && below(resolve(folder), resolve(folder, entry));
  if (inside) return inside;
  throw new Failure({
    kind: 'CartridgeNotFound',
    message: `${folder} holds no ${stated ? `file ${stated}` : 'cartridge program'}`,
    hint: 'call it cartridge.mjs or cartridge.py, or name it in a cartridge.json: {"entry": "FILE"}',
  });
}

function statedEntry(path: string): string | undefined {
  if (statIfExists(path) === undefined) return undefined;
  try {
    const text = new TextDecoder().decode(readFileSync(path));
    const { entry } = JSON.parse(text) as { entry?: unknown };
    return typeof entry === 'string' ? entry : undefined;
  } catch (thrown) {
    throw toFailure(thrown, `cannot read ${path}`).with({ kind: 'InvalidConfig', class: 'input' });
  }
}

/** Links stay links, as those in a node_modules must. */
function copyFolder(from: string, to: string): void {
  if (below(from, realPath(to)) !== undefined) {
    const hint = 'give the cartridge a folder of its own';
    throw usage(`${from} holds ${rootFolder(DEV_ROOT)}, where it would be installed`, hint);
  }
  const filter = (path: string): boolean => basename(path) !== '.git';
  cpSync(from, to, { recursive: true, verbatimSymlinks: true, filter });
}
