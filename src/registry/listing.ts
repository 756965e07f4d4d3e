import * as v from 'valibot';

import { DefinitionError } from '../caps/errors.js';
import { type Manifest, parseManifest } from '../caps/manifest.js';
import { optionalText, readShape, within } from '../caps/shape.js';
import { didYouMean } from '../events/suggest.js';
import { IDENTITY } from '../plan/builtins.js';
import { type Builds, digestShape } from './builds.js';
import { inDocument, readJson, registryFailure, ownValue } from './documents.js';
import { newestFirst, REGISTRY_VERSION, requireFolderNames } from './install-paths.js';
import type { RegistrySettings } from './settings.js';
import type { Certificate } from './trust.js';

const binaryShape = v.object({
  ...digestShape.entries,
  name: v.string(),
  url: v.string(),
  signature: optionalText,
});
export type Binary = v.InferOutput<typeof binaryShape>;

const entryShape = v.looseObject({
  description: optionalText,
  cap_groups: v.array(v.looseObject({ caps: v.array(v.unknown()) })),
  latestVersion: v.string(),
  versions: v.record(
    v.string(),
    v.looseObject({
      builds: v.array(v.looseObject({ platform: v.string(), binary: v.nullish(binaryShape) })),
      /** Our own addition: what the program of this very version says of itself. */
      manifest: v.optional(v.looseObject({})),
      /** Our own addition: only a project whose lock pins this version may still install it. */
      yanked: v.optional(v.looseObject({ reason: optionalText })),
    }),
  ),
});
export type ListedCartridge = v.InferOutput<typeof entryShape>;

const headShape = v.object({
  registryVersion: v.literal(REGISTRY_VERSION),
  registryUrl: v.string(),
  fabricRegistryUrl: v.string(),
  channels: v.record(v.string(), v.unknown()),
});
export const channelShape = v.object({ cartridges: v.record(v.string(), entryShape) });

/**
 * How much of a version's manifest the registry lists: all of it, only its caps, or only the caps
 * of the latest version.
 */
export type KnownManifest = 'all' | 'caps' | 'latest caps';

/** One version of a cartridge, as the registry lists it. */
export interface ListedVersion {
  readonly name: string;
  readonly version: string;
  readonly manifest: Manifest;
  readonly known: KnownManifest;
  readonly builds: Builds;
  readonly binaries: Readonly<Record<string, Binary>>;
}

/** One channel of a registry's manifest. */
export class ChannelListing {
  /** The latest version of each cartridge that has one which is not yanked. */
  readonly latest: readonly ListedVersion[];
  /** The latest version of each cartridge whose versions are all yanked. */
  readonly yanked: readonly ListedVersion[];
  private readonly subject: string;
  private readonly entries: Readonly<Record<string, ListedCartridge>>;

  constructor(
    private readonly settings: RegistrySettings,
    bytes: Buffer,
    /** Empty if no keys are configured, and so nothing was verified. */
    readonly certificates: readonly Certificate[],
  ) {
    this.subject = `the registry ${settings.url.name}`;
    this.entries = readJson(this.subject, bytes, (json) => this.entriesIn(json));
    const all = Object.entries(this.entries).map(([name, entry]) =>
      inDocument(this.subject, () => this.read(name, entry, defaultVersion(entry))),
    );
    this.latest = all.filter(({ name, version }) => !this.yankOf(name, version));
    this.yanked = all.filter(({ name, version }) => this.yankOf(name, version));
  }

  /** The default is the latest version. */
  offer(name: string, wanted?: string, hint?: string): ListedVersion {
    const { url, channel } = this.settings;
    const entry = entryOf(
      this.entries,
      name,
      wanted,
      `the ${channel} channel of ${url.name}`,
      hint,
    );
    const version = wanted ?? defaultVersion(entry);
    requireFolderNames(name, version);
    return inDocument(this.subject, () => this.read(name, entry, version));
  }

