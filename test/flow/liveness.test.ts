// R1 to R16 are Tolquane's liveness rules, and A1 to A20 the traps that they close.
// Those that need other processes are in runtimes.test.ts and groups.test.ts.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate, setTimeout } from 'node:timers/promises';

import {
  all2all,
  comb,
  explain,
  factory,
  farm,
  feedback,
  fromIterable,
  node,
  pipeline,
  raw,
  run,
  session,
  sink,
  SKIP,
  source,
  toList,
} from 'capdag/flow';

import { blockShapeOf } from '../../src/flow/blocks/shape.js';
import { Partition } from '../../src/flow/engine/partition.js';
import { wire } from '../../src/flow/wiring/wire.js';
import { systemClock } from '../../src/async/clock.js';
import { Scope } from '../../src/async/scope.js';
import { deferred } from '../../src/async/waiting.js';
import { failures, onBoth, range, same, sorted, through } from './support.js';

function* endless() {
  for (let n = 0; ; n++) yield n;
}
const countDown = (n, ctx) => (n > 0 ? ctx.feedback(n - 1) : ctx.send('landed'));

/** A node that passes items on and notes its `onEnd`. */
const noting = (ends, name, onItem = same) =>
  factory(() => ({ onItem, onEnd: () => void ends.push(name) }), { name });

onBoth('R1, A1: the end comes after the last item', async (options) => {
  const seen = [];
  const last = factory(() => ({ onItem: (n) => seen.push(n), onEnd: () => void seen.push('end') }));
  await run(pipeline(fromIterable(range(3000)), same, sink(last)), options);
  assert.deepEqual(seen, [...range(3000), 'end']);
});

onBoth('R1, A2: a put after the close is an error', async (options) => {
  let late;
  await through((_, ctx) => void (late = ctx), [1], options);
  assert.throws(() => late.send(1), { kind: 'ChannelClosed' });

  const closed = session(same, options);
  await closed.close();
  await assert.rejects(closed.put(1), { kind: 'ChannelClosed' });

  const tooLate = factory(() => ({ onItem: same, onEnd: (ctx) => ctx.feedback(1) }));
  const [failure] = await failures(through(feedback(tooLate), [1], options));
  assert.equal(failure.kind, 'ChannelClosed');
});

onBoth('R2, A4, A20: a node reads a full input while another stays empty', async (options) => {
  const block = farm(same, { workers: 3, emitter: (n, ctx) => ctx.to(2, n), collector: same });
  assert.deepEqual(await through(block, range(100), { ...options, capacity: 2 }), range(100));
});

test('R3, A18: a slow consumer under broadcast holds the source back', async () => {
  let [made, taken, lead] = [0, 0, 0];
  function* counted() {
    while (made < 20_000) yield (lead = Math.max(lead, ++made - taken));
  }
  const slow = sink(() => (++taken % 500 === 0 ? setImmediate() : undefined));
  await run(pipeline(source(counted), farm([sink(same), slow], { emit: 'broadcast' })));
  assert.equal(taken, 20_000);
  assert.ok(lead <= 2 * 1024 + 1, `the source was ${lead} ahead`);
});

onBoth('R3, A13: a capacity holds on every edge, NxM too', async (options) => {
  const graph = pipeline(fromIterable(range(500)), all2all(farm(same), farm(same)), toList());
  const { nodes } = await run(graph, { ...options, capacity: 3 });
  assert.equal(Math.max(...Object.values(nodes).map((each) => each.queueHighWater)), 3);
});

onBoth('R3: a loop of sends that awaits none stays within the capacity', async (options) => {
  let [made, taken, lead] = [0, 0, 0];
  const flood = (_, ctx) => {
    while (made < 2000) ctx.send((lead = Math.max(lead, ++made - taken)));
  };
  for (const block of [flood, comb(flood, same), farm(flood, { ordered: true, workers: 1 })]) {
    [made, taken, lead] = [0, 0, 0];
    const graph = pipeline(
      source([1]),
      block,
      farm(same, 2),
      sink(() => taken++),
    );
    await run(graph, { ...options, capacity: 8 });
    assert.equal(taken, 2000);
    assert.ok(lead <= 8 * 8, `it was ${lead} ahead`);
  }
});

