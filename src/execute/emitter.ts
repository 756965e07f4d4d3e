import { Failure } from '../events/failure.js';
import type { Farm } from '../plan/plan.js';
import type { Argument } from '../relay/request-input.js';
import { bucketOf } from '../stream/buckets.js';
import { Item } from '../stream/item.js';

/** It skips a BOM. */
const UTF8 = new TextDecoder();

/** Chooses a worker for each item of a farm that does not work on demand. */
export class Emitter {
  private count = 0;

  constructor(
    private readonly farm: Farm,
    private readonly workers: number,
  ) {}

  workerFor(item: Argument | undefined): number {
    const { key } = this.farm;
    return key === undefined
      ? this.count++ % this.workers
      : bucketOf(keyOf(item, key), this.workers);
  }
}

function keyOf(item: Argument | undefined, field: string): unknown {
  let record: unknown;
  try {
    record = item instanceof Item && JSON.parse(UTF8.decode(item.bytes()));
  } catch {
    // It is refused below, like any other item that has no such field.
  }
  if (typeof record === 'object' && record !== null && Object.hasOwn(record, field)) {
    return (record as Record<string, unknown>)[field];
  }
  throw new Failure({
    kind: 'MissingKey',
    code: 'MISSING_KEY',
    message: `the item is not a JSON object with the field \`${field}\``,
    hint: 'that field is the `key` of this step in the deploy file',
  });
}
