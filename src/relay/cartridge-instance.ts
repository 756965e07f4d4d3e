import type { Cap } from '../caps/cap.js';
import { startsSlowly } from '../caps/extensions.js';
import { Failure } from '../events/failure.js';
import { Pool } from '../async/admission.js';
import type { IncomingRequest } from '../wire/incoming.js';
import { Connection, type LinkSettings } from './connection.js';
import type { Provider } from './provider.js';

export interface InstanceEvents {
  capacityChanged(): void;
  peerCall(request: IncomingRequest, from: Connection): void;
}

const MAX_START_ATTEMPTS = 3;

/** One cartridge and its pools. It starts when first needed, and again after each death. */
export class CartridgeInstance {
  private readonly pools = new Map<string, Pool>();
  private readonly poolsByCap = new Map<string, Pool[]>();
  /** The connections whose processes have not ended, the newest last. */
  private readonly connections = new Set<Connection>();
  private current: { readonly connection: Connection; ready: Promise<Connection> } | undefined;
  private interruptedStarts = 0;
  serving: Connection | undefined;
  /** A cartridge that could not start is not tried again. */
  unavailable: Failure | undefined;

  constructor(
    readonly id: number,
    readonly provider: Provider,
    private readonly settings: LinkSettings,
    private readonly events: InstanceEvents,
    /** Set for an extra replica, or a step's own process. Its requests count against the limits of its primary. */
    private readonly primary?: CartridgeInstance,
  ) {
    for (const { name, capacity, caps } of provider.manifest.pools) {
      const pool = (capacity > 0 && primary?.pools.get(name)) || new Pool(name, capacity);
      this.pools.set(name, pool);
      for (const urn of caps) this.poolsByCap.set(urn, [...(this.poolsByCap.get(urn) ?? []), pool]);
    }
  }

  /** How many requests are open on this instance. */
  get load(): number {
    return this.pools.get('all')?.active ?? 0;
  }

  get running(): boolean {
    return this.serving !== undefined && !this.serving.ending;
  }

  /** The cap's own pool, the shared ones that list it, and `all`. */
  poolsOf(cap: Cap): readonly Pool[] {
    return this.poolsByCap.get(cap.urn.toString()) ?? [];
  }

  connect(): Promise<Connection> {
    this.unavailable ??= this.provider.lost;
    if (this.unavailable !== undefined) return Promise.reject(this.unavailable);
    if (this.current === undefined || this.current.connection.ending) {
      const connection = new Connection(this.provider, this.settings, {
        capacities: (byPool) => this.resize(byPool),
        peerCall: (request, from) => this.events.peerCall(request, from),
      });
      this.current = { connection, ready: this.start(connection) };
    }
    return this.current.ready;
  }

  async close(graceMs: number): Promise<void> {
    const message = `the cartridge ${this.provider.manifest.name} has been shut down`;
    const code = 'CARTRIDGE_RETIRED';
    this.unavailable = new Failure({
      kind: 'CartridgeUnavailable',
      class: 'environment',
      code,
      message,
    });
    const isSpare = this.primary !== undefined || startsSlowly(this.provider.manifest);
    const cameTooLate = isSpare && this.serving === undefined;
    for (const connection of this.connections) {
      if (graceMs === 0 || cameTooLate) connection.forceKill();
      else connection.close(graceMs);
    }
    await Promise.all([...this.connections].map((connection) => connection.gone.promise));
  }

  private async start(connection: Connection): Promise<Connection> {
    this.connections.add(connection);
    const forget = (): boolean => this.connections.delete(connection);
    connection.gone.promise.then(forget, forget);
    try {
      await connection.start();
      [this.serving, this.interruptedStarts] = [connection, 0];
      this.events.capacityChanged();
      return connection;
    } catch (thrown) {
      // A process that was killed as it started held no work, and may well start the next time.
      if (connection.interrupted && ++this.interruptedStarts < MAX_START_ATTEMPTS)
        return this.connect();
      this.unavailable ??= thrown as Failure;
      throw thrown;
    }
  }

  private resize(capacities: ReadonlyMap<string, number>): void {
    for (const [name, pool] of this.pools) pool.capacity = capacities.get(name) ?? pool.capacity;
    this.events.capacityChanged();
  }
}
