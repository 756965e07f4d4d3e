import {
  type FarmShape,
  type FeedbackShape,
  givesOutput,
  keepsOrder,
  pooledWorker,
  type Shape,
  takesInput,
} from '../blocks/shape.js';
import { miswired } from '../errors.js';
import type { EdgeOptions } from '../types.js';
import { Draft, type Ends, type Place } from './draft.js';
import type { WiredGraph } from './graph.js';

/** A pure function of the shape. Unless it may be `open`, every port must be connected. */
export function wire(shape: Shape, defaults: EdgeOptions = {}, open = false): WiredGraph {
  const draft = new Draft(defaults);
  const { heads, tails } = wireBlock(draft, shape, { prefix: '', farms: [] });
  if (!open && takesInput(shape)) {
    const fix = 'put a source(…) before it, or feed it with session()';
    throw miswired(heads[0]!.name, 'has an input that nothing feeds', fix);
  }
  if (!open && givesOutput(shape)) {
    const fix = 'put a sink(…) after it, or wrap it in sink() if its results do not matter';
    throw miswired(tails[0]!.name, 'has an output that nothing reads', fix);
  }
  const { nodes, edges, loops, notes } = draft;
  return { nodes, edges, loops, notes };
}

function wireBlock(draft: Draft, shape: Shape, place: Place): Ends {
  switch (shape.type) {
    case 'node':
      return draft.add(shape, draft.claim(place.prefix + shape.name), place);
    case 'farm':
      return wireFarm(draft, shape, place);
    case 'feedback':
      return wireLoop(draft, shape, place);
    case 'pipeline': {
      if (shape.note) draft.notes.push(shape.note);
      const stages = shape.stages.map((stage) => wireBlock(draft, stage, place));
      stages.slice(1).forEach((stage, at) => draft.connect(stages[at]!, stage));
      return { ...stages[0]!, tails: stages.at(-1)!.tails };
    }
  }
}

function wireFarm(draft: Draft, farm: FarmShape, outer: Place): Ends {
  const { deal, collect, capacity, batch } = farm;
  const name = draft.claim(outer.prefix + farm.name);
  const place = { ...outer, farms: [...outer.farms, name] };
  const pooled = pooledWorker(farm);
  if (pooled) {
    const pool = { width: farm.workers.length, ordered: collect === 'ordered' };
    return draft.add({ capacity, batch, ...pooled }, name, place, { pool, movable: false });
  }
  const end = (role: 'emitter' | 'collector', more: object): Ends | undefined =>
    farm[role] &&
    draft.add(farm[role], draft.claim(`${name}.${role}`), place, { ...more, movable: false });

  const emitter = end('emitter', { deal });
  const workers = farm.workers.map((shape, worker) => {
    const inside = { ...place, prefix: `${name}.${worker}.`, worker };
    if (shape.type === 'node') return draft.add(shape, draft.claim(`${name}.${worker}`), inside);
    const ends = wireBlock(draft, shape, inside);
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
  if (from) for (const head of heads) draft.link(from, head, 'farm', 'data', farm);
  if (to) for (const tail of tails) draft.link(tail, to, 'farm', results, farm);
  if (from && to && keepsOrder(farm)) draft.link(from, to, 'farm', 'order', farm);
  return { heads: from ? [from] : heads, tails: to ? [to] : tails, wants: from ? undefined : farm };
}

function wireLoop(draft: Draft, loop: FeedbackShape, place: Place): Ends {
  const [firstNode, firstEdge] = [draft.nodes.length, draft.edges.length];
  const ends = wireBlock(draft, loop.body, place);
  const taken = draft.edges.slice(firstEdge).filter(({ kind }) => kind === 'feedback');
  const twice = ends.tails.find(({ id }) => taken.some(({ from }) => from === id));
  if (twice) {
    const fix = 'end the outer loop with a node of its own, which calls ctx.feedback()';
    throw miswired(twice.name, 'is the last stage of two loops', fix);
  }
  const firstBack = draft.edges.length;
  draft.connect(ends, ends, 'feedback', loop);
  const ids = (list: readonly { id: number }[], from: number): number[] =>
    list.slice(from).map(({ id }) => id);
  draft.loops.push({
    name: place.prefix + loop.name,
    nodes: ids(draft.nodes, firstNode),
    inner: ids(draft.edges, firstEdge),
    back: ids(draft.edges, firstBack),
  });
  return ends;
}
