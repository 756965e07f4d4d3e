import type { Cap } from '../caps/cap.js';
import type { Failure } from '../events/failure.js';
import { Admission, claimAll, type Pool } from '../stream/admission.js';
import type { Scope } from '../stream/scope.js';
import { ignore } from '../stream/waiting.js';
import type { Connection, LinkSettings } from './connection.js';
import { Endpoint } from './endpoint.js';
import { Peers } from './peers.js';
import type { Provider, Resolver } from './provider.js';
import type { Seat } from './seat.js';

export interface SeatRequest {
  readonly cap: Cap;
  readonly name: string;
  /** A limit of the run's own, beside the cartridge's pools. */
  readonly gate?: Pool | undefined;
}

/** Routes each cap to its cartridge, and admits requests to their pools. */
export class Switch {
  readonly seats = new Set<Seat>();
  private readonly endpoints = new Map<Provider, Endpoint>();
  private readonly admission = new Admission();
  private readonly peers: Peers;
  private closing: number | undefined;

  constructor(
    private readonly resolver: Resolver,
    readonly settings: LinkSettings,
  ) {
    this.peers = new Peers(this, resolver, settings.clock);
  }

  poolsOf(cap: Cap): readonly Pool[] {
    return this.endpointOf(cap).poolsOf(cap);
  }

  /** Names that are equal exactly for caps that compete for the same slots. */
  boundedPools(cap: Cap): string[] {
    const { id } = this.endpointOf(cap);
    return this.poolsOf(cap).flatMap(({ name, capacity }) => (capacity ? [`${id} ${name}`] : []));
  }

  /**
   * Starts the cartridges that are not running, and takes the slots of all these requests at once.
   * Calls with the same `kind` must ask for the same, and are admitted in order.
   */
  async admit(
    wanted: readonly SeatRequest[],
    kind: object,
    scope: Scope,
    urgent = false,
  ): Promise<Seat[]> {
    const pools = wanted.map(({ cap, gate }) => [...this.poolsOf(cap), ...(gate ? [gate] : [])]);
    const all = pools.flat();
    // A cartridge tells its real capacities in its HELLO.
    let connections = await this.connect(wanted, scope);
    await this.admission.enter(kind, claimAll(all), scope, urgent);
    try {
      if (connections.some(({ ending }) => ending)) connections = await this.connect(wanted, scope);
      scope.throwIfCancelled();
    } catch (thrown) {
      this.admission.leave(all);
      throw thrown;
    }
    return wanted.map((each, at) =>
      this.seat(each, pools[at] ?? [], connections[at] as Connection),
    );
  }

  /** Ends every cartridge: by closing its input, and by force after the grace. */
  async close(graceMs: number): Promise<void> {
    this.closing = graceMs;
    await Promise.all([...this.endpoints.values()].map((endpoint) => endpoint.close(graceMs)));
  }

  private connect(wanted: readonly SeatRequest[], scope: Scope): Promise<Connection[]> {
    const connections = wanted.map(({ cap, name }) =>
      this.endpointOf(cap)
        .connect()
        .catch((failure: Failure) => Promise.reject(failure.with({ step: name }))),
    );
    return scope.race(Promise.all(connections));
  }

  private seat({ cap, name }: SeatRequest, pools: readonly Pool[], connection: Connection): Seat {
    const release = (): void => {
      if (!this.seats.delete(seat)) return;
      this.admission.leave(pools);
      this.peers.review();
    };
    const seat: Seat = { cap, name, pools, connection, calls: new Set(), release };
    this.seats.add(seat);
    return seat;
  }

  private endpointOf(cap: Cap): Endpoint {
    const provider = this.resolver.providerOf(cap);
    let endpoint = this.endpoints.get(provider);
    if (endpoint === undefined) {
      endpoint = new Endpoint(this.endpoints.size, provider, this.settings, {
        capacityChanged: () => this.admission.review(),
        peerCall: (request, from) => this.peers.accept(request, from),
      });
      this.endpoints.set(provider, endpoint);
      if (this.closing !== undefined) endpoint.close(this.closing).catch(ignore);
    }
    return endpoint;
  }
}
