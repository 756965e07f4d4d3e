import { groupBy } from '../../values/arrays.js';
import type { Clock } from '../../async/clock.js';
import { KeyedMutex } from '../../async/keyed-mutex.js';
import { Scope } from '../../async/scope.js';

/** The rows that one request has not finished. */
export interface Leftovers {
  /** The rows that it did not begin. */
  unsent: readonly number[];
  /** The rows that failed, and are retried after the delay. They all come before the unsent ones. */
  retries: readonly number[];
  delayMs: number;
}

/** Sends the rows of one call to one worker. */
interface KeyedSender {
  readonly scope: Scope;
  keyOf(row: number): string;
  /** Makes one request, which ends at the first failure that may be retried. */
  send(rows: readonly number[]): Promise<Leftovers>;
}

/**
 * Keeps the rows of each key in order. A worker has one queue for all its keys. A row that waits for a
 * retry takes its key out of that queue, into one of its own, so that it holds back no other key.
 */
export class KeyOrder {
  private readonly workers = new KeyedMutex<number>();
  private readonly keys = new KeyedMutex<string>();

  constructor(private readonly clock: Clock) {}

  serve(worker: number, rows: readonly number[], sender: KeyedSender): Promise<void> {
    return this.workers.run(worker, sender.scope, async () => {
      for (let rest = rows; (rest = this.withoutHeldKeys(rest, sender)).length > 0;) {
        const { unsent, retries, delayMs } = await sender.send(rest);
        this.divert(retries, sender, delayMs);
        rest = unsent;
      }
    });
  }

  private withoutHeldKeys(rows: readonly number[], sender: KeyedSender): readonly number[] {
    if (this.keys.isIdle) return rows;
    const byHold = groupBy(rows, (row) => this.keys.isHeld(sender.keyOf(row)));
    this.divert(byHold.get(true) ?? [], sender, 0);
    return byHold.get(false) ?? [];
  }

  private divert(rows: readonly number[], sender: KeyedSender, firstDelayMs: number): void {
    const { scope } = sender;
    for (const [key, own] of groupBy(rows, (row) => sender.keyOf(row))) {
      const inOrder = async (): Promise<void> => {
        for (let rest: readonly number[] = own, delayMs = firstDelayMs; rest.length > 0;) {
          if (delayMs > 0) await scope.sleep(this.clock, delayMs);
          const left = await sender.send(rest);
          [rest, delayMs] = [[...left.retries, ...left.unsent], left.delayMs];
        }
      };
      scope.spawn(this.keys.run(key, scope, inOrder));
    }
  }
}
