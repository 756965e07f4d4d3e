import type { RunCap, TypeName } from '../../sdk/spec.js';
import { runShape } from '../run.js';
import type { Block } from '../types.js';
import { checkOptions } from './options.js';
import { givesOutput, type BlockShape, SHAPE, blockShapeOf, single, takesInput } from './shape.js';
import { readerOf } from './streams.js';

export interface CapTypes {
  /** The type of each item. The default is `text`. */
  readonly in?: TypeName;
  readonly out?: TypeName;
  readonly description?: string;
}

/** A block with an input and an output is also a cap over a sequence of texts. */
export function blockOf<In, Out>(shape: BlockShape): Block<In, Out> {
  const cap = takesInput(shape) && givesOutput(shape) ? capOf(shape, {}) : {};
  return Object.freeze({ ...cap, [SHAPE]: shape }) as never;
}

/** The same block, as a cap whose items have other types than text. */
export function asCap<In, Out>(block: Block<In, Out>, types: CapTypes): Block<In, Out> {
  const shape = blockShapeOf(block, 'asCap');
  checkOptions(shape.name, types, ['in', 'out', 'description']);
  return Object.freeze({ ...capOf(shape, types), [SHAPE]: shape }) as never;
}

function capOf(shape: BlockShape, types: CapTypes): RunCap<AsyncIterable<unknown>> {
  const streams = { sequence: true, streaming: true };
  return {
    description: types.description ?? `the flow ${shape.name}`,
    in: { type: types.in ?? 'text', ...streams },
    out: { type: types.out ?? 'text', ...streams },
    async run(items, _, call) {
      const input = single('input', { form: 'source', code: readerOf(items) });
      const emit = (item: unknown): unknown => call.emit(item);
      const output = single('output', { form: 'function', code: emit, isSink: true });
      const stages = [input, shape, output];
      try {
        await runShape({ type: 'pipeline', name: shape.name, stages }, { signal: call.signal });
      } catch (thrown) {
        if (!(thrown instanceof AggregateError)) throw thrown;
        const [{ node, cause, message, ...facts }] = thrown.errors as [Record<string, unknown>];
        // An error from the SDK's own input or output is rethrown unchanged, so that the SDK knows
        // it.
        if (node === 'input' || node === 'output') throw cause;
        throw Object.assign(new Error(`node ${String(node)}: ${String(message)}`), facts);
      }
      call.enough();
    },
  };
}
