import { join } from 'node:path';

import * as v from 'valibot';

import type { CapUrn } from '../../caps/cap-urn.js';
import { parseCap } from '../../caps/definition.js';
import type { Manifest } from '../../caps/manifest.js';
import { readShape } from '../../caps/shape.js';
import { Failure, toFailure } from '../../events/failure.js';
import { BUILT_INS } from '../../plan/builtins.js';
import { jsonText, MAX_MANIFEST_BYTES, readJson, registryFailure, ownValue } from '../documents.js';
import { writeAtomically } from '../../io/write-atomically.js';
import { REGISTRY_VERSION } from '../install-paths.js';
import { type Binary, channelShape, entryOf, latestOf, type ListedCartridge } from '../listing.js';
import type { ReleaseChannel } from '../settings.js';
import { ENVELOPE_FORMAT, verifyManifest } from '../trust.js';
import type { Signer } from './keyring.js';
import { BINARIES, bytesAt, FABRIC, MANIFEST } from './layout.js';

const shape = v.object({
  registryVersion: v.literal(REGISTRY_VERSION),
  registryUrl: v.string(),
  channels: v.object({ nightly: channelShape, release: channelShape }),
});

type Version = ListedCartridge['versions'][string];

/** URLs that are relative to the manifest hold wherever the folder is served. */
const ANYWHERE = '..';

/** Edits the manifest of a registry that is a folder. The caller must hold the registry's lock. */
export class ManifestWriter {
  private readonly path: string;
  private readonly before: Buffer | undefined;
  private readonly channels: v.InferOutput<typeof shape>['channels'];
  private readonly base: string;

  constructor(
    private readonly folder: string,
    private readonly signer: Signer,
    base: string | undefined,
  ) {
    this.path = join(folder, MANIFEST);
    this.before = bytesAt(this.path);
    const json = this.before && this.readSigned(this.before);
    this.channels = json?.channels ?? { nightly: { cartridges: {} }, release: { cartridges: {} } };
    this.base = base ?? json?.registryUrl.slice(0, -`/${MANIFEST}`.length) ?? ANYWHERE;
  }

  /** Where the folder is served, if the registry is tied to one place. */
  get url(): string | undefined {
    return this.base === ANYWHERE ? undefined : this.base;
  }

  /** Every binary that is listed, and its path in the folder. */
  *binaries(): Generator<[string, Binary]> {
    for (const [channel, { cartridges }] of Object.entries(this.channels)) {
      for (const [name, { versions }] of Object.entries(cartridges)) {
        for (const [version, { builds }] of Object.entries(versions)) {
          for (const { binary } of builds) {
            if (binary) yield [[BINARIES, channel, name, version, binary.name].join('/'), binary];
          }
        }
      }
    }
  }

  isLatest(channel: ReleaseChannel, { name, version }: Manifest): boolean {
    return ownValue(this.channels[channel].cartridges, name)?.latestVersion === version;
  }

  /** Returns false if the same bytes are published already. */
  add(channel: ReleaseChannel, manifest: Manifest, platform: string, binary: Binary): boolean {
    const { name, version, description } = manifest;
    const { cartridges } = this.channels[channel];
    const own = manifest.definition as Pick<ListedCartridge, 'cap_groups'> & { author?: string };
    const entry = ownValue(cartridges, name);
    const listed = entry && ownValue(entry.versions, version);
    const rival = listed?.builds.find((build) => build.platform === platform);
    if (rival?.binary?.sha256 === binary.sha256) return false;
    if (rival || (listed && JSON.stringify(listed.manifest) !== JSON.stringify(own))) {
      const message = `${name} ${version} is published already, with other ${rival ? 'bytes' : 'caps'}`;
      const hint = 'a published version is never replaced: give the cartridge a higher one';
      throw new Failure({ kind: 'AlreadyPublished', message, hint });
    }
    this.requireFreeNames(channel, manifest);
    const builds = [...(listed?.builds ?? []), { platform, packages: [], binary }];
    const releaseDate = new Date().toISOString().slice(0, 10);
    const versions = {
      ...entry?.versions,
      [version]: { releaseDate, manifest: own, ...listed, builds },
    };
    const latest = { description, cap_groups: own.cap_groups, latestVersion: version };
    cartridges[name] =
      entry && latestOf(versions) !== version
        ? { ...entry, versions }
        : { ...latest, versions, name, author: own.author ?? '', teamId: '' };
    return true;
  }

