import type { ChainUnit } from '../plan/plan.js';
import { deferred } from '../stream/waiting.js';

export interface Turn {
  /** Settles once every earlier batch has passed. */
  readonly due: Promise<void> | undefined;
  /** Any number of times. */
  pass(): void;
}

/** Lets the batches of a map into a chain in the order of their items, whichever is ready first. */
export class Turnstile {
  private readonly last = new Map<ChainUnit, Map<number | undefined, Promise<void>>>();

  /** To be called as each batch starts. One that takes a `lane` waits only for those in it. */
  take(chain: ChainUnit, lane?: number): Turn {
    const lanes = this.last.get(chain) ?? new Map<number | undefined, Promise<void>>();
    const [due, mine] = [lanes.get(lane), deferred()];
    this.last.set(chain, lanes.set(lane, due ? due.then(() => mine.promise) : mine.promise));
    return { due, pass: () => mine.resolve() };
  }
}
