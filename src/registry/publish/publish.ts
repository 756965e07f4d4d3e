import { createReadStream } from 'node:fs';
import { chmod, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

import type { Manifest } from '../../caps/manifest.js';
import type { MediaDefinition } from '../../caps/media.js';
import { toFailure } from '../../events/failure.js';
import { statIfExists, makeFolder, realPath } from '../../io/paths.js';
import type { FolderGuard } from '../../values/spool-folder.js';
import { registryFailure } from '../documents.js';
import { exclusively } from '../../io/lock.js';
import { writeAtomically } from '../../io/write-atomically.js';
import { Hashes } from '../hashes.js';
import { requireFolderNames } from '../install-paths.js';
import type { Binary } from '../listing.js';
import { signerOf } from '../minisign.js';
import type { ReleaseChannel } from '../settings.js';
import { FabricWriter } from './fabric-writer.js';
import type { Signer } from './keyring.js';
import { FABRIC, MANIFEST } from './layout.js';
import { ManifestWriter } from './manifest-writer.js';

/** A cartridge as one file. */
export interface Package {
  readonly manifest: Manifest;
  readonly platform: string;
  readonly file: string;
  readonly isArchive: boolean;
}

interface Publication {
  readonly packages: readonly Package[];
  readonly media: readonly MediaDefinition[];
  readonly channel: ReleaseChannel;
  /** The URL of the folder. The default is the last one given, or else none. */
  readonly base: string | undefined;
}

interface Published {
  /** The packages that were not there before. */
  readonly added: readonly Package[];
  readonly url: string | undefined;
}

/** Adds to a registry, all or nothing, and signs it anew. */
export function publish(
  folder: string,
  publication: Publication,
  signer: Signer,
  guard: FolderGuard,
): Promise<Published> {
  makeFolder(dirname(join(folder, MANIFEST)));
  return exclusively(realPath(join(folder, MANIFEST)), guard, () =>
    write(folder, publication, signer),
  );
}

async function write(folder: string, publication: Publication, signer: Signer): Promise<Published> {
  const { packages, media, channel, base } = publication;
  const listing = new ManifestWriter(folder, signer, base);
  const fabric = new FabricWriter(join(folder, FABRIC));
  for (const definition of media) fabric.addMedia(definition);
  const added = new Map<Binary, Package>();
  for (const each of packages) {
    const { manifest, platform } = each;
    requireFolderNames(manifest.name, manifest.version, platform);
    const name = `${manifest.name}-${manifest.version}-${platform}${each.isArchive ? '.tar.gz' : '.bin'}`;
    const { sha256, size } = await Hashes.ofFile(each.file);
    const binary = { sha256, size, name, url: '' };
    if (!listing.add(channel, manifest, platform, binary)) continue;
    added.set(binary, each);
    fabric.addCaps(manifest, channel === 'release' && listing.isLatest(channel, manifest));
  }
  await signAgain(folder, listing, fabric, signer, added);
  return { added: [...added.values()], url: listing.url };
}

/** Stores the binaries that were added, and then commits the fabric and the manifest. */
export async function signAgain(
  folder: string,
  listing: ManifestWriter,
  fabric: FabricWriter,
  signer: Signer,
  added: ReadonlyMap<Binary, Package>,
): Promise<void> {
  // After a change of the release key, the old binaries need signing too.
  const unsigned = [...listing.binaries()].filter(
    ([, { signature }]) => signerOf(signature) !== signer.key.publicKey.id,
  );
  for (const [path, binary] of unsigned) {
    await sign(added.get(binary)?.file ?? join(folder, path), binary, signer);
  }
  const bytes = listing.render();

  for (const [path, binary] of unsigned) {
    const source = added.get(binary);
    listing.requireUnchanged();
    if (source) await store(source.file, join(folder, path));
    writeAtomically(join(folder, `${path}.minisig`), binary.signature!);
  }
  listing.requireUnchanged();
  fabric.commit();
  listing.commit(bytes);
}

async function sign(file: string, binary: Binary, { key }: Signer): Promise<void> {
  const hashes = statIfExists(file) && (await Hashes.ofFile(file, true));
  if (hashes?.sha256 !== binary.sha256) {
    const message = `cannot sign ${file} again: it is not the file that was published`;
    throw registryFailure('DigestMismatch', message, 'restore it');
  }
  binary.signature = key.signFile(hashes.blake2b, `file:${binary.name}\thashed`);
}

/**
 * Nothing refers to the copy until the manifest does, so it is written in place. It must not block,
 * since a timer keeps the lock alive.
 */
async function store(file: string, path: string): Promise<void> {
  try {
    makeFolder(dirname(path));
    await writeFile(path, createReadStream(file), { flush: true });
    await chmod(path, 0o644);
  } catch (thrown) {
    throw toFailure(thrown, `cannot write ${path}`);
  }
}
