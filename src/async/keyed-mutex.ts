import { Scope } from './scope.js';
import { deferred } from './waiting.js';

interface LockTicket {
  /** Settles once every earlier turn with the same key has been released. */
  readonly due: Promise<void> | undefined;
  /** Safe to call more than once, and before the turn is due. */
  readonly release: () => void;
}

/** Lets work with the same key begin in the order in which it took its turn. */
export class KeyedMutex<Key> {
  private readonly last = new Map<Key, Promise<void>>();

  get isIdle(): boolean {
    return this.last.size === 0;
  }

  isHeld(key: Key): boolean {
    return this.last.has(key);
  }

  take(key: Key): LockTicket {
    const [due, mine] = [this.last.get(key), deferred()];
    const released: Promise<void> = (due ? due.then(() => mine.promise) : mine.promise).then(() => {
      if (this.last.get(key) === released) this.last.delete(key);
    });
    this.last.set(key, released);
    return { due, release: () => mine.resolve() };
  }

  async run(key: Key, scope: Scope, work: () => Promise<void>): Promise<void> {
    const { due, release } = this.take(key);
    try {
      if (due) await scope.race(due);
      await work();
    } finally {
      release();
    }
  }
}