  /** If the version is yanked, words that say so. */
  yankOf(name: string, version: string): string | undefined {
    const { versions = {} } = ownValue(this.entries, name) ?? {};
    const { yanked } = ownValue(versions, version) ?? {};
    return (
      yanked &&
      `${name} ${version} was yanked from the registry${yanked.reason ? ` (${yanked.reason})` : ''}`
    );
  }

  private entriesIn(json: unknown): Record<string, ListedCartridge> {
    const { channel } = this.settings;
    const head = readShape(headShape, json);
    this.requireOwn(head.registryUrl, head.fabricRegistryUrl);
    const listed = head.channels[channel] ?? { cartridges: {} };
    return within(`channel ${channel}`, () => readShape(channelShape, listed)).cartridges;
  }

  private read(name: string, entry: ListedCartridge, version: string): ListedVersion {
    const listed = ownValue(entry.versions, version);
    if (!listed) throw new DefinitionError(`\`${name}\` lacks its latest version, ${version}`);
    const manifest = parseManifest({
      description: entry.description ?? '',
      channel: this.settings.channel,
      registry_url: null,
      cap_groups: [{ name: 'standard', caps: [IDENTITY.definition] }, ...entry.cap_groups],
      ...listed.manifest,
      name,
      version,
    });
    const built = listed.builds.flatMap(({ platform, binary }) =>
      binary ? [[platform, binary] as const] : [],
    );
    const binaries = Object.fromEntries(built);
    const builds = Object.fromEntries(
      built.map(([platform, { sha256, size }]) => [platform, { sha256, size }]),
    );
    const listedCaps = version === entry.latestVersion ? 'caps' : 'latest caps';
    const known = listed.manifest ? 'all' : listedCaps;
    return { name, version, manifest, known, builds, binaries };
  }

  private requireOwn(registryUrl: string, fabricUrl: string): void {
    const { url, fabric } = this.settings;
    const nameOf = (reference: string): string => url.resolve(reference)?.name ?? 'no valid URL';
    if (nameOf(registryUrl) !== url.name) {
      const message = `the manifest at ${url.name} is that of another registry: its registryUrl is ${nameOf(registryUrl)}`;
      throw registryFailure(
        'RegistryMismatch',
        message,
        'set `url` in [registry] to that, if it is yours',
      );
    }
    if (nameOf(fabricUrl) !== fabric.name) {
      const message = `the registry ${url.name} belongs to another fabric: ${nameOf(fabricUrl)}, and not ${fabric.name}`;
      const hint = 'check `fabric` in [registry], --fabric and CDG_FABRIC_REGISTRY_URL';
      throw registryFailure('RegistryMismatch', message, hint);
    }
  }
}

/** The highest version that is not yanked. */
export function latestOf(versions: ListedCartridge['versions']): string | undefined {
  return Object.keys(versions)
    .filter((each) => !versions[each]!.yanked)
    .sort(newestFirst)[0];
}

/** A publisher that knows nothing of yanking may leave a yanked version as the latest. */
function defaultVersion({ versions, latestVersion }: ListedCartridge): string {
  return (ownValue(versions, latestVersion)?.yanked && latestOf(versions)) ?? latestVersion;
}

/** Throws unless the cartridge is listed, and has that version if one is given. */
export function entryOf(
  entries: Readonly<Record<string, ListedCartridge>>,
  name: string,
  version: string | undefined,
  channel: string,
  hint?: string,
): ListedCartridge {
  const entry = ownValue(entries, name);
  if (entry === undefined) {
    const listing = '`capdag cartridge list --available` shows what it has';
    hint ??= didYouMean(name, Object.keys(entries), listing);
    throw registryFailure('CartridgeNotFound', `${channel} has no cartridge \`${name}\``, hint);
  }
  if (version === undefined || ownValue(entry.versions, version)) return entry;
  hint ??= `its versions are ${Object.keys(entry.versions).join(', ')}`;
  throw registryFailure(
    'CartridgeNotFound',
    `${channel} has no version ${version} of ${name}`,
    hint,
  );
}
