import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import type { Emit } from '../events/events.js';
import type { Scope } from '../async/scope.js';
import { Cache } from './cache.js';
import { failingAs, MAX_DOCUMENT_BYTES, MAX_MANIFEST_BYTES, registryFailure } from './documents.js';
import { Fabric } from './fabric.js';
import { Installed } from './installed.js';
import { everyInstall, newestFirst, type InstallRoot, rootFolder } from './install-paths.js';
import { ChannelListing } from './listing.js';
import type { RegistrySettings } from './settings.js';
import { Transfers } from './transfers.js';
import { verifyManifest } from './trust.js';

/** One channel of one registry: what it offers, and what is installed from it. */
export class Registry {
  readonly transfers: Transfers;
  readonly fabric: Fabric;
  readonly installRoot: InstallRoot;
  private lastListing: { readonly listing: ChannelListing | undefined } | undefined;
  private listed: Promise<ChannelListing> | undefined;

  constructor(
    readonly settings: RegistrySettings,
    offline: boolean,
    readonly scope: Scope,
    onEvent: Emit,
  ) {
    this.transfers = new Transfers(settings.timeout, offline, scope, onEvent);
    this.fabric = new Fabric(settings, this.transfers);
    this.installRoot = { slug: settings.url.slug, channel: settings.channel };
  }

  /** Fetched once for each run. Only offline is the cached copy used, and it is verified too. */
  listing(): Promise<ChannelListing> {
    this.listed ??= failingAs('FabricRegistryError', this.fetchListing());
    return this.listed;
  }

  /**
   * If the version is known to be yanked, words that say so. What is installed runs with no request,
   * so this goes by the last listing that was fetched, or by the registry's own file.
   */
  knownYank(name: string, version: string): string | undefined {
    this.lastListing ??= { listing: this.listingWithYanks() };
    return this.lastListing.listing?.yankOf(name, version);
  }

  /** Registries on one host share a folder, so each install records which one it came from. */
  installed(name: string, version: string): Installed | undefined {
    return this.ownAt(join(rootFolder(this.installRoot), name, version));
  }

  /** Each cartridge's higher versions come first. */
  allInstalled(): Installed[] {
    return everyInstall()
      .filter((folder) => folder.startsWith(`${rootFolder(this.installRoot)}/`))
      .sort(newestFirst)
      .flatMap((folder) => this.ownAt(folder) ?? []);
  }

  private ownAt(folder: string): Installed | undefined {
    const found = Installed.at(folder);
    const { url, fabric } = this.settings;
    const isOwn =
      found?.record.registry_url === url.name && found.record.fabric_url === fabric.name;
    return isOwn ? found : undefined;
  }

  /** It is not verified, since it can only keep a version from being used, or add a warning. */
  private listingWithYanks(): ChannelListing | undefined {
    const { settings } = this;
    const read = (bytes: Buffer): ChannelListing | undefined =>
      bytes.includes('"yanked"') ? new ChannelListing(settings, bytes, []) : undefined;
    if (!settings.url.isFile) return new Cache(settings.url).get('manifest', read);
    try {
      return read(readFileSync(settings.url.url));
    } catch {
      // What is installed must run without its registry.
      return undefined;
    }
  }

  private async fetchListing(): Promise<ChannelListing> {
    const { url, roots } = this.settings;
    const cache = new Cache(url);
    const cached = (path: string): Buffer | undefined => cache.get(path, (bytes) => bytes);
    const old = this.transfers.canReach(url) ? undefined : cached('manifest');
    if (old !== undefined) return this.verified(old, cached('manifest.sig'));

    // The same query on both keeps a proxy from pairing an old manifest with a new signature.
    const fresh = url.withQuery(`cb=${Date.now()}`);
    const manifest = await this.transfers.read(fresh, MAX_MANIFEST_BYTES);
    if (manifest === undefined) {
      const hint = '`url` in [registry] names the manifest itself, as in https://HOST/v2/manifest';
      throw registryFailure(
        'RegistryUnavailable',
        `there is no registry at ${url.shown}: not found`,
        hint,
      );
    }
    const envelope =
      roots.length > 0
        ? await this.transfers.read(fresh.withSuffix('.sig'), MAX_DOCUMENT_BYTES)
        : undefined;
    const listing = this.verified(manifest, envelope);
    if (envelope !== undefined) cache.put('manifest.sig', envelope);
    cache.put('manifest', manifest);
    return listing;
  }

  private verified(manifest: Buffer, envelope: Buffer | undefined): ChannelListing {
    const { url, roots } = this.settings;
    const trust = { roots, dates: 'checked' } as const;
    const certificates = roots.length ? verifyManifest(url.name, manifest, envelope, trust) : [];
    const listing = new ChannelListing(this.settings, manifest, certificates);
    this.lastListing = { listing };
    return listing;
  }
}
