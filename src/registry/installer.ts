import { chmodSync } from 'node:fs';
import { join } from 'node:path';

import type { Manifest } from '../caps/manifest.js';
import type { Emit } from '../events/events.js';
import { toFailure } from '../events/failure.js';
import type { FolderGuard } from '../stream/spool-folder.js';
import { type Digest, isArchive, requirePlatform } from './builds.js';
import { refusal, valueAt } from './documents.js';
import { download } from './download.js';
import { type Installed, KEPT_ARCHIVE, type RegistryRecord, type Release } from './installed.js';
import { install, RECORD } from './installs.js';
import type { Binary, Offer } from './listing.js';
import type { Pin } from './lock.js';
import { MediaTypes } from './media-types.js';
import type { Registry } from './registry.js';
import { certifiedKeys } from './trust.js';

export interface Helpers {
  readonly guard: FolderGuard;
  readonly onEvent: Emit;
  /** Asks a program that has been verified for its manifest. */
  readonly ask: (entry: string, subject: string) => Promise<Manifest>;
}

export function updateHint(name: string): string {
  return `\`capdag cartridge install --update ${name}\` moves to what the registry has now`;
}

/** Turns what a registry offers into files that may be run. A pin has the last word on which. */
export class Installer {
  constructor(
    private readonly registry: Registry,
    private readonly helpers: Helpers,
  ) {}

  /** What can be known of a version without its binary. The default is the latest. */
  async describe(name: string, version?: string, pin?: Pin): Promise<Release> {
    const { offer } = await this.choose(name, version, pin);
    return { ...offer, media: await MediaTypes.gather(offer.manifest, this.registry.fabric) };
  }

  /** The installed copy if it is intact, and else a new one. */
  async provide({ name, version, builds }: Release, pin: Pin | undefined): Promise<Installed> {
    const subject = `${name} ${version}`;
    const expected = pin
      ? pinnedBuild(name, pin)
      : builds[requirePlatform(builds, `${subject} has`)];
    const present = this.registry.installed(name, version);
    const flaw = present && (await this.inspect(present, expected!));
    if (present && flaw === undefined) return present;
    try {
      return await this.fetch(name, version, pin, flaw);
    } catch (thrown) {
      this.registry.scope.throwIfCancelled();
      const failure = toFailure(thrown);
      const lead = flaw
        ? `the copy of ${subject} in ${present.folder} is not run, as ${flaw}`
        : undefined;
      if (lead === undefined) throw failure;
      const context = [`it cannot be installed again: ${failure.message}`, ...failure.context];
      throw failure.with({ message: lead, context });
    }
  }

  private inspect(installed: Installed, expected: Digest): Promise<string | undefined> {
    return installed.inspect(expected, this.registry.settings.roots, this.registry.scope);
  }

  private async choose(
    name: string,
    version: string | undefined,
    pin: Pin | undefined,
  ): Promise<{ offer: Offer; binary: Binary }> {
    const offer = (await this.registry.listing()).offer(name, version, pin && updateHint(name));
    const subject = `${name} ${offer.version}`;
    const pinned = pin && pinnedBuild(name, pin);
    const binary = valueAt(
      offer.binaries,
      requirePlatform((pin ?? offer).builds, `${subject} has`),
    );
    if (binary && (!pinned || (pinned.sha256 === binary.sha256 && pinned.size === binary.size))) {
      return { offer, binary };
    }
    const message = `the digest of ${subject} in the registry differs from the one in capdag.lock`;
    const told = (digest: Digest | undefined): string =>
      digest ? `SHA-256 ${digest.sha256}, ${digest.size} bytes` : 'no such build';
    const context = [`capdag.lock:  ${told(pinned)}`, `the registry: ${told(binary)}`];
    const hint = `a published version should never change; if you trust this one, ${updateHint(name)}`;
    throw refusal('DigestMismatch', message, hint).with({ context });
  }

  private async fetch(
    name: string,
    version: string,
    pin: Pin | undefined,
    flaw: string | undefined,
  ): Promise<Installed> {
    const { registry, helpers } = this;
    const { url, fabric, roots } = registry.settings;
    const subject = `${name} ${version}`;
    const { offer, binary } = await this.choose(name, version, pin);
    const address = url.resolve(binary.url);
    if (address === undefined || name === RECORD || binary.name.includes('/')) {
      const problem = address ? 'a name that cannot be that of its file' : 'no valid URL';
      throw refusal(
        'InvalidManifest',
        `the registry lists the binary of ${subject} with ${problem}`,
      );
    }
    const certificates = [...(await registry.listing()).certificates];
    const trust = { roots, dates: 'checked' } as const;
    const keys = roots.length > 0 ? certifiedKeys(subject, certificates, trust) : [];
    const archive = isArchive(binary.name);
    const onProgress = (received: number): void =>
      helpers.onEvent({ type: 'download', cartridge: subject, received, size: binary.size, flaw });

    const fill = async (folder: string): Promise<Partial<RegistryRecord>> => {
      const path = join(folder, archive ? KEPT_ARCHIVE : name);
      await download({ subject, binary, address, keys, onProgress }, path, registry.transfers);
      if (archive) await this.unpack(path, folder, name, subject);
      chmodSync(join(folder, name), 0o755);
      const manifest =
        offer.told === 'all' ? offer.manifest : await helpers.ask(join(folder, name), subject);
      const { json: media } = await MediaTypes.gather(manifest, registry.fabric);
      return { manifest: { ...(manifest.definition as object), name, version }, media };
    };
    const record = {
      ...{ name, version, entry: name, installed_from: 'registry' },
      ...{ registry_url: url.name, fabric_url: fabric.name, source_url: address.name },
      ...{ package_sha256: binary.sha256, package_size: binary.size, builds: offer.builds },
      ...{ archive, signature: binary.signature, certificates },
    };
    const intact = async (): Promise<Installed | string> => {
      const found = registry.installed(name, version);
      return found ? ((await this.inspect(found, binary)) ?? found) : 'it is gone';
    };
    const isAsGood = async (): Promise<boolean> => typeof (await intact()) !== 'string';
    await install(registry.shelf, record, helpers.guard, fill, isAsGood);
    const result = await intact();
    if (typeof result !== 'string') return result;
    throw refusal('CartridgeUnavailable', `${subject} is not as it was installed: ${result}`);
  }

  private async unpack(path: string, folder: string, name: string, subject: string): Promise<void> {
    const { archiveRefusal, surveyArchive, unpackArchive } = await import('./archive.js');
    const members = await surveyArchive(path, subject, this.registry.scope);
    if (!members.has(name)) throw archiveRefusal(subject, `it has no file \`${name}\` to run`);
    if (members.has(KEPT_ARCHIVE)) throw archiveRefusal(subject, `\`${KEPT_ARCHIVE}\` is reserved`);
    await unpackArchive(path, folder);
  }
}

function pinnedBuild(name: string, { version, builds }: Pin): Digest {
  return builds[
    requirePlatform(builds, `for ${name} ${version}, capdag.lock pins`, updateHint(name))
  ]!;
}
