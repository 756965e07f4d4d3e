import { Failure } from '../events/failure.js';
import type { Pool } from '../async/admission.js';
import { keepStuck } from '../async/stuck.js';
import { aliasOf, type PeerCall, type Lease } from './lease.js';

/*
 * The plan rules out every deadlock but one that it cannot see: a request that holds a slot and
 * calls a peer. These functions look for that at run time.
 */

interface Deadlock {
  /** The request to abort, which breaks the cycle. */
  readonly victim: Lease;
  readonly failure: Failure;
}

/**
 * Returns a deadlock only if it is certain. A request is stuck if all its peer calls are. A call is
 * stuck if its own request is, or if it needs a full pool whose holders all are. Starting from all
 * callers, those that might progress are removed until only stuck ones are left.
 */
export function findDeadlock(leases: readonly Lease[]): Deadlock | undefined {
  const stuck = new Set(leases.filter((lease) => lease.calls.length > 0));
  const holders = holdersOf(leases);
  // A taken slot has no lease while its cartridge restarts, so stuck holders are counted.
  const stuckIn = (pool: Pool): Lease[] => holders(pool).filter((holder) => stuck.has(holder));
  const blockedPool = (call: PeerCall): Pool | undefined =>
    call.pools.find((pool) => pool.full && stuckIn(pool).length >= pool.capacity);
  const isStuck = (call: PeerCall): boolean =>
    call.lease ? stuck.has(call.lease) : blockedPool(call) !== undefined;
  keepStuck(stuck, (lease) => lease.calls.every(isStuck));
  const [victim] = stuck;
  if (victim === undefined) return undefined;
  const circle = new Map<Lease, string>();
  for (let lease: Lease | undefined = victim; lease !== undefined && !circle.has(lease);) {
    const call: PeerCall | undefined = lease.calls[0];
    const pool: Pool | undefined = call && !call.lease ? blockedPool(call) : undefined;
    const next: Lease | undefined = pool ? stuckIn(pool)[0] : call?.lease;
    const waits = pool ? `, which waits for ${nameOf(pool)}, held by ${next?.name}` : '';
    circle.set(lease, `${lease.name} calls ${call && aliasOf(call.cap)}${waits}`);
    lease = next;
  }
  const failure = new Failure({
    kind: 'Deadlock',
    class: 'internal',
    code: 'DEADLOCK',
    message: `deadlock: ${[...circle.values()].join('; ')}`,
    hint: 'a cap and the peers that it calls must not share a bounded pool',
  });
  return { victim, failure };
}

/** Whether anyone who holds a slot that the call needs is at work. */
export function mayGetSlot(call: PeerCall, leases: readonly Lease[]): boolean {
  const holders = holdersOf(leases);
  const works = ({ invocation, calls }: Lease): boolean =>
    calls.length > 0 ? calls.some(({ lease }) => lease) : (invocation?.working ?? true);
  return call.pools.every((pool) => !pool.full || holders(pool).some(works));
}

function holdersOf(leases: readonly Lease[]): (pool: Pool) => Lease[] {
  const known = new Map<Pool, Lease[]>();
  return (pool) => {
    const holders = known.get(pool) ?? leases.filter(({ pools }) => pools.includes(pool));
    known.set(pool, holders);
    return holders;
  };
}

function nameOf({ name, capacity }: Pool): string {
  return `${name.startsWith('cap:') ? 'its own pool' : `the pool ${name}`} (capacity ${capacity})`;
}
