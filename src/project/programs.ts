import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

import { type Manifest, parseManifest } from '../caps/manifest.js';
import { usage } from '../events/failure.js';
import { lookAt } from '../io/paths.js';
import type { Reaper } from '../process/reaper.js';
import { commandFor, launchChild } from '../relay/child.js';
import { Inquiry } from './inquiry.js';
import { builtFile, ownCommand, type OwnPrograms } from './own-programs.js';
import type { Supplier } from './supplier.js';

/** A cartridge whose manifest is known, and whose program is at the absolute path `entry`. */
export function programSupplier(
  manifest: Manifest,
  origin: string,
  entry: string,
  reaper: Reaper,
): Supplier {
  const since = Date.now();
  return {
    manifest,
    origin,
    launch: (events) => launchChild(commandFor(entry), reaper, events),
    async codeOf() {
      const { runningCode, withImports } = await import('./imports.js');
      return runningCode(withImports([entry]), since);
    },
  };
}

export function bundledManifests(): Manifest[] {
  const manifests = JSON.parse(readFileSync(builtFile('bundled.json'), 'utf8')) as unknown[];
  return manifests.map(parseManifest);
}

export function bundledSuppliers(own: OwnPrograms, reaper: Reaper): Supplier[] {
  return bundledManifests().map((manifest) => {
    const name = `cartridge-${manifest.name}.cjs`;
    const [entry, command] = [builtFile(name), ownCommand(own, name)];
    return {
      ...programSupplier(manifest, 'bundled', entry, reaper),
      warmUp: () => own.spare?.become(command.args),
      launch: (events) => launchChild({ ...command, env: envFor(manifest) }, reaper, events),
      // The launcher names its bundle by the hash of its contents.
      codeOf: () => Promise.resolve({ files: [entry], text: '' }),
    };
  });
}

/** Extra certificates double the time that Node takes to start, and only `fetch` uses them. */
function envFor({ caps }: Manifest): NodeJS.ProcessEnv {
  const fetches = caps.some(({ aliases }) => aliases.includes('fetch'));
  return fetches ? process.env : { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
}

/** Any cartridge program, as `--dev-bin` names it. */
export async function localSupplier(
  path: string,
  reaper: Reaper,
  signal?: AbortSignal,
): Promise<Supplier> {
  if (!lookAt(path)?.isFile()) {
    throw usage(`the cartridge ${path} is not a file`, 'give the path of its program');
  }
  const manifest = await new Inquiry(path, reaper, signal).manifestOf(commandFor(resolve(path)));
  return programSupplier(manifest, path, resolve(path), reaper);
}
