import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';

import {
  all2all,
  check,
  comb,
  explain,
  factory,
  farm,
  feedback,
  fromIterable,
  node,
  optimize,
  pipeline,
  raw,
  run,
  session,
  sink,
  SKIP,
  source,
  toList,
} from 'capdag/flow';
import fc from 'fast-check';

import { deferred } from '../../src/async/waiting.js';
import { failures, onBoth, range, same, sorted, through } from './support.js';

const whose = (item, ctx) => ctx.send([ctx.index, item]);
const rules = (block) => [...new Set(explain(block).match(/(?<=\[)[^\]]+/g))];

test('a pipeline picks its rule by the widths that meet', () => {
  const out = (workers) => farm(same, { workers, collector: false });
  const into = (workers) => farm(same, { workers, emitter: false });
  const cases = [
    [same, same, '1-1'],
    [same, into(2), '1xN'],
    [out(2), same, 'Nx1'],
    [out(2), into(2), 'N-N'],
    [out(2), into(3), 'NxM'],
  ];
  for (const [left, right, rule] of cases) {
    assert.deepEqual(
      rules(pipeline(left, right)).filter((each) => each !== 'farm'),
      [rule],
    );
  }
});

onBoth('emit and collect', async (options) => {
  const dealt = (settings, items) =>
    through(farm(whose, { workers: 2, ...settings }), items, options);
  assert.deepEqual(
    sorted(await dealt({}, 'abc')),
    sorted([
      [0, 'a'],
      [1, 'b'],
      [0, 'c'],
    ]),
  );
  assert.deepEqual(await dealt({ emit: 'broadcast', collect: 'round_robin' }, 'ab'), [
    [0, 'a'],
    [1, 'a'],
    [0, 'b'],
    [1, 'b'],
  ]);
  assert.deepEqual(await dealt({ emit: 'scatter', ordered: true }, [[1, 2, 3]]), [
    [0, [1, 2]],
    [1, [3]],
  ]);
  const keyed = await dealt({ workers: 5, key: (n) => ({ rest: n % 20 }) }, range(200));
  assert.equal(new Set(keyed.map(([worker, n]) => `${worker} ${n % 20}`)).size, 20);
  assert.ok(new Set(keyed.map(([worker]) => worker)).size > 1);
});

test('equal keys go to one worker, in whatever order their fields were set', async () => {
  const keys = range(20).flatMap((n) => [
    { a: n, b: 1n },
    { b: 1n, a: n },
  ]);
  const workers = await through(
    farm((_, ctx) => ctx.index, { key: same, ordered: true }),
    keys,
  );
  assert.deepEqual(
    workers,
    range(40).map((at) => workers[at - (at % 2)]),
  );
  assert.ok(new Set(workers).size > 1);
});

test('a key that is a promise is an error', async () => {
  const [error] = await failures(through(farm(same, { key: async (n) => n }), [1]));
  assert.equal(error.kind, 'AsyncKey');
});

onBoth('scatter gives views of a typed array, and gather joins them', async (options) => {
  const whole = Float64Array.from(range(7));
  const square = (piece) => {
    assert.equal(piece.buffer, whole.buffer);
    return piece.map((n) => n * n);
  };
  const block = farm(square, { workers: 3, emit: 'scatter', collect: 'gather' });
  assert.deepEqual(await through(block, [whole], options), [whole.map((n) => n * n)]);
});

test('on demand, a slow worker holds only its prefetch', async () => {
  for (const prefetch of [1, 3]) {
    const gate = deferred();
    const work = factory((index) => async () => (index === 0 && (await gate.promise), index));
    const open = session(farm(work, { workers: 2, emit: 'on_demand', prefetch }));
    await Promise.all(range(20).map((n) => open.put(n)));
    for (let n = 0; n < 20 - prefetch; n++) assert.equal(await open.get(), 1);
    gate.resolve();
    assert.ok(
      (await open.close()).nodes[`${explain(work).match(/\w+(?=:)/)}.0`].itemsIn <= prefetch,
    );
  }
});