test('R3: such a loop ends when its reader stops, and fails if that cannot keep up', async () => {
  const flood = source((ctx) => {
    for (let n = 0; ; n++) ctx.send(n);
  });
  const out = toList();
  await run(pipeline(flood, (n, ctx) => (n < 3 ? ctx.send(n) : ctx.stop()), out));
  assert.deepEqual(out.items, [0, 1, 2]);
  const [failure] = await failures(
    run(
      pipeline(
        flood,
        sink(() => setImmediate()),
      ),
    ),
  );
  assert.deepEqual([failure.node, failure.kind], ['source', 'Overrun']);
});

onBoth('R8, R10: by default a loop may multiply its items, but not for ever', async (options) => {
  const split = (depth, ctx) =>
    depth === 0 ? ctx.send(1) : (ctx.feedback(depth - 1), ctx.feedback(depth - 1));
  for (const body of [split, farm(same, { collector: split })]) {
    assert.equal((await through(feedback(body), [14], options)).length, 2 ** 14);
  }
  const [failure] = await failures(through(feedback(split), [Infinity], options));
  assert.match(failure.hint, /give feedback\(\) more `capacity`/);
});

onBoth(
  'R2, R8: round_robin outlasts a worker that skips, unless a capacity forbids it',
  async (options) => {
    const block = farm((n) => (n % 3 === 0 ? SKIP : n), { workers: 3, collect: 'round_robin' });
    const expected = range(20_000).filter((n) => n % 3 !== 0);
    assert.deepEqual(await through(block, range(20_000), options), expected);
    const [failure] = await failures(through(block, range(99), { ...options, capacity: 4 }));
    assert.deepEqual([failure.kind, /ordered: true/.test(failure.hint)], ['Deadlock', true]);
  },
);

test('R4, A10: a graph at rest has no timer and no turn pending', async () => {
  let pending = 0;
  const [rested, gate] = [deferred(), deferred()];
  const counted = (action) => (pending++, () => (pending--, action()));
  const clock = {
    ...systemClock,
    after: (ms, action) => systemClock.after(ms, counted(action)),
    soon: (action) => systemClock.soon(counted(action)),
  };
  const graph = wire(
    blockShapeOf(
      pipeline(
        source(() => gate.promise),
        farm(same),
        toList(),
      ),
      '',
    ),
  );
  const observer = { idle: (waits) => waits.length === 7 && rested.resolve() };
  const running = new Partition(graph, { clock, scope: new Scope(), observer }).run();
  await rested.promise;
  await setImmediate();
  assert.equal(pending, 0);
  gate.resolve();
  await running;
});

onBoth('R5, A3, A8: every output closes, and each onEnd runs once', async (options) => {
  const stop = (n, ctx) => ctx.stop();
  for (const onItem of [same, stop, () => assert.fail('broken')]) {
    const ends = [];
    const first = comb(noting(ends, 'a'), noting(ends, 'b', onItem));
    const block = pipeline(first, farm(noting(ends, 'w'), { workers: 3, emitter: false }));
    await through(block, [1], options).catch((error) => assert.match(error.message, /broken/));
    assert.deepEqual(ends.sort(), ['a', 'b', 'w', 'w', 'w']);
  }
});

test('R6, A5: an unconnected port fails before anything starts', async () => {
  const never = source(() => assert.fail('it started'));
  await assert.rejects(run(pipeline(never, same)), /`same` has an output that nothing reads/);
  await assert.rejects(run(pipeline(same, toList())), /`same` has an input that nothing feeds/);
});

