/** The odds that one scenario is drawn with. A theme makes some rare meeting of rules common. */
export function styleOf(random, long) {
  const theme = random.pick(
    anything,
    long ? batches : anything,
    streams,
    zips,
    batches,
    policies,
    farms,
    nests,
  );
  return {
    long,
    /** Most sequences are this long, so that most zips fit. */
    length: long ? 270 + random.below(200) : random.pick(0, 1, 2, 3, 3, 4, 6, 12),
    /** Feeds and writers may pause for longer than every time limit. */
    stalls: random.chance(0.1),
    ...anything(random),
    ...theme(random, long),
    ...(long && { inputs: 'sequence feed files', inputCount: 1 }),
  };
}

function anything(random) {
  return {
    kinds:
      'each each each each split split filter filter fold fold take sink source collect identity',
    inputs: 'one sequence sequence files feed feed pieces reference',
    inputCount: random.pick(1, 1, 2, 3),
    /** A step reads the one before it. */
    straight: 0.55,
    arguments: random.pick(0.05, 0.3, 0.7),
    gathers: random.pick(0, 0.15, 0.3),
    sides: 0.15,
    optional: random.pick(0, 0.15, 0.4),
    streaming: random.pick(0.1, 0.6, 0.6, 1),
    faults: random.pick(0, 0.15, 0.3, 0.6),
    rarities: [1, 3, 3, 4, 8, 40],
    policies: random.pick(0, 0, 0.3, 0.8),
    dropsItems: 0.5,
    pools: random.pick(0, 0, 0.4, 0.9),
    cartridges: random.pick(1, 2, 2),
    farms: random.pick(0, 0, 0, 0, 0, 0.6),
    delays: random.pick(0, 0, 0.4, 1),
    timed: random.pick(0, 0.5, 1),
  };
}

function streams(random) {
  return {
    kinds: 'each each each split filter filter filter fold take take sink source collect',
    inputs: 'feed feed pieces reference',
    streaming: random.pick(0.8, 1),
    policies: random.pick(0, 0.1),
  };
}

function zips(random, long) {
  return {
    ...(!long && { length: 3 + random.below(4) }),
    kinds: 'each each each each each each each each split fold fold collect collect',
    inputs: 'sequence sequence feed',
    inputCount: 2,
    straight: 0.5,
    arguments: 0.5,
    gathers: 0,
    optional: random.pick(0, 0, 0.3),
    faults: 0.3,
    rarities: [4],
    policies: 0,
    dropsItems: 0.9,
  };
}

function batches(random, long) {
  return {
    ...(!long && { length: 4 + random.below(12) }),
    kinds: 'each each each each each each each each each split fold take sink',
    inputs: 'sequence feed feed',
    inputCount: 1,
    straight: 0.85,
    arguments: 0.03,
    gathers: 0,
    sides: 0.03,
    optional: 0.1,
    streaming: random.pick(0, 0, 0.3),
    rarities: [5, 20, 40],
    policies: 0,
    timed: random.pick(0, 0, 0.5),
  };
}

function policies(random, long) {
  return {
    ...batches(random, long),
    faults: 0.6,
    rarities: [3, 5, 20],
    policies: 0.7,
    arguments: 0.3,
  };
}

/** With no step that takes a sequence, the order of results changes none of them. */
function farms(random, long) {
  const unordered = random.chance(0.4);
  return {
    ...policies(random, long),
    ...(unordered && { kinds: 'each each each split' }),
    unordered,
    policies: random.pick(0, 0.7),
    farms: 0.7,
  };
}

function nests(random, long) {
  return {
    ...batches(random, long),
    ...(!long && { length: 2 + random.below(4) }),
    kinds: 'each each each split split filter fold fold take sink collect',
    arguments: random.pick(0, 0.3),
    gathers: random.pick(0, 0.1),
    streaming: random.pick(0, 0.5, 1),
    policies: random.pick(0, 0.3),
  };
}
