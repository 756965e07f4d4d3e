import { EXTENSIONS } from '../../src/caps/extensions.js';
import { Random, times } from './random.js';
import { styleOf } from './style.js';

/** From a seed: a machine, its inputs, how its caps behave, and what befalls the run. */
export function scenarioOf(seed, long) {
  const random = new Random(seed);
  const style = styleOf(random, long);
  const stopAt = random.chance(0.2) ? moment(random) : undefined;
  const inputs = times(style.inputCount, (at) => inputOf(`in${at}`, random, style));
  style.hasRawValues = inputs.some(({ kind }) => /one|pieces|reference/.test(kind));
  const nodes = inputs.map(({ name }) => name);
  const count = 1 + random.below(style.long ? 4 : 9);
  const steps = times(count, (index) => stepOf(index, nodes, random, style));
  const read = new Set(steps.flatMap(({ members }) => Object.values(members).flat()));
  for (const step of steps) if (step.farm) step.farm = farmOf(step, random, style);
  for (const feed of [...inputs, ...steps]) feed.endless = stopAt >= 0 && random.chance(0.7);
  return {
    text: steps.map(wiringOf).join('\n'),
    steps,
    inputs: inputs.filter(({ name }) => read.has(name)),
    stalls: style.stalls,
    unordered: style.unordered,
    maxCalls: long ? 1500 : 100,
    pools: times(2, () => ({ all: random.chance(style.pools / 3) ? 1 + random.below(3) : 0 })).map(
      (pools) => ({ ...pools, left: random.pick(1, 1, 2), right: random.pick(1, 1, 3) }),
    ),
    options: {
      mapFailure: random.chance(style.dropsItems) ? 'DropItem' : 'Fail',
      jobs: random.pick(undefined, undefined, 1, 2, 5),
      resultsPerFile: random.chance(0.5),
      resume: random.chance(0.1),
      farmOf: ({ name }) => steps.find((step) => step.name === name).farm,
      captureIntermediates: random.chance(0.04),
    },
    rig: rigOf(seed, random, style),
    writerDelay: random.pick(0, 0, 1, 30),
    stopAt,
    abortAt: random.chance(0.1) ? moment(random) : undefined,
    crashes: times(random.chance(0.12) ? 1 + random.below(3) : 0, () => ({
      at: moment(random),
      alias: random.pick(...steps).alias,
    })),
  };
}

const moment = (random) => random.next() * random.pick(0, 2, 10, 10, 60, 600);

function rigOf(seed, random, { long }) {
  return {
    seed: ~seed,
    batchSize: long ? undefined : random.pick(undefined, undefined, 2, 5),
    memoryLimit: random.pick(1 << 18, 1 << 18, 2000, 300, long ? 300 : 50),
    protocol: {
      extensions: extensionsOf(random),
      initialCredit: random.pick(32, 32, 4, 2, 1),
      maxChunk: random.pick(1 << 18, 1 << 18, 256, 24),
    },
    network: {
      delay: random.pick(0, 0.1, 0.1, 2),
      cuts: random.pick(0, 0.1, 0.5),
      capacity: random.pick(1 << 16, 1 << 16, 100),
    },
  };
}

function inputOf(name, random, { length, long, inputs }) {
  const kind = random.pick(...inputs.split(' '));
  const count = random.chance(0.9) ? length : random.below(5);
  return {
    name,
    kind,
    // Up to here a synthetic feed's bytes are text.
    length: kind === 'reference' ? Math.min(count, 100) : count,
    interval: random.pick(0, 0, long ? 0 : 5, 1),
  };
}