test('a farm of one async function is one pool, as wide as asked', async () => {
  let [running, most] = [0, 0];
  async function fetchOne(n) {
    most = Math.max(most, ++running);
    for (let turns = 0; turns < 1 + ((n * 7) % 5); turns++) await setImmediate();
    running--;
    return n % 10 === 0 ? SKIP : n;
  }
  const pool = farm(fetchOne, { workers: 50, ordered: true });
  assert.match(explain(pool), /^nodes\n {2}fetchOne: ordered pool of 50\nedges$/);
  assert.deepEqual(
    await through(pool, range(3000)),
    range(3000).filter((n) => n % 10),
  );
  assert.equal(most, 50);
});

onBoth('custom ends, and a list of workers', async (options) => {
  const block = farm([(n) => `even ${n}`, (n) => `odd ${n}`], {
    ordered: true,
    emitter: (n, ctx) => ctx.to(n % 2, n),
    collector: (text, ctx) => ctx.send(`${text} from ${ctx.source}`),
  });
  assert.deepEqual(await through(block, [1, 3, 2], options), [
    'odd 1 from 1',
    'odd 3 from 1',
    'even 2 from 0',
  ]);
});

onBoth("all2all shuffles by the right farm's key", async (options) => {
  for (const more of [{}, { merge: true }, { R: same, merge: true }, { R: same, G: same }]) {
    const block = all2all(
      farm(same, { workers: 3 }),
      farm(whose, { workers: 3, key: (n) => n % 7 }),
      more,
    );
    const got = await through(block, range(100), options);
    assert.equal(got.length, 100);
    assert.equal(new Set(got.map(([worker, n]) => `${worker} ${n % 7}`)).size, 7);
  }
});

test('the sync runtime gives one order, whatever the timing', async () => {
  const orders = new Set();
  for (const salt of [1, 2, 3]) {
    const dawdle = async (n, ctx) => {
      for (let turns = (n * salt) % 4; turns > 0; turns--) await setImmediate();
      await ctx.send(n);
    };
    const block = farm(dawdle, { workers: 3, emit: 'on_demand' });
    orders.add(String(await through(block, range(60), { runtime: 'sync', capacity: 4 })));
  }
  assert.equal(orders.size, 1);
});

test('optimize leaves fewer nodes', () => {
  const count = (block) => explain(block).split('\nedges')[0].split('\n').length - 1;
  const two = (more) => farm(same, { workers: 2, ...more });
  const cases = [
    [pipeline(same, two()), 5, 4],
    [pipeline(two(), same), 5, 4],
    [pipeline(two({ ordered: true }), same), 5, 4],
    [farm(two(), { workers: 2 }), 10, 6],
    [pipeline(two(), two()), 8, 7],
    [pipeline(whose, two(), whose), 6, 6],
  ];
  for (const [block, before, after] of cases) {
    assert.deepEqual([count(block), count(optimize(block))], [before, after]);
  }
  assert.equal(count(optimize(pipeline(two(), two()), { all2all: true })), 6);
});