onBoth('R7: an error cancels the graph, and names node and worker', async (options) => {
  const cause = new RangeError('too big');
  const picky = (n) => {
    if (n === 5002) throw cause;
    return n;
  };
  const running = run(pipeline(source(endless), farm(picky), sink(same)), options);
  const [failure, ...others] = await failures(running);
  assert.deepEqual(
    [failure.node, failure.worker, failure.cause, others],
    ['picky.2', 2, cause, []],
  );
  await assert.rejects(running, { message: 'node picky.2 (worker 2): RangeError: too big' });
});

onBoth('R7: an error in onEnd is reported, also beside another', async (options) => {
  class Untidy {
    onItem = same;
    onEnd() {
      throw new Error('in onEnd');
    }
  }
  const messages = async (block) =>
    (await failures(through(block, [1], options))).map((e) => e.message);
  assert.deepEqual(await messages(Untidy), ['in onEnd']);
  assert.deepEqual(await messages(pipeline(() => Promise.reject('first'), Untidy)), [
    'first',
    'in onEnd',
  ]);
});

onBoth('R7, A11: a worker that cannot be made fails the run', async (options) => {
  const broken = factory((index) => (index === 1 ? assert.fail('no worker') : same), { name: 'w' });
  assert.equal((await failures(through(farm(broken), range(9), options)))[0].node, 'w.1');
});

test('R7, A17: an abort ends a run whose node never answers, and says who that was', async () => {
  const [control, ends] = [new AbortController(), []];
  const deaf = noting(ends, 'deaf', () => (control.abort(), new Promise(() => {})));
  const warned = new Promise((resolve) => process.once('warning', resolve));
  await assert.rejects(through(deaf, endless(), { signal: control.signal }), {
    name: 'AbortError',
  });
  assert.deepEqual(ends, ['deaf']);
  assert.match((await warned).message, /node deaf was left behind/);
});

onBoth('R8, A20: a circle of waits is reported by name', async (options) => {
  const stubborn = raw(async (ctx) => {
    while (await ctx.receive(1));
  });
  const block = farm(same, { workers: 2, capacity: 2, collector: stubborn });
  const [failure] = await failures(through(block, range(100), options));
  assert.equal(failure.kind, 'Deadlock');
  for (const wait of ['same.emitter waits to send to same.0', 'same.collector waits for same.1']) {
    assert.ok(failure.message.includes(wait), failure.message);
  }
});

test('R8: a jam is found while the source is still open', async () => {
  const breed = (n, ctx) => void range(3).forEach(() => ctx.feedback(n));
  const open = session(feedback(breed, { capacity: 8 }));
  const [error] = await failures(open.put(1).then(() => open.get()));
  assert.match(error.message, /breed waits to send to breed/);
});

onBoth('R9, A9: order and gather never wait for an item that was dropped', async (options) => {
  function* uneven(n) {
    for (let copy = 0; copy < n % 3; copy++) yield n;
  }
  const tight = { ...options, capacity: 1 };
  const expected = range(50).flatMap((n) => [...uneven(n)]);
  assert.deepEqual(await through(farm(uneven, { ordered: true }), range(50), tight), expected);
  const gather = farm((piece) => (piece.includes(3) ? SKIP : piece), {
    workers: 3,
    emit: 'scatter',
    collect: 'gather',
  });
  assert.deepEqual(await through(gather, [[1, 2, 3, 4], [3], [], [5, 6]], tight), [
    [1, 2, 4],
    [],
    [],
    [5, 6],
  ]);
});

onBoth('R9: what an ordered worker sends at its end comes last', async (options) => {
  const closing = factory((index) => ({ onItem: same, onEnd: (ctx) => ctx.send(`end ${index}`) }));
  const block = farm(closing, { workers: 2, ordered: true });
  assert.deepEqual(await through(block, range(3), options), [0, 1, 2, 'end 0', 'end 1']);
});

