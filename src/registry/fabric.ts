import * as v from 'valibot';

import type { Cap } from '../caps/cap.js';
import { bestMatch, CapUrn } from '../caps/cap-urn.js';
import { parseCap } from '../caps/definition.js';
import { DefinitionError } from '../caps/errors.js';
import { type MediaDefinition, parseMediaDefinition } from '../caps/media.js';
import { MediaUrn } from '../caps/media-urn.js';
import { readShape, within } from '../caps/shape.js';
import { Cache } from './cache.js';
import {
  failingAs,
  MAX_DOCUMENT_BYTES,
  MAX_MANIFEST_BYTES,
  readJson,
  registryFailure,
} from './documents.js';
import { canonical, definitionFolder, FabricIndex, indexPath } from './fabric-index.js';
import { type DefinitionKind, KINDS } from './fabric-index.js';
import type { FabricSettings } from './settings.js';
import type { Transfers } from './transfers.js';

/** `renew` fetches anew and keeps what came; `bypass` neither reads nor writes the cache. */
export type Caching = 'use' | 'renew' | 'bypass';

const AT_ONCE = 16;
const aliasShape = v.object({ name: v.string(), target: v.string() });

export function parseUrn(text: string): CapUrn | MediaUrn {
  return /^media:/i.test(text) ? MediaUrn.parse(text) : CapUrn.parse(text);
}

const READERS = {
  caps: parseCap,
  media: parseMediaDefinition,
  aliases: (json: unknown) =>
    within('`target`', () => parseUrn(readShape(aliasShape, json).target)),
};

/** The definitions of caps, media types and aliases, each fetched when it is first needed. */
export class Fabric {
  private readonly cache: Cache;
  private current: Promise<FabricIndex> | undefined;
  /** The index came from the cache, and the fabric may have a later one. */
  private mayBeBehind = false;

  constructor(
    private readonly settings: FabricSettings,
    private readonly transfers: Transfers,
    private readonly caching: Caching = 'use',
  ) {
    this.cache = new Cache(settings.fabric);
  }

  index(): Promise<FabricIndex> {
    if (this.current !== undefined) return this.current;
    const { fabric, fabricVersion } = this.settings;
    const cached = this.cached(indexPath(fabricVersion), this.readIndex);
    const followsLatest = fabricVersion === undefined && this.transfers.canReach(fabric);
    this.mayBeBehind = cached !== undefined && followsLatest;
    this.current = cached ? Promise.resolve(cached) : this.fetchIndex();
    return this.current;
  }

  alias(name: string): Promise<CapUrn | MediaUrn | undefined> {
    return this.definition('aliases', name.toLowerCase(), READERS.aliases);
  }

  /** The cap with this URN, or else the best that can serve it. */
  async cap(urn: CapUrn): Promise<Cap | undefined> {
    const exact = await this.definition('caps', urn.toString(), READERS.caps);
    if (exact) return exact;
    const keys = (await this.index()).keys('caps').flatMap((key) => canonical('caps', key) ?? []);
    const all = keys.map((key) => ({ key, urn: CapUrn.parse(key) }));
    const best = bestMatch(all, urn);
    return best && this.definition('caps', best.key, READERS.caps);
  }

  /** The definitions of those of these types that have one. */
  async media(urns: readonly MediaUrn[]): Promise<MediaDefinition[]> {
    const keys = [...new Set(urns.map(String))];
    const found = await mapInGroups(keys, (key) => this.definition('media', key, READERS.media));
    return found.filter((definition) => definition !== undefined);
  }

  /** Fetches each definition that has some version in the cache, and returns their number. */
  async refreshCached(): Promise<number> {
    const index = await this.index();
    const held = KINDS.flatMap((kind) =>
      index
        .keys(kind)
        .filter((written) => this.cache.has(definitionFolder(kind, written)))
        .map((written) => ({ kind, key: canonical(kind, written) ?? written })),
    );
    await mapInGroups(held, ({ kind, key }) => this.definition<unknown>(kind, key, READERS[kind]));
    return held.length;
  }

  private async definition<T>(
    kind: DefinitionKind,
    key: string,
    read: (json: unknown) => T,
  ): Promise<T | undefined> {
    let entry = (await this.index()).find(kind, key);
    if (entry === undefined && this.mayBeBehind) {
      this.mayBeBehind = false;
      this.current = this.fetchIndex();
    }
    entry ??= (await this.index()).find(kind, key);
    if (entry === undefined) return undefined;
    const { path, version } = entry;
    const checked = (json: unknown): T => {
      const definition = read(json);
      const own = json as { urn: string; name: string; version?: unknown };
      const isSame = canonical(kind, kind === 'aliases' ? own.name : own.urn) === key;
      if (isSame && own.version === version) return definition;
      throw new DefinitionError(`it is not version ${version} of \`${key}\`, which was asked for`);
    };
    return (
      this.cached(path, checked) ??
      failingAs('FabricRegistryError', this.fetch(path, MAX_DOCUMENT_BYTES, checked))
    );
  }

  private readonly readIndex = (json: unknown): FabricIndex => {
    const index = new FabricIndex(json);
    const { fabricVersion = index.json.version } = this.settings;
    if (index.json.version === fabricVersion) return index;
    throw new DefinitionError(`its version is ${index.json.version}, and not ${fabricVersion}`);
  };

  private fetchIndex(): Promise<FabricIndex> {
    const path = indexPath(this.settings.fabricVersion);
    return failingAs('FabricRegistryError', this.fetch(path, MAX_MANIFEST_BYTES, this.readIndex));
  }

  private cached<T>(path: string, read: (json: unknown) => T): T | undefined {
    if (this.caching !== 'use') return undefined;
    return this.cache.get(path, (bytes) => readJson(path, bytes, read));
  }

  private async fetch<T>(path: string, maxBytes: number, read: (json: unknown) => T): Promise<T> {
    const address = this.settings.fabric.withSuffix(`/${path}`);
    const bytes = await this.transfers.read(address, maxBytes);
    if (bytes === undefined) {
      const hint =
        'check `fabric` and `fabric_version` in [registry], or run `capdag cache refresh`';
      throw registryFailure('RegistryUnavailable', `the fabric has no ${address.shown}`, hint);
    }
    const value = readJson(address.name, bytes, read);
    if (this.caching !== 'bypass') this.cache.put(path, bytes);
    return value;
  }
}

async function mapInGroups<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let at = 0; at < items.length; at += AT_ONCE) {
    results.push(...(await Promise.all(items.slice(at, at + AT_ONCE).map(work))));
  }
  return results;
}
