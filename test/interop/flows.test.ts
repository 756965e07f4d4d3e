// Tolquane is the oracle: flows.py builds the same graphs from the same descriptions.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import * as flow from 'capdag/flow';

import { range, sorted, through } from '../flow/support.js';

const NODES = {
  whose: (item, ctx) => ctx.send([ctx.index, item]),
  *uneven(items) {
    for (let copy = 0; copy < items.length % 3; copy++) yield items.map((n) => n * 2);
  },
  collatz: ([n, steps]) => [n % 2 === 0 ? n / 2 : 3 * n + 1, steps + 1],
  route: (pair, ctx) => (pair[0] === 1 ? ctx.send(pair[1]) : ctx.feedback(pair)),
  Sum: class {
    total = 0;
    onItem(n) {
      this.total += n;
      return flow.SKIP;
    }
    onEnd(ctx) {
      ctx.send([ctx.index, this.total]);
    }
  },
  double: (n) => n * 2,
  odd: (n) => (n % 2 ? n : flow.SKIP),
  r: (item) => ['R', item],
  g: (item) => ['G', item],
  size: (items) => items.length,
};
const CODE = ['key', 'emitter', 'collector', 'R', 'G'];

/** A node's name, or `[block, …parts, options]`. */
function build(spec) {
  if (typeof spec === 'string') return NODES[spec];
  const given = Object.entries(spec.at(-1));
  const options = given.map(([key, value]) => [
    key,
    CODE.includes(key) && value ? NODES[value] : value,
  ]);
  const parts = spec.slice(1, -1).map(build);
  return flow[spec[0]](...parts, ...(given.length > 0 ? [Object.fromEntries(options)] : []));
}

const farm = (worker, workers, more = {}) => ['farm', worker, { workers, ...more }];
const cases = [];
const add = (graph, items, inOrder = false) => cases.push({ graph, items, inOrder });

const lists = range(14).map(range);
for (const emit of ['round_robin', 'broadcast', 'scatter', 'on_demand', 'key']) {
  // With these, which worker gets an item is up to the timing or the hash.
  const isFixed = emit !== 'on_demand' && emit !== 'key';
  for (const collect of ['first_come', 'round_robin', 'gather', 'ordered']) {
    const options = {
      emit,
      ...(emit === 'key' && { key: 'size' }),
      ...(collect === 'ordered' ? { ordered: true } : { collect }),
    };
    const inOrder = collect === 'round_robin' ? isFixed : collect !== 'first_come';
    for (const worker of isFixed ? ['uneven', 'whose'] : ['uneven'])
      add(farm(worker, 3, options), lists, inOrder);
  }
}
for (const merge of [false, true]) {
  for (const ends of [{}, { R: 'r' }, { G: 'g' }, { R: 'r', G: 'g' }]) {
    // One node between the farms deals in the order in which items happen to reach it.
    const right = merge && Object.keys(ends).length > 0 ? 'r' : 'whose';
    for (const width of [2, 3])
      add(['all2all', farm('whose', 2), farm(right, width), { ...ends, merge }], range(25));
  }
}
add(farm(farm('whose', 3), 2), range(25));
add(farm(farm('Sum', 2), 3), range(25));
add(
  farm(['pipeline', 'odd', farm('double', 2, { ordered: true }), 'r', {}], 2, {
    emit: 'broadcast',
  }),
  range(25),
);
add(farm(['comb', 'odd', 'double', {}], 3), range(25));
add(farm('double', 3, { ordered: true, emitter: 'odd', collector: 'r' }), range(25), true);
add(
  ['pipeline', farm('whose', 2, { collector: false }), farm('whose', 2, { emitter: false }), {}],
  range(25),
);
add(['optimize', ['pipeline', 'odd', farm('double', 2), 'r', {}], {}], range(25));
const starts = range(30).map((n) => [n + 2, 0]);
const loop = ['feedback', farm('collatz', 3, { collector: 'route' }), {}];
add(loop, starts);
add(farm(loop, 2), starts);
add(['feedback', ['pipeline', 'collatz', 'route', {}], {}], starts);
add(
  ['feedback', ['all2all', farm('collatz', 2), farm('route', 3, { collector: false }), {}], {}],
  starts,
);

const script = fileURLToPath(new URL('flows.py', import.meta.url));
const answers = JSON.parse(execFileSync('python3', [script], { input: JSON.stringify(cases) }));

cases.forEach(({ graph, items, inOrder }, at) => {
  test(JSON.stringify(graph), async () => {
    const theirs = answers[at];
    if (theirs === 'refused') return assert.throws(() => build(graph), { kind: 'InvalidGraph' });
    assert.ok(theirs.length > 0);
    for (const runtime of ['async', 'sync']) {
      const ours = await through(build(graph), items, { runtime });
      assert.deepEqual(inOrder ? ours : sorted(ours), inOrder ? theirs : sorted(theirs));
    }
  });
});
