import {
  type FarmShape,
  type FeedbackShape,
  givesOutput,
  keepsOrder,
  pooledWorker,
  type BlockShape,
  takesInput,
} from '../blocks/shape.js';
import { miswired } from '../errors.js';
import type { EdgeOptions } from '../types.js';
import { GraphBuilder, type BlockEnds, type FarmPosition } from './builder.js';
import type { WiredGraph } from './graph.js';

/** A pure function of the shape. Unless it may be `open`, every port must be connected. */
export function wire(shape: BlockShape, defaults: EdgeOptions = {}, open = false): WiredGraph {
  const builder = new GraphBuilder(defaults);
  const { heads, tails } = wireBlock(builder, shape, { prefix: '', farms: [] });
  if (!open && takesInput(shape)) {
    const fix = 'put a source(…) before it, or feed it with session()';
    throw miswired(heads[0]!.name, 'has an input that nothing feeds', fix);
  }
  if (!open && givesOutput(shape)) {
    const fix = 'put a sink(…) after it, or wrap it in sink() if its results do not matter';
    throw miswired(tails[0]!.name, 'has an output that nothing reads', fix);
  }
  const { nodes, edges, loops, notes } = builder;
  return { nodes, edges, loops, notes };
}

function wireBlock(builder: GraphBuilder, shape: BlockShape, position: FarmPosition): BlockEnds {
  switch (shape.type) {
    case 'node':
      return builder.add(shape, builder.claim(position.prefix + shape.name), position);
    case 'farm':
      return wireFarm(builder, shape, position);
    case 'feedback':
      return wireLoop(builder, shape, position);
    case 'pipeline': {
      if (shape.note) builder.notes.push(shape.note);
      const stages = shape.stages.map((stage) => wireBlock(builder, stage, position));
      stages.slice(1).forEach((stage, at) => builder.connect(stages[at]!, stage));
      return { ...stages[0]!, tails: stages.at(-1)!.tails };
    }
  }
}

function wireFarm(builder: GraphBuilder, farm: FarmShape, outer: FarmPosition): BlockEnds {
  const { deal, collect, capacity, batch } = farm;
  const name = builder.claim(outer.prefix + farm.name);
  const position = { ...outer, farms: [...outer.farms, name] };
  const pooled = pooledWorker(farm);
  if (pooled) {
    const pool = { width: farm.workers.length, ordered: collect === 'ordered' };
    return builder.add({ capacity, batch, ...pooled }, name, position, { pool, movable: false });
  }
  const end = (role: 'emitter' | 'collector', more: object): BlockEnds | undefined =>
    farm[role] &&
    builder.add(farm[role], builder.claim(`${name}.${role}`), position, {
      ...more,
      movable: false,
    });

  const emitter = end('emitter', { deal });
  const workers = farm.workers.map((shape, worker) => {
    const inside = { ...position, prefix: `${name}.${worker}.`, worker };
    if (shape.type === 'node')
      return builder.add(shape, builder.claim(`${name}.${worker}`), inside);
    const ends = wireBlock(builder, shape, inside);
    if (
      (takesInput(shape) && ends.heads.length > 1) ||
      (givesOutput(shape) && ends.tails.length > 1)
    ) {
      const fix = 'keep the emitter and the collector at the two ends of the worker';
      throw miswired(name, 'has a worker with several inputs or outputs', fix);
    }
    return ends;
  });
  const collector = end('collector', { collect });

  const heads = workers.flatMap((worker) => worker.heads);
  const tails = workers.flatMap((worker) => worker.tails);
  const [from, to] = [emitter?.tails[0], collector?.heads[0]];
  const results = keepsOrder(farm) ? 'tagged' : 'data';
  if (from) for (const head of heads) builder.link(from, head, 'farm', 'data', farm);
  if (to) for (const tail of tails) builder.link(tail, to, 'farm', results, farm);
  if (from && to && keepsOrder(farm)) builder.link(from, to, 'farm', 'order', farm);
  return { heads: from ? [from] : heads, tails: to ? [to] : tails, wants: from ? undefined : farm };
}

function wireLoop(builder: GraphBuilder, loop: FeedbackShape, position: FarmPosition): BlockEnds {
  const [firstNode, firstEdge] = [builder.nodes.length, builder.edges.length];
  const ends = wireBlock(builder, loop.body, position);
  const taken = builder.edges.slice(firstEdge).filter(({ kind }) => kind === 'feedback');
  const twice = ends.tails.find(({ id }) => taken.some(({ from }) => from === id));
  if (twice) {
    const fix = 'end the outer loop with a node of its own, which calls ctx.feedback()';
    throw miswired(twice.name, 'is the last stage of two loops', fix);
  }
  const firstBack = builder.edges.length;
  builder.connect(ends, ends, 'feedback', loop);
  const ids = (list: readonly { id: number }[], from: number): number[] =>
    list.slice(from).map(({ id }) => id);
  builder.loops.push({
    name: position.prefix + loop.name,
    nodes: ids(builder.nodes, firstNode),
    inner: ids(builder.edges, firstEdge),
    back: ids(builder.edges, firstBack),
  });
  return ends;
}
