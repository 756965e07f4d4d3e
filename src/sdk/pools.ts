import { Admission, claimAll, Pool } from '../async/admission.js';
import { poolsUnderRate } from '../caps/cap.js';
import { protocolError } from '../wire/frame.js';
import type { IncomingRequest } from '../wire/incoming.js';
import { type Cartridge, type DeclaredPool, urnsOf } from './cartridge.js';
import type { DeclaredCap } from './declare.js';

/** A cartridge's own count of its slots. Our host never overruns them, but another may. */
export class CartridgePools {
  private readonly admission = new Admission();
  private readonly pools: ReadonlyMap<DeclaredPool, Pool>;
  private readonly poolsByCap = new Map<DeclaredCap, Pool[]>();
  private readonly waiting = new Map<IncomingRequest, readonly Pool[]>();

  constructor({ pools }: Cartridge) {
    this.pools = new Map(pools.map((pool) => [pool, new Pool(pool.name, pool.capacity)]));
    for (const [{ caps }, pool] of this.pools) {
      for (const cap of caps) this.poolsByCap.set(cap, [...(this.poolsByCap.get(cap) ?? []), pool]);
    }
  }

  async enter(
    cap: DeclaredCap,
    request: IncomingRequest,
    hasRate: boolean,
  ): Promise<readonly Pool[]> {
    const { metadata = {} } = cap.handler;
    const all = this.poolsByCap.get(cap) ?? [];
    const pools = hasRate ? poolsUnderRate({ urn: cap.urn, metadata }, all) : all;
    const claim = claimAll(pools);
    if (this.admission.tryEnter(cap, claim)) return pools;
    request.log({ level: 'queued', message: `waiting for a slot for ${cap.alias}` });
    this.waiting.set(request, pools);
    try {
      await this.admission.enter(cap, claim, request.scope);
    } finally {
      this.waiting.delete(request);
    }
    request.log({ level: 'dequeued', message: `starting ${cap.alias}` });
    return pools;
  }

  leave(pools: readonly Pool[]): void {
    this.admission.leave(pools);
  }

  /** Applies a heartbeat's `desired_capacities`: all of them, or none if one is invalid. */
  configure(desired: unknown): void {
    const changes = Object.entries(parseObject(desired)).map(([name, capacity]) => {
      const pool = [...this.pools.values()].find((each) => each.name === name);
      if (pool && Number.isInteger(capacity) && Number(capacity) >= 0) return { pool, capacity };
      throw protocolError(`no pool ${name} can have the capacity ${JSON.stringify(capacity)}`);
    });
    for (const { pool, capacity } of changes) pool.capacity = Number(capacity);
    this.admission.review();
  }

  states(): Buffer {
    const waiting = [...this.waiting.values()];
    const states = [...this.pools].map(([declared, pool]) => [
      pool.name,
      {
        declared: declared.capacity,
        configured: pool.capacity,
        active: pool.active,
        queued: pool.full ? waiting.filter((pools) => pools.includes(pool)).length : 0,
        caps: declared.own ? undefined : urnsOf(declared),
      },
    ]);
    return Buffer.from(JSON.stringify(Object.fromEntries(states)));
  }
}

function parseObject(bytes: unknown): Record<string, unknown> {
  const json: unknown = bytes instanceof Uint8Array && JSON.parse(Buffer.from(bytes).toString());
  if (typeof json === 'object' && json !== null) return { ...json };
  throw protocolError('desired_capacities must be a JSON object in a byte string');
}
