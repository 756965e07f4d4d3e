import type { Cap } from '../caps/cap.js';
import type { Failure } from '../events/failure.js';
import { Admission, claimAll, Pool } from '../stream/admission.js';
import type { Scope } from '../stream/scope.js';
import { ignore } from '../stream/waiting.js';
import { EXTENSIONS } from '../wire/terms.js';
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
  /** Further caps that the same request will run, and so takes the slots of. */
  readonly fused?: readonly SeatRequest[];
}

/** Routes each cap to its cartridge, and admits requests to their pools. */
export class Switch {
  readonly seats = new Set<Seat>();
  private readonly endpoints = new Map<Provider, Endpoint>();
  /** A spare process for each cartridge, which serves one chain at a time. */
  private readonly spares = new Map<Provider, Endpoint>();
  private readonly sparesGate = new Pool('spare process', 1);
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

  /** Whether its cartridge will agree to our extensions. */
  isExtended(cap: Cap): boolean {
    const { definition } = this.resolver.providerOf(cap).manifest;
    const { capdag_extensions: theirs } = definition as Record<string, unknown>;
    return this.settings.terms.extended && theirs === EXTENSIONS;
  }

  sameProcess(a: Cap, b: Cap): boolean {
    return this.resolver.providerOf(a) === this.resolver.providerOf(b);
  }

  /**
   * Starts the cartridges that are not running, and takes the slots of all these requests at once.
   * Calls with the same `kind` must ask for the same, and are admitted in order.
   */
  async admit(
    wanted: readonly SeatRequest[],
    kind: object,
    scope: Scope,
    manner?: 'urgent' | 'alone',
  ): Promise<Seat[]> {
    const alone = manner === 'alone';
    const pools = wanted.map((each) => this.slotsOf(each));
    if (alone) pools.at(-1)?.push(this.sparesGate);
    const all = pools.flat();
    // A cartridge tells its real capacities in its HELLO.
    let connections = await this.connect(wanted, scope, alone);
    await this.admission.enter(
      alone ? this.spares : kind,
      claimAll(all),
      scope,
      manner === 'urgent',
    );
    try {
      if (connections.some(({ ending }) => ending))
        connections = await this.connect(wanted, scope, alone);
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
    await Promise.all(
      [...this.endpoints.values(), ...this.spares.values()].map((endpoint) =>
        endpoint.close(graceMs),
      ),
    );
  }

  private slotsOf({ cap, gate, fused = [] }: SeatRequest): Pool[] {
    return [
      ...this.poolsOf(cap),
      ...(gate ? [gate] : []),
      ...fused.flatMap((each) => this.slotsOf(each)),
    ];
  }

  private connect(
    wanted: readonly SeatRequest[],
    scope: Scope,
    alone: boolean,
  ): Promise<Connection[]> {
    const connections = wanted.map(({ cap, name }) =>
      this.endpointOf(cap, alone ? this.spares : this.endpoints)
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

  private endpointOf(cap: Cap, among = this.endpoints): Endpoint {
    const provider = this.resolver.providerOf(cap);
    let endpoint = among.get(provider);
    if (endpoint === undefined) {
      endpoint = new Endpoint(this.endpoints.size, provider, this.settings, {
        capacityChanged: () => this.admission.review(),
        peerCall: (request, from) => this.peers.accept(request, from),
      });
      among.set(provider, endpoint);
      if (this.closing !== undefined) endpoint.close(this.closing).catch(ignore);
    }
    return endpoint;
  }
}