/** Each step has a cap of its own. It adds its targets to `nodes`. */
function stepOf(index, nodes, random, style) {
  const node = () => (random.chance(style.straight) ? nodes.at(-1) : random.pick(...nodes));
  const gathered = () => times(random.chance(0.25) ? 2 + random.below(2) : 1, node);
  const name = `n${index}`;
  const kind = random.pick(...style.kinds.split(' '));
  const takesSequence = /filter|fold|take|collect/.test(kind) || (kind === 'sink' && index % 2);
  const members = kind === 'source' ? {} : { input: takesSequence ? gathered() : [node()] };
  if (kind === 'collect' || kind === 'identity') {
    nodes.push(name);
    return { index, kind, name, alias: kind, members, takesSequence, outputs: [{ node: name }] };
  }
  if (kind !== 'source' && random.chance(style.arguments)) members.with = [random.pick(...nodes)];
  if (kind !== 'source' && random.chance(style.gathers)) members.all = gathered();
  const outputs = [];
  if (kind !== 'sink') outputs.push(outputOf(name, !/each|fold/.test(kind), random, style));
  if (kind !== 'sink' && kind !== 'source' && random.chance(style.sides)) {
    const side = outputOf(`${name}side`, random.chance(0.5), random, style);
    outputs.push({ ...side, name: 'side', node: random.chance(0.8) ? side.node : undefined });
  }
  nodes.push(...outputs.flatMap((output) => output.node ?? []).reverse());
  const retry = random.chance(style.policies) ? random.below(3) : 0;
  return {
    index,
    kind,
    name: kind === 'sink' ? `cap${index}` : name,
    alias: `cap${index}`,
    members,
    takesSequence: Boolean(takesSequence),
    streams: kind === 'take' || random.chance(style.streaming),
    outputs,
    required: { with: random.chance(0.6), all: random.chance(0.5) },
    limit: kind === 'take' ? 1 + random.below(4) : Infinity,
    retry,
    tolerant: random.chance(style.policies / 2),
    fault: random.chance(style.faults) ? faultOf(retry, random, style) : undefined,
    cartridge: random.below(style.cartridges),
    concurrency: random.chance(style.pools / 2) ? 1 + random.below(2) : undefined,
    pool: random.chance(style.pools) ? random.pick('left', 'right') : undefined,
    delay: random.chance(style.delays) ? random.pick(1, 5, 40) : 0,
    farm: random.chance(style.farms) || undefined,
    timed: random.chance(style.timed),
  };
}

function farmOf({ members, takesSequence }, random, style) {
  const isRecord = members.input && !takesSequence && !style.hasRawValues;
  const emit = random.pick(
    'on_demand',
    'on_demand',
    'round_robin',
    ...(isRecord ? ['key', 'key'] : []),
  );
  const collect = style.unordered && random.chance(0.6) ? 'first_come' : 'ordered';
  return { workers: random.pick(1, 2, 2, 3), emit, key: emit === 'key' ? 'k' : undefined, collect };
}

function outputOf(node, sequence, random, style) {
  return {
    node,
    sequence,
    streaming: random.chance(style.streaming),
    optional: random.chance(style.optional),
    /** Otherwise the number of items depends on the data. */
    regular: random.chance(0.7),
    length: style.long && random.chance(0.5) ? 2 : style.length,
    padding: random.pick(0, 0, 0, 0, 70, style.long ? 0 : 400),
  };
}

function faultOf(retry, random, { rarities }) {
  const passing = retry > 0 && random.chance(0.6);
  return {
    /** It strikes one input in so many. */
    rarity: random.pick(...rarities),
    /** After the first item, and not after the last. */
    early: random.chance(0.5),
    attempts: passing ? 1 + random.below(retry) : Infinity,
    class: random.pick('resource', 'environment', 'internal', passing ? 'internal' : 'input'),
  };
}

function wiringOf({ alias, members, outputs, retry, tolerant }) {
  const sources = Object.entries(members).flatMap(([argument, nodes]) =>
    nodes.map((node) => `${argument}=${node}`),
  );
  const policy = [retry && `retry=${retry}`, tolerant && 'on_error=absent'].filter(Boolean);
  const targets = outputs.flatMap(({ name, node }) => (!node ? [] : name ? `side=${node}` : node));
  const step = policy.length > 0 ? `${alias}{${policy.join(', ')}}` : alias;
  return `(${sources.join(', ')}) -> ${step} -> (${targets.join(', ')})`;
}

/** All, none, or some: another language may have any of them without the rest. */
function extensionsOf(random) {
  const chance = random.pick(1, 1, 1, 0, 0.5);
  return new Set(Object.keys(EXTENSIONS).filter(() => random.chance(chance)));
}
