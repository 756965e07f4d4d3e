import { usage } from '../events/failure.js';
import type { MachinePlan, PlannedInput, Read } from '../plan/plan.js';
import { Column } from '../values/column.js';
import { isFeed } from '../values/feed.js';
import type { ItemStream } from '../values/item-stream.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item } from '../values/item.js';
import { SyntheticFeed } from '../values/live-feed.js';
import { LiveReference } from '../values/live-selector.js';
import { isWhole, Sequence } from '../values/value.js';
import { ignore } from '../async/waiting.js';
import type { Batch } from './batch.js';
import { NodeWriter } from './node-writer.js';
import type { ExecuteOptions, InputValue } from './options.js';

/** Each input has exactly one value, of the shape that was planned, and nothing else is given. */
export function checkInputs(
  plan: MachinePlan,
  given: ReadonlyMap<string, InputValue>,
  { openDevice }: ExecuteOptions = {},
): void {
  if (typeof given.get !== 'function') throw usage('`inputs` must be a Map');
  const known = new Set(plan.machine.inputs);
  const stray = [...given.keys()].find((name) => !known.has(name));
  if (stray !== undefined) throw usage(`the machine has no input \`${stray}\``);
  for (const input of plan.inputs) {
    const value = given.get(input.name);
    if (value === undefined) throw usage(`the input \`${input.name}\` has no value`);
    if (!isInputValue(value)) {
      const hint =
        'give text or bytes as `new Item(content)`, and several as `new Sequence(items)`';
      throw usage(`the input \`${input.name}\` is no Item, Sequence or ItemStream`, hint);
    }
    const isOurs = value instanceof LiveReference && !input.handedOver;
    if (isOurs && !value.selector && !(value.device && openDevice))
      throw usage(`nothing can open ${value.urn.toString()} for the input \`${input.name}\``);
    const [planned, actual] = [describe(input), describe(valueShapeOf(value))];
    if (planned !== actual) {
      throw usage(`the input \`${input.name}\` was planned as ${planned}, but is ${actual}`);
    }
  }
}

/** The library is also called from JavaScript. */
function isInputValue(value: unknown): boolean {
  if (value instanceof Item)
    return typeof value.content === 'string' || typeof value.content === 'object';
  return value instanceof Sequence || value instanceof LiveReference || 'read' in Object(value);
}

type ValueShape = Pick<PlannedInput, 'sequence' | 'live' | 'reference'>;

export function valueShapeOf(value: InputValue): ValueShape {
  if (value instanceof LiveReference) return { sequence: true, live: true, reference: true };
  if (isWhole(value)) return { sequence: !(value instanceof Item), live: false, reference: false };
  return { sequence: value.isSequence, live: true, reference: false };
}

function describe({ sequence, live, reference }: ValueShape): string {
  if (reference) return 'a live reference';
  return `a ${live ? 'live' : 'whole'} ${sequence ? 'sequence' : 'value'}`;
}

/** Returns a function to call when the run has ended. */
export function bindInput(input: PlannedInput, value: InputValue, root: Batch): () => void {
  const { feeds, runtime, scope, options } = root.context;
  const cell = root.cell(input.name);
  root.files.set(input.name, [
    root.context.options.sources?.get(input.name) ??
      (value instanceof Item ? value.source : undefined),
  ]);
  if (value instanceof LiveReference && input.handedOver) {
    cell.offer(cell.readers[0] as Read, 0, value);
  } else if (value instanceof LiveReference) {
    const { selector, device } = value;
    const feed = selector
      ? new SyntheticFeed(selector, runtime.clock)
      : options.openDevice!(device!);
    const forget = feeds.addLiveInput(() => feed.stop());
    scope.spawn(pump(input, feed, root, snapshots(input, root)).finally(forget));
  } else if (isWhole(value)) {
    cell.set([0], Column.of([value.retain()]));
  } else {
    scope.spawn(pump(input, value, root));
    // A pipe stays on the list after its end: the Ctrl-C that stops the run may have ended it.
    if (isFeed(value)) return feeds.addLiveInput(() => value.stop());
  }
  return ignore;
}

async function pump(
  { name }: PlannedInput,
  stream: ItemStream,
  root: Batch,
  onItems?: (items: ItemBatch) => void,
): Promise<void> {
  try {
    await new NodeWriter(root, name, 0, stream.isSequence).pump(stream, { onItems });
  } catch (thrown) {
    root.scope.fail(thrown);
  } finally {
    stream.close();
  }
}

function snapshots({ name }: PlannedInput, { context }: Batch): (items: ItemBatch) => void {
  let count = 0;
  return (delivered) => {
    const items = delivered.items.map(({ roughSize, meta }) => ({
      index: count++,
      bytes: roughSize,
      meta,
    }));
    context.emit({ type: 'feed_items', input: name, items });
    for (const { meta } of items) {
      const gap = meta?.gap as { dropped: number } | undefined;
      if (gap === undefined) continue;
      const message = `the feed ${name} was not read in time, and dropped ${gap.dropped} item(s)`;
      context.emit({ type: 'log', level: 'warn', message });
    }
  };
}