  /** Returns the latest version afterwards, unless all are yanked. */
  setYanked(
    channel: ReleaseChannel,
    name: string,
    version: string,
    yanked: Version['yanked'],
  ): { version: string; manifest: Version['manifest'] } | undefined {
    const entry = entryOf(
      this.channels[channel].cartridges,
      name,
      version,
      `the ${channel} channel of ${this.folder}`,
    );
    entry.versions[version]!.yanked = yanked;
    const latest = latestOf(entry.versions);
    if (latest === undefined) return undefined;
    const { manifest } = entry.versions[latest]!;
    // Readers that know nothing of yanking go by these three.
    const { description = entry.description, cap_groups = entry.cap_groups } = manifest ?? {};
    Object.assign(entry, { description, cap_groups, latestVersion: latest });
    return { version: latest, manifest };
  }

  /** The manifest as it will be. Throws if readers would refuse it. */
  render(): Buffer {
    const { base, channels } = this;
    for (const [path, binary] of this.binaries()) binary.url = `${base}/${path}`;
    const head = { schemaVersion: '5.0', registryVersion: REGISTRY_VERSION };
    const urls = { registryUrl: `${base}/${MANIFEST}`, fabricRegistryUrl: `${base}/${FABRIC}` };
    const lastUpdated = new Date().toISOString();
    const bytes = Buffer.from(`${JSON.stringify({ ...head, lastUpdated, ...urls, channels })}\n`);
    if (bytes.length <= MAX_MANIFEST_BYTES) return bytes;
    throw registryFailure(
      'LimitExceeded',
      `${this.path} would pass the limit of ${MAX_MANIFEST_BYTES >> 20} MiB`,
    );
  }

  /** A publisher that stalls loses the lock, and must not then overwrite another's work. */
  requireUnchanged(): void {
    if (bytesAt(this.path)?.toString() === this.before?.toString()) return;
    const message = `another publisher has changed ${this.path} meanwhile`;
    throw registryFailure('RegistryChanged', message, 'publish again');
  }

  /** The signatures go first and fit both manifests, so the last rename is the one that publishes. */
  commit(bytes: Buffer): void {
    this.requireUnchanged();
    const { key, certificate } = this.signer;
    const signed = (text: Buffer): object => ({
      key_id: key.publicKey.id,
      signature: key.sign(text),
    });
    const envelope = {
      format: ENVELOPE_FORMAT,
      certificates: [certificate],
      manifest_signature: signed(bytes),
      previous_signature: this.before && signed(this.before),
    };
    writeAtomically(`${this.path}.sig`, jsonText(envelope));
    writeAtomically(this.path, bytes);
  }

  /** Verified first, or signing it again would approve any change made in the folder. */
  private readSigned(bytes: Buffer): v.InferOutput<typeof shape> {
    const { path, signer } = this;
    try {
      verifyManifest(path, bytes, bytesAt(`${path}.sig`), {
        roots: signer.roots,
        dates: 'ignored',
      });
    } catch (thrown) {
      throw toFailure(thrown).with({ hint: 'use the keys that made it, or restore its two files' });
    }
    return readJson(path, bytes, (json) => readShape(shape, json));
  }

  /** One name with two meanings would change what other people's machines do. */
  private requireFreeNames(channel: ReleaseChannel, { name, caps }: Manifest): void {
    const own = new Map(
      caps.flatMap(({ aliases, urn }) => aliases.map((alias) => [alias.toLowerCase(), urn])),
    );
    const clashes = (alias: string, urn: CapUrn): boolean =>
      !BUILT_INS.has(alias) && own.get(alias.toLowerCase())?.equivalentTo(urn) === false;
    for (const [other, entry] of Object.entries(this.channels[channel].cartridges)) {
      if (other === name) continue;
      for (const { aliases, urn } of entry.cap_groups.flatMap((group) =>
        group.caps.map(parseCap),
      )) {
        const clash = aliases.find((alias) => clashes(alias, urn));
        if (clash === undefined) continue;
        const message = `${name} has a cap \`${clash}\`, but that is the name of another in ${other}`;
        throw new Failure({ kind: 'AlreadyPublished', message, hint: 'give it another name' });
      }
    }
  }
}
