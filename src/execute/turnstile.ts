import type { ChainUnit } from '../plan/plan.js';
import { deferred } from '../stream/waiting.js';

export interface Turn {
  /** Settles once every earlier one has passed. */
  readonly due: Promise<void> | undefined;
  /** Any number of times. */
  readonly pass: () => void;
}

/** Lets work into a chain in the order in which it took its turn, whichever is ready first. */
export class Turnstile {
  private readonly last = new Map<ChainUnit, Map<number | undefined, Promise<void>>>();

  /** A turn waits only for those in the same `line`. */
  take(chain: ChainUnit, line?: number): Turn {
    const lines = this.last.get(chain) ?? new Map<number | undefined, Promise<void>>();
    const [due, mine] = [lines.get(line), deferred()];
    this.last.set(chain, lines.set(line, due ? due.then(() => mine.promise) : mine.promise));
    return { due, pass: () => mine.resolve() };
  }
}
