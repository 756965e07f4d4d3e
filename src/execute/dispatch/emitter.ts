import { Failure } from '../../events/failure.js';
import type { Farm } from '../../plan/plan.js';
import { Connection } from '../../relay/connection.js';
import { pathToField, valueAt } from '../../sdk/fields.js';
import { bucketOf, keyText } from '../../values/buckets.js';
import { Item } from '../../values/item.js';
import type { WholeValue } from '../../values/value.js';

/** It skips a BOM. */
const UTF8 = new TextDecoder();

/** Chooses a worker for each item of a farm that does not work on demand. */
export class Emitter {
  private count = 0;
  /** By worker: the process that has the state of its keys. */
  private readonly processes = new Map<number, Connection>();

  constructor(
    private readonly farm: Farm,
    private readonly workers: number,
  ) {}

  workerFor(key: string | undefined): number {
    return key === undefined ? this.count++ % this.workers : bucketOf(key, this.workers);
  }

  /**
   * The failure to give if the worker's process is not its first. A new process has lost the state
   * of its keys.
   */
  lostState(worker: number, connection: Connection): Failure | undefined {
    const first = this.processes.get(worker) ?? connection;
    this.processes.set(worker, first);
    return first === connection || this.farm.key === undefined
      ? undefined
      : keyStateLost(first.failure);
  }
}

export function keyOf(item: WholeValue | undefined, field: string): string | undefined {
  if (!(item instanceof Item)) return undefined;
  try {
    const { content } = item;
    const record: unknown = JSON.parse(
      typeof content === 'string' && content[0] !== '\ufeff' ? content : UTF8.decode(item.bytes()),
    );
    const hasIt = typeof record === 'object' && record !== null && Object.hasOwn(record, field);
    const path = hasIt ? [field] : field.includes('.') ? pathToField(record, field) : undefined;
    return path && keyText(valueAt(record, path));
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
    shared: death?.shared,
  });
}

export function missingKey(field: string): Failure {
  return new Failure({
    kind: 'MissingKey',
    code: 'MISSING_KEY',
    message: `the item is not a JSON object with the field \`${field}\``,
    hint: 'that field is the `key` of this step in the deploy file',
  });
}
