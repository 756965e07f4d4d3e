export interface Deferred<T> {
  readonly promise: Promise<T>;
  resolve(value: T): void;
  reject(reason: unknown): void;
}

/** A promise that is settled from outside. Nobody has to be waiting when it is rejected. */
export function deferred<T = void>(): Deferred<T> {
  let resolve!: (value: T) => void;
  let reject!: (reason: unknown) => void;
  const promise = new Promise<T>((yes, no) => {
    resolve = yes;
    reject = no;
  });
  promise.catch(ignore);
  return { promise, resolve, reject };
}

export function ignore(): void {}

/**
 * A promise if the work has to wait, and nothing if it is already done. Most work on a short item
 * need not wait, and a promise would be most of its cost.
 */
export type Pending = Promise<void> | undefined;

export function andThen(first: Pending, next: () => Pending | void): Pending {
  return first === undefined ? (next() ?? undefined) : first.then(next);
}

/** Does the work for each element in order, one at a time. */
export function inTurn<T>(all: readonly T[], work: (each: T) => Pending, from = 0): Pending {
  let next = from;
  let pending: Pending;
  while (pending === undefined && next < all.length) pending = work(all[next++] as T);
  return pending?.then(() => inTurn(all, work, next));
}

/** Runs the action once the pending promise callbacks have run, before any I/O or timer. */
export function afterPromises(action: () => void): void {
  queueMicrotask(() => process.nextTick(action));
}

/** Wakes whoever waits for a state to change. Waiters test their condition again. */
export class Condition {
  private next: Promise<void> | undefined;
  private wake: () => void = ignore;

  wait(): Promise<void> {
    return (this.next ??= new Promise((resolve) => (this.wake = resolve)));
  }

  notify(): void {
    if (this.next === undefined) return;
    this.next = undefined;
    this.wake();
  }
}

/** If a Ctrl-C has ended the writer of a pipe, its signal arrives here within two turns of the event loop. */
export function signalsDelivered(): Promise<void> {
  return new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
}
