import { resolve } from 'node:path';

import type { Manifest } from '../caps/manifest.js';
import { usage } from '../events/failure.js';
import { statIfExists } from '../io/paths.js';
import type { Reaper } from '../process/reaper.js';
import { commandFor, launchChild } from '../relay/child.js';
import { ManifestProbe } from './manifest-probe.js';
import type { CartridgeProvider } from './provider.js';

/** A cartridge whose manifest is known, and whose program is at the absolute path `entry`. */
export function programProvider(
  manifest: Manifest,
  origin: string,
  entry: string,
  reaper: Reaper,
): CartridgeProvider {
  const since = Date.now();
  return {
    manifest,
    origin,
    isProgram: true,
    launch: (events) => launchChild(commandFor(entry), reaper, events),
    codeOf: async (cap) => (await import('./code/coverage.js')).programCode(cap, { entry, since }),
  };
}

/** Any cartridge program, as `--dev-bin` names it. */
export async function localProvider(
  path: string,
  reaper: Reaper,
  signal?: AbortSignal,
): Promise<CartridgeProvider> {
  if (!statIfExists(path)?.isFile()) {
    throw usage(`the cartridge ${path} is not a file`, 'give the path of its program');
  }
  const entry = resolve(path);
  const manifest = await new ManifestProbe(path, reaper, signal).manifestOf(commandFor(entry));
  return programProvider(manifest, path, entry, reaper);
}
