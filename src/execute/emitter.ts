import { Failure } from '../events/failure.js';
import type { Farm } from '../plan/plan.js';
import { Connection } from '../relay/connection.js';
import type { Argument } from '../relay/request-input.js';
import type { Seat } from '../relay/seat.js';
import { bucketOf, hashOf, keyText } from '../stream/buckets.js';
import { Item } from '../stream/item.js';

/** It skips a BOM. */
const UTF8 = new TextDecoder();
const LINES = 1024;

/** Chooses a worker for each item of a farm that does not work on demand. */
export class Emitter {
  private count = 0;
  /** By worker: the process that has the state of its keys. */
  private readonly processes = new Map<number, Connection>();

  constructor(
    private readonly farm: Farm,
    private readonly workers: number,
  ) {}

  /** A worker that has been started anew would go on from no state, and give wrong results. */
  requireSameProcess(worker: number, seats: readonly Seat[]): void {
    const { connection } = seats[0]!;
    const first = this.processes.get(worker) ?? connection;
    this.processes.set(worker, first);
    if (first === connection || this.farm.key === undefined) return;
    for (const seat of seats) seat.release();
    throw keyStateLost(first.failure);
  }

  workerFor(item: Argument | undefined): number {
    const { key } = this.farm;
    if (key === undefined) return this.count++ % this.workers;
    const text = keyOf(item, key);
    if (text === undefined) throw missingKey(key);
    return bucketOf(text, this.workers);
  }
}

/** The same for items with the same key, and seldom for others. */
export function lineOf(item: Argument | undefined, field: string): number {
  return hashOf(keyOf(item, field)) & (LINES - 1);
}

function keyOf(item: Argument | undefined, field: string): string | undefined {
  try {
    const record: unknown = item instanceof Item && JSON.parse(UTF8.decode(item.bytes()));
    const hasIt = typeof record === 'object' && record !== null && Object.hasOwn(record, field);
    return hasIt ? keyText((record as Record<string, unknown>)[field]) : undefined;
  } catch {
    // What cannot be read is like any other item that has no such field.
    return undefined;
  }
}

export function keyStateLost(death: Failure | undefined): Failure {
  return new Failure({
    kind: 'KeyStateLost',
    class: 'environment',
    code: 'KEY_STATE_LOST',
    message: 'a worker of its key farm has ended, and the state of its keys is lost',
    context: death ? [death.message, ...death.context] : [],
  });
}

function missingKey(field: string): Failure {
  return new Failure({
    kind: 'MissingKey',
    code: 'MISSING_KEY',
    message: `the item is not a JSON object with the field \`${field}\``,
    hint: 'that field is the `key` of this step in the deploy file',
  });
}
