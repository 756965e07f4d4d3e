import { type Cap, unlessYielding } from '../caps/cap.js';
import { bestMatch, type CapUrn, servingCap } from '../caps/cap-urn.js';
import { aliasesIn } from '../caps/manifest.js';
import { Failure } from '../events/failure.js';
import type { LoadedMachine } from '../plan/load.js';
import type { Definitions } from '../plan/resolve.js';
import type { Resolver } from '../relay/provider.js';
import type { IncludedCaps } from './included-caps.js';
import type { CartridgeProvider } from './provider.js';

/** What a cap is asked for by: an alias or a URN. */
export type CapRequest = string | CapUrn;

/** Our SDK asks for a peer by name as `cap:alias=NAME`. */
export function peerRequest(urn: CapUrn): CapRequest {
  return /^cap:alias="?([^";]+)"?$/.exec(urn.toString())?.[1] ?? urn;
}

/** Who serves which cap. Of two providers with the same alias or URN, the earlier wins. */
export class Catalog implements Definitions, Resolver {
  /** The sources of caps that were not asked, in words. */
  readonly notLoaded: string[] = [];
  private readonly providers: CartridgeProvider[] = [];
  private readonly named = new Map<string, CartridgeProvider>();
  /** For caps looked up by alias, so that `providerOf` need not parse the other manifests. */
  private readonly found = new Map<Cap, CartridgeProvider>();
  private readonly adopted = new Map<Cap, CartridgeProvider>();

  constructor(
    providers: readonly CartridgeProvider[],
    /** Called when no provider has a requested alias. */
    private readonly onUnknown?: () => void,
    private readonly included?: IncludedCaps,
  ) {
    for (const provider of providers) this.add(provider);
  }

  get isPartial(): boolean {
    return this.notLoaded.length > 0;
  }

  add(provider: CartridgeProvider): void {
    this.providers.push(provider);
    for (const alias of provider.aliases ?? aliasesIn(provider.manifest)) {
      // A group lists its pinned cartridges after the bundled ones.
      const isTaken =
        provider.kind === 'bundled' ? this.named.has(alias) : unlessYielding(this.withAlias(alias));
      if (!isTaken) this.named.set(alias, provider);
    }
  }

  /** Notes who serves a cap that was found elsewhere. No search of this catalog finds it. */
  adopt(cap: Cap, provider: CartridgeProvider): Cap {
    this.adopted.set(cap, provider);
    return cap;
  }

  hasAdopted(cap: Cap): boolean {
    return this.adopted.has(cap);
  }

  serving(request: CapRequest): Cap | undefined {
    return typeof request === 'string' ? this.withAlias(request) : this.byUrn(request);
  }

  byAlias(name: string): Cap | undefined {
    const cap = this.withAlias(name);
    if (cap === undefined) this.onUnknown?.();
    return cap;
  }

  inMachine(machine: LoadedMachine, name: string): Cap | undefined {
    return this.included?.capFor(machine, name, this.withAlias(name));
  }

  byUrn(urn: CapUrn): Cap | undefined {
    for (const { manifest } of this.providers) {
      const cap = servingCap(manifest.caps, urn);
      if (cap !== undefined) return cap;
    }
  }

  media(): undefined {
    return undefined;
  }

  aliases(): Iterable<string> {
    return this.named.keys();
  }

  providerOf(cap: Cap): CartridgeProvider {
    const provider =
      this.found.get(cap) ??
      this.adopted.get(cap) ??
      this.providers.find(({ manifest }) => manifest.caps.includes(cap));
    if (provider !== undefined) return provider;
    const message = `no cartridge serves ${cap.urn.toString()}`;
    throw new Failure({ kind: 'CartridgeNotFound', class: 'environment', message });
  }

  resolve(urn: CapUrn): Promise<Cap | undefined> {
    const request = peerRequest(urn);
    const named = typeof request === 'string' ? this.byAlias(request) : undefined;
    const all = (): Cap[] => this.providers.flatMap(({ manifest }) => manifest.caps);
    return Promise.resolve(named ?? bestMatch(all(), urn));
  }

  private withAlias(alias: string): Cap | undefined {
    const provider = this.named.get(alias);
    const cap = provider?.manifest.caps.find(({ aliases }) => aliases.includes(alias));
    if (provider && cap) this.found.set(cap, provider);
    return cap;
  }
}
