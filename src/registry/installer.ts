import { chmodSync } from 'node:fs';
import { join } from 'node:path';

import type { Manifest } from '../caps/manifest.js';
import type { Emit } from '../events/events.js';
import { type Failure, toFailure } from '../events/failure.js';
import type { FolderGuard } from '../values/spool-folder.js';
import { type Digest, isArchive, isSameDigest, ownBuild, requirePlatform } from './builds.js';
import { failingAs, registryFailure, ownValue } from './documents.js';
import { type Download, download } from './download.js';
import type { Installed, RegistryRecord, Release } from './installed.js';
import { install, KEPT_ARCHIVE, RECORD } from './installs.js';
import type { Binary, ListedVersion } from './listing.js';
import type { Pin } from './lock.js';
import { MediaTypes } from './media-types.js';
import type { Registry } from './registry.js';
import { certifiedKeys } from './trust.js';

interface InstallerOptions {
  readonly guard: FolderGuard;
  readonly onEvent: Emit;
  /** Asks a program that has been verified for its manifest. */
  readonly manifestOf: (entry: string, subject: string) => Promise<Manifest>;
}

export function updateHint(name: string): string {
  return `\`capdag cartridge install --update ${name}\` moves to what the registry has now`;
}

/** Downloads, verifies and installs cartridges. A pin's digest overrules the registry's. */
export class Installer {
  constructor(
    private readonly registry: Registry,
    private readonly options: InstallerOptions,
  ) {}

  /** What can be known of a version without its binary. The default is the latest. */
  async describe(name: string, version?: string, pin?: Pin): Promise<Release> {
    const { offer } = await this.choose(name, version, pin);
    return { ...offer, media: await MediaTypes.gather(offer.manifest, this.registry.fabric) };
  }

  /** The installed copy if it is intact, and else a new one. */
  async provide(release: Release, pin: Pin | undefined): Promise<Installed> {
    const installed = await this.intactCopy(release, pin);
    const yank = this.registry.knownYank(release.name, release.version);
    if (yank !== undefined) {
      const message = `${yank}, but capdag.lock pins it; ${updateHint(release.name)}`;
      this.options.onEvent({ type: 'note', message });
    }
    return installed;
  }

  private async intactCopy(
    { name, version, builds }: Release,
    pin: Pin | undefined,
  ): Promise<Installed> {
    const subject = `${name} ${version}`;
    const expected = pin ? pinnedBuild(name, pin) : ownBuild(builds, `${subject} has`);
    const present = this.registry.installed(name, version);
    const flaw = present && (await this.inspect(present, expected));
    if (present && flaw === undefined) return present;
    try {
      return await failingAs('CartridgeDownloadFailed', this.fetch(name, version, pin, flaw));
    } catch (thrown) {
      this.registry.scope.throwIfCancelled();
      const failure = toFailure(thrown);
      if (present === undefined) throw failure;
      const message = `the copy of ${subject} in ${present.folder} is not run, as ${flaw}`;
      const context = [`it cannot be installed again: ${failure.message}`, ...failure.context];
      throw failure.with({ message, context });
    }
  }

  private inspect(installed: Installed, expected: Digest): Promise<string | undefined> {
    return installed.inspect(expected, this.registry.settings.roots, this.registry.scope);
  }

  private async choose(
    name: string,
    version: string | undefined,
    pin: Pin | undefined,
  ): Promise<{ offer: ListedVersion; binary: Binary }> {
    const listing = await this.registry.listing();
    const offer = listing.offer(name, version, pin && updateHint(name));
    const yank = pin ? undefined : listing.yankOf(name, offer.version);
    if (yank !== undefined) {
      const latest = listing.latest.find((each) => each.name === name);
      const hint = latest ? `its latest version is ${latest.version}` : 'it has no other version';
      throw registryFailure('CartridgeYanked', `${yank}, and no capdag.lock here pins it`, hint);
    }
    const subject = `${name} ${offer.version}`;
    const pinned = pin && pinnedBuild(name, pin);
    const platform = requirePlatform((pin ?? offer).builds, `${subject} has`);
    const binary = ownValue(offer.binaries, platform);
    if (binary && (!pinned || isSameDigest(pinned, binary))) return { offer, binary };
    const message = `the digest of ${subject} in the registry differs from the one in capdag.lock`;
    const describe = (digest: Digest | undefined): string =>
      digest ? `SHA-256 ${digest.sha256}, ${digest.size} bytes` : 'no such build';
    const context = [`capdag.lock:  ${describe(pinned)}`, `the registry: ${describe(binary)}`];
    const hint = `a published version should never change; if you trust this one, ${updateHint(name)}`;
    throw registryFailure('DigestMismatch', message, hint).with({ context });
  }