test('R8, R10: a loop that waits only for its last item to be dropped is no deadlock', async () => {
  // The collector waits for the first worker, which has nothing, while the second is at work.
  const drop = (n) => (n === 0 ? SKIP : setTimeout(100, SKIP));
  const loop = feedback(farm(drop, { workers: 2, collect: 'round_robin' }));
  assert.deepEqual(await through(loop, [0, 1]), []);
});

onBoth('R10, A19: a loop ends when nothing is in flight, however much goes in', async (options) => {
  const loops = [
    countDown,
    farm(same, { collector: countDown }),
    farm(countDown, { collector: false }),
    farm(countDown, { emitter: false, collector: false }),
    pipeline(
      farm(async (n) => n),
      farm(same, { ordered: true }),
      countDown,
    ),
    pipeline(
      feedback((n, ctx) => (ctx.isFeedback ? ctx.send(n) : ctx.feedback(n))),
      countDown,
    ),
    raw(async (ctx) => {
      for await (const { item } of ctx.inputs()) await countDown(item, ctx);
    }),
  ];
  for (const body of loops) {
    for (const capacity of [1, 16]) {
      const landed = await through(
        feedback(body),
        range(200).map((n) => n % 7),
        { ...options, capacity },
      );
      assert.equal(landed.length, 200, explain(body));
    }
    assert.deepEqual(await through(feedback(body), [], options), []);
  }
});

onBoth(
  'R10: a loop waits for onStart, and ctx.stop() ends one that never would',
  async (options) => {
    const seeded = factory(() => ({
      onStart: async (ctx) => (await setImmediate(), ctx.feedback(3)),
      onItem: countDown,
    }));
    assert.deepEqual(await through(feedback(seeded), [], options), ['landed']);
    const head = (n, ctx) => (n < 5 ? ctx.send(n) : ctx.stop());
    const tail = (n, ctx) => (ctx.send(n), ctx.feedback(n + 1));
    assert.deepEqual(await through(feedback(pipeline(head, tail)), [0], options), range(5));
  },
);

onBoth('R11, A7, A12: composing changes no block, and comb keeps every send', async (options) => {
  const [left, right] = [farm(same, { workers: 2 }), farm(same, { workers: 2 })];
  const before = explain(left);
  const twice = (n, ctx) => ctx.broadcast(n);
  const block = pipeline(feedback(left), all2all(left, right, { R: comb(same, twice) }), left);
  for (let round = 0; round < 2; round++) {
    assert.deepEqual(sorted(await through(block, [1, 2], options)), sorted([1, 1, 2, 2]));
  }
  assert.equal(explain(left), before);
  assert.ok(Object.isFrozen(left));
});

onBoth(
  'R12, A6: a subclass is a node like its parent, and a class with no handler is an error',
  async (options) => {
    class Parent {
      onItem(n) {
        return n + 1;
      }
    }
    assert.deepEqual(await through(node(class Child extends Parent {}), [1], options), [2]);
    assert.equal((await failures(through(class Empty {}, [1], options)))[0].kind, 'NoHandler');
  },
);

onBoth('R15: work outside the edges is no deadlock', async (options) => {
  const slow = async (n) => await setTimeout(60, n);
  const loop = feedback(pipeline(farm(slow), countDown));
  assert.deepEqual(await through(loop, [1], options), ['landed']);
});

onBoth(
  'R15, R16: a pool inside a jammed loop is reported once its calls are over',
  async (options) => {
    const fetchOne = async (n) => (await setImmediate(), n);
    const breed = (n, ctx) => (ctx.feedback(n), ctx.feedback(n));
    const running = through(feedback(pipeline(farm(fetchOne), breed)), [1], {
      ...options,
      capacity: 4,
    });
    assert.match(
      (await failures(running))[0].message,
      /^deadlock: .*fetchOne waits to send to breed/,
    );
  },
);
