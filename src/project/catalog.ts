import type { Cap } from '../caps/cap.js';
import { bestMatch, type CapUrn, servingCap } from '../caps/cap-urn.js';
import { Failure } from '../events/failure.js';
import type { Definitions } from '../plan/resolve.js';
import type { Resolver } from '../relay/provider.js';
import type { Supplier } from './supplier.js';

/** What a cap is asked for by: an alias or a URN. */
export type Request = string | CapUrn;

/** Our SDK asks for a peer by name as `cap:alias=NAME`. */
export function peerRequest(urn: CapUrn): Request {
  return /^cap:alias="?([^";]+)"?$/.exec(urn.toString())?.[1] ?? urn;
}

/** Who serves which cap. Of two providers with the same alias or URN, the earlier wins. */
export class Catalog implements Definitions, Resolver {
  private readonly providers = new Map<Cap, Supplier>();
  private readonly adopted = new Map<Cap, Supplier>();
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

  /** Notes who serves a cap that was found elsewhere. No search of this catalog finds it. */
  adopt(cap: Cap, provider: Supplier): Cap {
    this.adopted.set(cap, provider);
    return cap;
  }

  hasAdopted(cap: Cap): boolean {
    return this.adopted.has(cap);
  }

  serving(request: Request): Cap | undefined {
    return typeof request === 'string' ? this.named.get(request) : this.byUrn(request);
  }

  byAlias(name: string): Cap | undefined {
    const cap = this.named.get(name);
    if (cap === undefined) this.onUnknown?.();
    return cap;
  }

  byUrn(urn: CapUrn): Cap | undefined {
    for (const provider of new Set(this.providers.values())) {
      const cap = servingCap(provider.manifest.caps, urn);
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
    const provider = this.providers.get(cap) ?? this.adopted.get(cap);
    if (provider !== undefined) return provider;
    const message = `no cartridge serves ${cap.urn.toString()}`;
    throw new Failure({ kind: 'CartridgeNotFound', class: 'environment', message });
  }

  resolve(urn: CapUrn): Promise<Cap | undefined> {
    const request = peerRequest(urn);
    const named = typeof request === 'string' ? this.byAlias(request) : undefined;
    return Promise.resolve(named ?? bestMatch(this.providers.keys(), urn));
  }
}
