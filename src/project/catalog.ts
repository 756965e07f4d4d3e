import type { Cap } from '../caps/cap.js';
import { bestMatch, type CapUrn } from '../caps/cap-urn.js';
import { Failure } from '../events/failure.js';
import type { Definitions } from '../plan/resolve.js';
import type { Resolver } from '../relay/provider.js';
import type { Supplier } from './supplier.js';

/** Who serves which cap. Of two providers with the same alias or URN, the earlier wins. */
export class Catalog implements Definitions, Resolver {
  private readonly providers = new Map<Cap, Supplier>();
  private readonly named = new Map<string, Cap>();

  constructor(
    providers: readonly Supplier[],
    /** Is told when a name is asked for that nobody has. */
    private readonly onUnknown?: () => void,
  ) {
    for (const provider of providers) this.add(provider);
  }

  add(provider: Supplier): void {
    for (const cap of provider.manifest.caps) {
      this.providers.set(cap, provider);
      for (const alias of cap.aliases) if (!this.named.has(alias)) this.named.set(alias, cap);
    }
  }

  byAlias(name: string): Cap | undefined {
    const cap = this.named.get(name);
    if (cap === undefined) this.onUnknown?.();
    return cap;
  }

  byUrn(urn: CapUrn): Cap | undefined {
    for (const provider of new Set(this.providers.values())) {
      const { caps } = provider.manifest;
      const cap = caps.find((each) => each.urn.equivalentTo(urn)) ?? bestMatch(caps, urn);
      if (cap !== undefined) return cap;
    }
  }

  media(): undefined {
    return undefined;
  }

  aliases(): Iterable<string> {
    return this.named.keys();
  }

  providerOf(cap: Cap): Supplier {
    const provider = this.providers.get(cap);
    if (provider !== undefined) return provider;
    const message = `no cartridge serves ${cap.urn.toString()}`;
    throw new Failure({ kind: 'CartridgeNotFound', class: 'environment', message });
  }

  /** Our SDK asks for a peer by name as `cap:alias=NAME`. */
  resolve(request: CapUrn): Promise<Cap | undefined> {
    const alias = /^cap:alias="?([^";]+)"?$/.exec(request.toString())?.[1];
    const named = alias === undefined ? undefined : this.byAlias(alias);
    return Promise.resolve(named ?? bestMatch(this.providers.keys(), request));
  }
}
