import { Failure } from '../events/failure.js';
import type { Pool } from '../stream/admission.js';
import { keepStuck } from '../stream/stuck.js';
import { aliasOf, type PeerCall, type Seat } from './seat.js';

/*
 * The plan rules out every circle of waits but one, which it cannot see: a request that holds a
 * slot and calls a peer. These functions look at those waits as they happen.
 */

interface Stall {
  /** Ending it breaks the circle. */
  readonly victim: Seat;
  readonly failure: Failure;
}

/**
 * Proves a deadlock, or answers nothing. A request is stuck if all of its peer calls are; a call
 * is stuck if it is, or if it needs a full pool whose holders all are. Starting from every caller,
 * whoever might move is struck off until only those are left who never can.
 */
export function findStall(seats: readonly Seat[]): Stall | undefined {
  const stuck = new Set(seats.filter((seat) => seat.calls.length > 0));
  const holders = holdersOf(seats);
  // A slot that is taken has no seat yet while its cartridge restarts, so the stuck are counted.
  const stuckIn = (pool: Pool): Seat[] => holders(pool).filter((holder) => stuck.has(holder));
  const jammed = (call: PeerCall): Pool | undefined =>
    call.pools.find((pool) => pool.full && stuckIn(pool).length >= pool.capacity);
  const isStuck = (call: PeerCall): boolean =>
    call.seat ? stuck.has(call.seat) : jammed(call) !== undefined;
  keepStuck(stuck, (seat) => seat.calls.every(isStuck));
  const [victim] = stuck;
  if (victim === undefined) return undefined;
  const circle = new Map<Seat, string>();
  for (let seat: Seat | undefined = victim; seat !== undefined && !circle.has(seat);) {
    const call: PeerCall | undefined = seat.calls[0];
    const pool: Pool | undefined = call && !call.seat ? jammed(call) : undefined;
    const next: Seat | undefined = pool ? stuckIn(pool)[0] : call?.seat;
    const waits = pool ? `, which waits for ${nameOf(pool)}, held by ${next?.name}` : '';
    circle.set(seat, `${seat.name} calls ${call && aliasOf(call.cap)}${waits}`);
    seat = next;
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
export function mayGetItsTurn(call: PeerCall, seats: readonly Seat[]): boolean {
  const holders = holdersOf(seats);
  const works = ({ invocation, calls }: Seat): boolean =>
    calls.length > 0 ? calls.some(({ seat }) => seat) : (invocation?.working ?? true);
  return call.pools.every((pool) => !pool.full || holders(pool).some(works));
}

function holdersOf(seats: readonly Seat[]): (pool: Pool) => Seat[] {
  const known = new Map<Pool, Seat[]>();
  return (pool) => {
    const holders = known.get(pool) ?? seats.filter(({ pools }) => pools.includes(pool));
    known.set(pool, holders);
    return holders;
  };
}

function nameOf({ name, capacity }: Pool): string {
  return `${name.startsWith('cap:') ? 'its own pool' : `the pool ${name}`} (capacity ${capacity})`;
}
