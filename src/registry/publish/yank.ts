import { join } from 'node:path';

import { parseManifest } from '../../caps/manifest.js';
import { usage } from '../../events/failure.js';
import { exclusively } from '../../io/lock.js';
import { realPath, statIfExists } from '../../io/paths.js';
import type { FolderGuard } from '../../values/spool-folder.js';
import type { ReleaseChannel } from '../settings.js';
import { FabricWriter } from './fabric-writer.js';
import type { Signer } from './keyring.js';
import { FABRIC, MANIFEST } from './layout.js';
import { ManifestWriter } from './manifest-writer.js';
import { signAgain } from './publish.js';

interface Yank {
  readonly channel: ReleaseChannel;
  readonly name: string;
  readonly version: string;
  /** Undefined takes an earlier yank back. */
  readonly yanked: { readonly reason?: string | undefined } | undefined;
}

/** Marks a version as yanked, and signs the registry anew. Returns the latest version that is left. */
export function yank(
  folder: string,
  { channel, name, version, yanked }: Yank,
  signer: Signer,
  guard: FolderGuard,
): Promise<string | undefined> {
  const path = join(folder, MANIFEST);
  if (!statIfExists(path)?.isFile()) {
    throw usage(`${folder} is not a registry`, 'give the folder that `registry publish` wrote');
  }
  return exclusively(realPath(path), guard, async () => {
    const listing = new ManifestWriter(folder, signer, undefined);
    const latest = listing.setYanked(channel, name, version, yanked);
    // The fabric's names lead to the caps of the latest release.
    const fabric = new FabricWriter(join(folder, FABRIC));
    const manifest = latest?.manifest && parseManifest(latest.manifest);
    if (manifest) fabric.addCaps(manifest, channel === 'release');
    await signAgain(folder, listing, fabric, signer, new Map());
    return latest?.version;
  });
}
