import { LinkedList } from './linked-list.js';
import type { Scope } from './scope.js';

/** A number of slots. Capacity 0 is unlimited. */
export class Pool {
  active = 0;

  constructor(
    readonly name: string,
    public capacity: number,
  ) {}

  get full(): boolean {
    return this.capacity > 0 && this.active >= this.capacity;
  }
}

/**
 * Chooses the pools to take a slot in, or nothing if it must go on waiting. It is asked again at
 * every change, so it may pick whichever replica has room.
 */
type Claim = () => readonly Pool[] | undefined;

export function claimAll(pools: readonly Pool[]): Claim {
  return () => (pools.some((pool) => pool.full) ? undefined : pools);
}

interface Waiter {
  readonly ticket: number;
  readonly claim: Claim;
  readonly admit: (pools: readonly Pool[]) => void;
}

/**
 * First-come admission. A claim gets all of its slots at once or none, and on every change the
 * oldest claim that has room is served, repeatedly.
 */
export class Admission {
  /** Claims of one kind need the same pools, so only the oldest of each kind need be asked. */
  private readonly queues = new Map<unknown, LinkedList<Waiter>>();
  private tickets = 0;

  /** Takes the slots now, if nothing of this kind came first and there is room. */
  tryEnter(kind: unknown, claim: Claim): readonly Pool[] | undefined {
    const pools = this.queues.has(kind) ? undefined : claim();
    if (pools) for (const pool of pools) pool.active++;
    return pools;
  }

  /** `urgent` claims go before all others: a peer call, whose caller holds slots meanwhile. */
  enter(kind: unknown, claim: Claim, scope: Scope, urgent = false): Promise<readonly Pool[]> {
    return new Promise((resolve, reject) => {
      scope.throwIfCancelled();
      const now = this.tryEnter(kind, claim);
      if (now !== undefined) return resolve(now);
      const ticket = this.tickets++ - (urgent ? Number.MAX_SAFE_INTEGER : 0);
      const queue = this.queues.get(kind) ?? new LinkedList<Waiter>();
      const withdraw = (): void => {
        queue.remove(spot);
        if (queue.size === 0) this.queues.delete(kind);
      };
      const forget = scope.onCancel((reason) => {
        withdraw();
        reject(reason);
      });
      const admit = (pools: readonly Pool[]): void => {
        withdraw();
        forget();
        resolve(pools);
      };
      const spot = queue.add({ ticket, claim, admit });
      this.queues.set(kind, queue);
    });
  }

  leave(pools: readonly Pool[]): void {
    for (const pool of pools) pool.active--;
    this.review();
  }

  /** To be called when a capacity has changed. */
  review(): void {
    while (this.queues.size > 0 && this.admitOldest());
  }

  private admitOldest(): boolean {
    const heads = Array.from(this.queues.values(), (queue) => queue.first!);
    for (const waiter of heads.sort((a, b) => a.ticket - b.ticket)) {
      const pools = waiter.claim();
      if (pools === undefined) continue;
      for (const pool of pools) pool.active++;
      waiter.admit(pools);
      return true;
    }
    return false;
  }
}
