import { Failure, type FailureClass, toFailure } from '../events/failure.js';
import type { Clock } from './clock.js';
import { LinkedList, type ListNode } from './linked-list.js';
import { ignore, Condition } from './waiting.js';

export function cancellation(code: string, blame: FailureClass, message: string): Failure {
  return new Failure({ kind: 'Cancelled', code, class: blame, message });
}

export const UNWANTED = cancellation('ABORTED', 'internal', 'its output is no longer wanted');

export function isCancellation(failure: Failure): boolean {
  return failure.kind === 'Cancelled';
}

/** The reason with which other work is cancelled because of a failure. */
export function collateral(failure: Failure): Failure {
  if (isCancellation(failure)) return failure;
  const culprit = failure.step === undefined ? 'the run' : `step ${failure.step}`;
  const reason = cancellation('ABORTED_COLLATERAL', failure.class, `${culprit} failed`);
  return reason.with({ cause: failure });
}

type Listener = (reason: Failure) => void;

/**
 * A node in the tree of work. Its first failure cancels everything in and below it at once;
 * `join` then waits for its tasks and throws that failure, never one of its consequences.
 * A map makes one for each batch and request, which is why this is not an AbortController: those cost microseconds.
 */
export class Scope {
  /** Set once the scope has been cancelled or has failed. */
  reason: Failure | undefined;
  /** Set if this scope failed, rather than being cancelled from above. */
  failure: Failure | undefined;
  private listeners: LinkedList<Listener> | undefined;
  private tasks = 0;
  private idle: Condition | undefined;
  private readonly spot: ListNode<Listener> | undefined;

  constructor(private readonly parent?: Scope) {
    this.spot = parent?.listen((reason) => this.cancel(reason));
  }

  cancel(reason: Failure): void {
    if (this.reason !== undefined) return;
    this.reason = reason;
    for (let listener; (listener = this.listeners?.shift());) listener(reason);
  }

  fail(thrown: unknown): void {
    if (this.reason !== undefined) return;
    this.failure = toFailure(thrown);
    this.cancel(collateral(this.failure));
  }

  /** Calls at once if it is already cancelled. Returns a function that stops listening. */
  onCancel(listener: Listener): () => void {
    const spot = this.listen(listener);
    return () => this.listeners?.remove(spot);
  }

  cancelled(): Promise<Failure> {
    return new Promise((resolve) => this.listen(resolve));
  }

  throwIfCancelled(): void {
    if (this.reason !== undefined) throw this.reason;
  }

  /** Owns a task. The task must end soon after a cancellation. */
  spawn(task: Promise<unknown>): void {
    this.hold();
    task.then(
      () => this.letGo(),
      (thrown) => {
        this.fail(thrown);
        this.letGo();
      },
    );
  }

  /** Keeps the scope from ending until `letGo` is called, for work that has no promise. */
  hold(): void {
    this.tasks++;
  }

  letGo(): void {
    if (--this.tasks === 0) this.idle?.notify();
  }

  /** Waits for its tasks. */
  async settle(): Promise<void> {
    while (this.tasks > 0) await this.whenIdle();
  }

  async join(): Promise<void> {
    while (this.tasks > 0) await this.whenIdle();
    this.close();
    if (this.reason !== undefined) throw this.failure ?? this.reason;
  }

  /** Detaches the scope from its parent. */
  close(): void {
    this.parent?.listeners?.remove(this.spot);
  }

  /**
   * Waits for work that belongs to someone else, but no longer than this scope lasts. An answer
   * that comes after that goes to `onLate`, which can let go of what it holds.
   */
  race<T>(work: Promise<T>, onLate?: (value: NonNullable<T>) => void): Promise<T> {
    return new Promise((resolve, reject) => {
      const spot = this.listen(reject);
      work.then(
        (value) => {
          this.listeners?.remove(spot);
          if (this.reason === undefined) resolve(value);
          else if (value) onLate?.(value);
        },
        (thrown: Error) => {
          this.listeners?.remove(spot);
          reject(thrown);
        },
      );
    });
  }

  async sleep(clock: Clock, ms: number): Promise<void> {
    let cancelTimer = ignore;
    try {
      await this.race(new Promise<void>((resolve) => (cancelTimer = clock.after(ms, resolve))));
    } finally {
      cancelTimer();
    }
  }

  /** An `AbortSignal` that aborts when the scope is cancelled. */
  toSignal(): AbortSignal {
    const controller = new AbortController();
    this.onCancel((reason) => controller.abort(reason));
    return controller.signal;
  }

  private whenIdle(): Promise<void> {
    return (this.idle ??= new Condition()).wait();
  }

  private listen(listener: Listener): ListNode<Listener> | undefined {
    if (this.reason === undefined) return (this.listeners ??= new LinkedList()).add(listener);
    listener(this.reason);
  }
}
