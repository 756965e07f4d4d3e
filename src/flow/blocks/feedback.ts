import { miswired } from '../errors.js';
import type { Block, NodeOptions, Stage } from '../types.js';
import { blockOf } from './block.js';
import { checkOptions, NODE_KEYS } from './options.js';
import { blockShapeOf, takesInput } from './shape.js';

/** Wires the block's last stage back to its first. The options are those of the edges back. */
export function feedback<In, Out>(body: Stage<In, Out>, options: NodeOptions = {}): Block<In, Out> {
  const shape = blockShapeOf(body, 'feedback');
  checkOptions(shape.name, options, NODE_KEYS);
  if (!takesInput(shape)) {
    const fix = 'put the source before the loop: pipeline(source, feedback(…))';
    throw miswired(shape.name, 'is a source, so nothing can be fed back to it', fix);
  }
  return blockOf({ ...options, type: 'feedback', name: options.name ?? shape.name, body: shape });
}
