import type { ChainUnit } from '../plan/plan.js';
import { deferred } from '../stream/waiting.js';

interface Turn {
  /** Settles once every earlier batch has passed. */
  readonly due: Promise<void> | undefined;
  /** Any number of times. */
  pass(): void;
}

/** Lets the batches of a map into a chain in the order of their items, whichever is ready first. */
export class Turnstile {
  private readonly last = new Map<ChainUnit, Promise<void>>();

  /** To be called as each batch starts. */
  take(chain: ChainUnit): Turn {
    const [due, mine] = [this.last.get(chain), deferred()];
    this.last.set(chain, due ? due.then(() => mine.promise) : mine.promise);
    return { due, pass: () => mine.resolve() };
  }
}