  private async fetch(
    name: string,
    version: string,
    pin: Pin | undefined,
    flaw: string | undefined,
  ): Promise<Installed> {
    const { registry, options } = this;
    const { url, fabric, roots } = registry.settings;
    const subject = `${name} ${version}`;
    const { offer, binary } = await this.choose(name, version, pin);
    const address = url.resolve(binary.url);
    if (address === undefined) throw badListing(subject, 'no valid URL');
    if (name === RECORD || binary.name.includes('/')) {
      throw badListing(subject, 'a name that cannot be that of its file');
    }
    const { certificates } = await registry.listing();
    const trust = { roots, dates: 'checked' } as const;
    const keys = roots.length > 0 ? certifiedKeys(subject, certificates, trust) : [];
    const onProgress = (received: number): void =>
      options.onEvent({ type: 'download', cartridge: subject, received, size: binary.size, flaw });
    const record = {
      name,
      version,
      entry: name,
      installed_from: 'registry',
      registry_url: url.name,
      fabric_url: fabric.name,
      source_url: address.name,
      package_sha256: binary.sha256,
      package_size: binary.size,
      builds: offer.builds,
      archive: isArchive(binary.name),
      signature: binary.signature,
      certificates,
    };
    await install(
      registry.installRoot,
      record,
      options.guard,
      (folder) => this.fill(folder, offer, { subject, binary, address, keys, onProgress }),
      async () => 'installed' in (await this.findIntact(offer, binary)),
    );
    const found = await this.findIntact(offer, binary);
    if ('flaw' in found) {
      throw registryFailure(
        'CartridgeUnavailable',
        `${subject} is not as it was installed: ${found.flaw}`,
      );
    }
    if (roots.length === 0) {
      const message = `${subject} is installed unsigned: with no \`keys\` in [registry], no signature is checked`;
      options.onEvent({ type: 'note', message });
    }
    return found.installed;
  }

  /** Puts a cartridge's files in a folder, and returns the rest of its record. */
  private async fill(
    folder: string,
    offer: ListedVersion,
    job: Download,
  ): Promise<Partial<RegistryRecord>> {
    const { name, version } = offer;
    const { transfers, fabric } = this.registry;
    const entry = join(folder, name);
    if (isArchive(job.binary.name)) {
      await download(job, join(folder, KEPT_ARCHIVE), transfers);
      await this.unpack(folder, name, job.subject);
    } else {
      await download(job, entry, transfers);
    }
    chmodSync(entry, 0o755);
    const manifest =
      offer.known === 'all' ? offer.manifest : await this.options.manifestOf(entry, job.subject);
    const { json: media } = await MediaTypes.gather(manifest, fabric);
    return { manifest: { ...(manifest.definition as object), name, version }, media };
  }

  private async unpack(folder: string, name: string, subject: string): Promise<void> {
    const { archiveRefusal, scanArchive, unpackArchive } = await import('./archive.js');
    const path = join(folder, KEPT_ARCHIVE);
    const members = await scanArchive(path, subject, this.registry.scope);
    if (!members.has(name)) throw archiveRefusal(subject, `it has no file \`${name}\` to run`);
    await unpackArchive(path, folder);
  }

  private async findIntact(
    { name, version }: ListedVersion,
    expected: Digest,
  ): Promise<{ installed: Installed } | { flaw: string }> {
    const installed = this.registry.installed(name, version);
    if (installed === undefined) return { flaw: 'it is gone' };
    const flaw = await this.inspect(installed, expected);
    return flaw === undefined ? { installed } : { flaw };
  }
}

function pinnedBuild(name: string, { version, builds }: Pin): Digest {
  return ownBuild(builds, `for ${name} ${version}, capdag.lock pins`, updateHint(name));
}

function badListing(subject: string, problem: string): Failure {
  return registryFailure(
    'InvalidManifest',
    `the registry lists the binary of ${subject} with ${problem}`,
  );
}
