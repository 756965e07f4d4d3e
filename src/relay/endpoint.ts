import type { Cap } from '../caps/cap.js';
import { Failure } from '../events/failure.js';
import { Pool } from '../async/admission.js';
import type { IncomingRequest } from '../wire/incoming.js';
import { Connection, type LinkSettings } from './connection.js';
import type { Provider } from './provider.js';

export interface EndpointEvents {
  capacityChanged(): void;
  peerCall(request: IncomingRequest, from: Connection): void;
}

const STARTS_IN_A_ROW = 3;

/** One cartridge and its pools. It starts when first needed, and again after each death. */
export class Endpoint {
  private readonly pools = new Map<string, Pool>();
  private readonly chains = new Map<string, Pool[]>();
  /** Every life that is not over, the newest last. */
  private readonly lives = new Set<Connection>();
  private current: { readonly connection: Connection; ready: Promise<Connection> } | undefined;
  private brokenStarts = 0;
  serving: Connection | undefined;
  /** A cartridge that could not start is not tried again. */
  retired: Failure | undefined;

  constructor(
    readonly id: number,
    readonly provider: Provider,
    private readonly settings: LinkSettings,
    private readonly events: EndpointEvents,
    /** Given for a helper, whose requests count against the limits of the one that it helps. */
    private readonly helped?: Endpoint,
  ) {
    for (const { name, capacity, caps } of provider.manifest.pools) {
      const pool = (capacity > 0 && helped?.pools.get(name)) || new Pool(name, capacity);
      this.pools.set(name, pool);
      for (const urn of caps) this.chains.set(urn, [...(this.chains.get(urn) ?? []), pool]);
    }
  }

  /** How many requests it has. */
  get load(): number {
    return this.pools.get('all')?.active ?? 0;
  }

  get running(): boolean {
    return this.serving !== undefined && !this.serving.ending;
  }

  /** The cap's own pool, the shared ones that list it, and `all`. */
  poolsOf(cap: Cap): readonly Pool[] {
    return this.chains.get(cap.urn.toString()) ?? [];
  }

  connect(): Promise<Connection> {
    this.retired ??= this.provider.lost;
    if (this.retired !== undefined) return Promise.reject(this.retired);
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
    this.retired = new Failure({
      kind: 'CartridgeUnavailable',
      class: 'environment',
      code,
      message,
    });
    const cameTooLate = this.helped !== undefined && this.serving === undefined;
    for (const connection of this.lives) {
      if (graceMs === 0 || cameTooLate) connection.kill();
      else connection.close(graceMs);
    }
    await Promise.all([...this.lives].map((connection) => connection.gone.promise));
  }

  private async start(connection: Connection): Promise<Connection> {
    this.lives.add(connection);
    const forget = (): boolean => this.lives.delete(connection);
    connection.gone.promise.then(forget, forget);
    try {
      await connection.start();
      [this.serving, this.brokenStarts] = [connection, 0];
      this.events.capacityChanged();
      return connection;
    } catch (thrown) {
      // One that was killed as it started held no work, and may well start the next time.
      if (connection.interrupted && ++this.brokenStarts < STARTS_IN_A_ROW) return this.connect();
      this.retired ??= thrown as Failure;
      throw thrown;
    }
  }

  private resize(capacities: ReadonlyMap<string, number>): void {
    for (const [name, pool] of this.pools) pool.capacity = capacities.get(name) ?? pool.capacity;
    this.events.capacityChanged();
  }
}