test('any composition gives what its functions give one after another', async () => {
  const leaves = [
    [(n) => n + 1, (n) => [n + 1]],
    [async (n) => (n % 3 ? n : SKIP), (n) => (n % 3 ? [n] : [])],
    [
      function* (n) {
        yield* n % 4 ? [n] : [n, n * 2 + 1];
      },
      (n) => (n % 4 ? [n] : [n, n * 2 + 1]),
    ],
    [async (n, ctx) => void (await ctx.send(n * 3)), (n) => [n * 3]],
    [(n, ctx) => (n % 5 ? [n] : [n, 1, 2]).forEach(ctx.send), (n) => (n % 5 ? [n] : [n, 1, 2])],
  ].map(([block, model]) => ({ block, model, ordered: true }));
  const then = (a, b) => (n) => a.model(n).flatMap(b.model);
  const dealing = fc
    .record({
      workers: fc.integer({ min: 1, max: 3 }),
      emit: fc.constantFrom('round_robin', 'on_demand', 'key'),
    })
    .map((o) => (o.emit === 'key' ? { ...o, key: (n) => n % 5 } : o));
  const leaf = fc.constantFrom(...leaves);
  const single = fc.oneof(
    leaf,
    fc
      .tuple(leaf, leaf)
      .map(([a, b]) => ({ block: comb(a.block, b.block), model: then(a, b), ordered: true })),
  );
  const toOdd = (n, ctx) => (n > 0 && n % 2 === 0 ? ctx.feedback(n / 2) : ctx.send(n));
  const oddPart = (n) => (n > 0 && n % 2 === 0 ? oddPart(n / 2) : n);
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 3 },
      single,
      fc
        .tuple(single, dealing)
        .map(([a, o]) => ({ ...a, block: farm(a.block, { ...o, ordered: true }) })),
      fc
        .tuple(tie('tree'), dealing)
        .map(([a, o]) => ({ ...a, block: farm(a.block, o), ordered: false })),
      fc.tuple(tie('tree'), tie('tree')).map(([a, b]) => ({
        block: pipeline(a.block, b.block),
        model: then(a, b),
        ordered: a.ordered && b.ordered,
      })),
      fc
        .tuple(tie('tree'), tie('tree'), dealing, dealing, fc.boolean())
        .map(([a, b, o, p, merge]) => ({
          block: all2all(farm(a.block, o), farm(b.block, p), { merge }),
          model: then(a, b),
        })),
      dealing.map((o) => ({
        block: feedback(farm(same, { ...o, collector: toOdd })),
        model: (n) => [oddPart(n)],
      })),
    ),
  }));
  const options = fc.record({
    runtime: fc.constantFrom('async', 'sync'),
    capacity: fc.constantFrom(1, 2, 7, 1024),
    batch: fc.constantFrom(1, 3, 256),
  });
  const property = fc.asyncProperty(
    tree,
    options,
    fc.boolean(),
    async ({ block, model, ordered }, chosen, tuned) => {
      const got = await through(
        tuned ? optimize(block, { all2all: true }) : block,
        range(40),
        chosen,
      );
      const expected = range(40).flatMap(model);
      assert.deepEqual(
        ordered ? got : sorted(got),
        ordered ? expected : sorted(expected),
        explain(block),
      );
    },
  );
  await fc.assert(property, { seed: 9, numRuns: 300 });
});

test('every wiring error names the node and ends with a fix', async () => {
  const [from, to] = [source([1], { name: 'from' }), sink(same, { name: 'to' })];
  const reader = raw(() => {}, { name: 'reader' });
  const cases = [
    ['from', () => check(pipeline(from, from, to))],
    ['to', () => check(pipeline(from, to, to))],
    ['same', () => farm(same, { worker: 2 })],
    ['same', () => farm(same, 'two')],
    ['same', () => farm(same, { workers: 0 })],
    ['same', () => farm(same, { emit: 'ondemand' })],
    ['same', () => farm(same, { emit: 'key' })],
    ['same', () => farm(same, { prefetch: 2 })],
    ['same', () => farm(same, { collect: 'gather' })],
    ['same', () => farm(same, { ordered: true, collector: false })],
    ['same', () => farm(pipeline(same, same), { ordered: true })],
    ['same', () => farm([same, to])],
    ['same', () => explain(farm(farm(same, { emitter: false })))],
    ['same', () => all2all(farm(same, { ordered: true }), farm(whose))],
    ['same', () => all2all(farm(whose), farm(same, { emitter: same }))],
    ['same', () => all2all(same, farm(whose))],
    ['same', () => explain(feedback(feedback(same)))],
    ['same', () => node(same, { capacity: 1.5 })],
    ['reader', () => comb(reader, same)],
    ['from', () => feedback(from)],
    ['pipeline', () => pipeline(from, undefined)],
    ['source', () => source(7)],
    ['Lines', () => source(class Lines {})],
    ['comb', () => comb(same, same, same)],
  ];
  for (const [name, make] of cases) {
    const message = new RegExp(`^\`${name}(#\\d)?\` .+\\. Fix: .+$`);
    assert.throws(make, { kind: 'InvalidGraph', message }, String(make));
  }
  await assert.rejects(
    run(pipeline(fromIterable([]), toList()), { runtime: 'thread' }),
    /did you mean `threads`/,
  );
});
