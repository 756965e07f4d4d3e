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

/** Wakes whoever waits for a state to change. Waiters test their condition again. */
export class Wakeup {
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
