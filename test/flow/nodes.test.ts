import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, createWriteStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { PassThrough, Readable, Writable } from 'node:stream';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';

import {
  comb,
  factory,
  farm,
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

import { failures, onBoth, range, same, sorted, through } from './support.js';

onBoth('each form of node', async (options) => {
  const forms = [
    (n) => (n === 2 ? SKIP : n * 10),
    async (n) => (n === 2 ? SKIP : n * 10),
    function* (n) {
      yield n === 2 ? SKIP : n * 10;
    },
    async function* (n) {
      await setImmediate();
      if (n !== 2) yield n * 10;
    },
    (n, { send }) => send(n === 2 ? SKIP : n * 10),
    async (n, ctx) => {
      if (n !== 2) await ctx.send(n * 10);
    },
    class {
      by = 10;
      onItem(n) {
        return n === 2 ? SKIP : n * this.by;
      }
    },
    factory(() => (n) => (n === 2 ? SKIP : n * 10)),
  ];
  for (const form of forms) {
    assert.deepEqual(await through(form, [1, 2, 3], options), [10, 30], String(form));
    for (const next of forms) {
      const both = comb(form, next);
      assert.deepEqual(await through(both, [1, 0.2, 3], { ...options, capacity: 1 }), [100, 300]);
    }
  }
});

onBoth('only SKIP drops an item, and an array is one item', async (options) => {
  const items = [null, undefined, 0, '', false, [1, 2], [], 'EOS'];
  assert.deepEqual(await through(same, items, options), items);
  assert.deepEqual(await through(farm(same, { ordered: true }), items, options), items);
  assert.deepEqual(await through(() => {}, [1], options), [undefined]);
});

test('a wrapped function stays callable, and a default parameter is not given ctx', async () => {
  const scale = node((n, by = 2) => n * by);
  assert.equal(scale(3), 6);
  assert.deepEqual([...source(() => [1, 2])()], [1, 2]);
  assert.deepEqual(await through(scale, [1]), [2]);
});

onBoth('each worker has its own instance, with hooks that may send', async (options) => {
  class Sum {
    total = 0;
    async onStart(ctx) {
      await ctx.send(`start ${ctx.index}`);
    }
    onItem(n) {
      this.total += n;
      return SKIP;
    }
    *onEnd({ name }) {
      yield `${name} ${this.total}`;
    }
  }
  const items = await through(farm(Sum, { workers: 2 }), [1, 10, 2, 20], options);
  assert.deepEqual(items.sort(), ['Sum.0 3', 'Sum.1 30', 'start 0', 'start 1']);
});

onBoth('a raw node chooses its input', async (options) => {
  const zip = raw(async ({ receive, send }) => {
    for (let left; (left = await receive(0));) await send([left.item, (await receive(1)).item]);
  });
  const pairs = await through(farm(same, { workers: 2, collector: zip }), range(6), options);
  assert.deepEqual(pairs, [
    [0, 1],
    [2, 3],
    [4, 5],
  ]);
  const tag = raw(async (ctx) => {
    for await (const { source, item } of ctx.inputs()) ctx.send(`${source}:${item}`);
  });
  assert.deepEqual(await through(tag, ['a', 'b'], options), ['0:a', '0:b']);
});

onBoth('ctx.stop() ends an endless source of any kind, and lets it clean up', async (options) => {
  let cleaned = 0;
  const sources = [
    function* () {
      try {
        for (let n = 0; ; n++) yield n;
      } finally {
        cleaned++;
      }
    },
    async function* () {
      try {
        for (let n = 0; ; n++) yield n;
      } finally {
        cleaned++;
      }
    },
    async (ctx) => {
      try {
        for (let n = 0; ; n++) await ctx.send(n);
      } finally {
        cleaned++;
      }
    },
  ];
  const three = (n, ctx) => {
    ctx.send(n);
    if (n === 2) ctx.stop();
  };
  for (const endless of sources) {
    const out = toList();
    await run(pipeline(source(endless), same, three, out), options);
    assert.deepEqual(out.items, [0, 1, 2]);
  }
  await setImmediate();
  assert.equal(cleaned, 3);
});

test('ctx.flush() hands an item on while its sender is still at work', async () => {
  const seen = [];
  const send = async (_, ctx) => {
    ctx.send('early');
    await ctx.flush();
    seen.push('sender went on');
  };
  await run(
    pipeline(
      fromIterable([1]),
      send,
      sink((item) => seen.push(item)),
    ),
  );
  assert.deepEqual(seen, ['early', 'sender went on']);
});

onBoth(
  'a function of two parameters may return its result, or send it, but not both',
  async (options) => {
    assert.deepEqual(await through(pipeline(JSON.parse, Math.max), ['1'], options), [1]);
    assert.deepEqual(await through(JSON.stringify, [undefined], options), [undefined]);
    const placed = farm(async (n, ctx) => [ctx.index, n], { workers: 2, ordered: true });
    assert.deepEqual((await through(placed, 'ab', options)).join(' '), '0,a 1,b');
    for (const items of [
      [0, 1],
      [1, 0],
    ]) {
      const [failure] = await failures(through((n, ctx) => n && ctx.send(n), items, options));
      assert.equal(failure.kind, 'UnsentResult');
    }
  },
);

onBoth(
  'a factory needs no wrapper if it is plain to see, and is an error if not',
  async (options) => {
    function counter() {
      let count = 0;
      return { onItem: () => (count++, SKIP), onEnd: (ctx) => ctx.send(count) };
    }
    class Counter {
      count = 0;
      call() {
        return (this.count++, SKIP);
      }
      *onEnd() {
        yield this.count;
      }
    }
    const callable = () => {
      const { onItem, onEnd } = counter();
      return Object.assign(onItem, { onEnd });
    };
    for (const worker of [counter, Counter, factory(callable), factory(async () => counter())]) {
      assert.deepEqual((await through(farm(worker, 3), 'ab', options)).sort(), [0, 1, 1]);
    }
    const hidden = [() => new Counter(), async () => counter(), (_) => counter(), () => same];
    for (const worker of hidden) {
      const [failure] = await failures(through(farm(worker), [1], options));
      assert.match(failure.hint, /^wrap it in factory\(\)/, String(worker));
    }
    assert.throws(() => farm(counter()), /an instance of its own/);
    const misspelt = () => ({ onItem: same, on_end() {} });
    assert.equal((await failures(through(misspelt, [], options)))[0].hint, 'name it `onEnd`');
  },
);

onBoth('a raw node races its inputs, and the loser takes no item away', async (options) => {
  const anew = async ({ receive, send }) => {
    for (let got; (got = await Promise.race([receive(0), receive(1)])); await setImmediate()) {
      send(got.item);
    }
    for (let got; (got = await receive());) send(got.item);
  };
  const keeping = async ({ receive, send }) => {
    const ask = (source) => receive(source).then((got) => ({ source, got }));
    const open = new Map([0, 1].map((source) => [source, ask(source)]));
    while (open.size > 0) {
      const { source, got } = await Promise.race(open.values());
      if (!got) open.delete(source);
      else open.set(source, (send(got.item), ask(source)));
    }
  };
  const thenTheLoser = async ({ receive, send }) => {
    const both = [receive(0), receive(1)];
    const first = await Promise.race(both);
    const second = await both[1 - first.source];
    for (let got = first; got; got = await receive()) send(got.item);
    if (second) send(second.item);
  };
  for (const emitter of [(n, ctx) => ctx.to(1, n), same]) {
    for (const body of emitter === same ? [anew, keeping, thenTheLoser] : [anew, keeping]) {
      const block = farm(same, { workers: 2, capacity: 2, emitter, collector: raw(body) });
      assert.deepEqual(sorted(await through(block, range(40), options)), sorted(range(40)));
    }
  }
});

onBoth('streams are sources and sinks', async (options) => {
  const written = [];
  const slow = new Writable({
    objectMode: true,
    highWaterMark: 2,
    write(item, _, done) {
      written.push([item, this.writableLength <= 2]);
      process.nextTick(done);
    },
  });
  await run(pipeline(source(Readable.from(range(50))), sink(slow)), options);
  assert.deepEqual(
    written,
    range(50).map((n) => [n, true]),
  );
  assert.ok(slow.writableFinished);
});

test('a failing stream fails the run, and a silent one is let go of', async () => {
  const silent = new PassThrough();
  silent.write('a');
  const broken = new Writable({
    highWaterMark: 1,
    write: (_, __, done) => done(new Error('disk full')),
  });
  const [failure] = await failures(run(pipeline(source(silent), sink(broken))));
  assert.deepEqual([failure.node, failure.message], ['sink', 'disk full']);
  assert.ok(silent.destroyed);
});

test('a factory opens the stream of a sink anew for each run', async () => {
  const opened = [];
  const open = () => opened[opened.push(new PassThrough()) - 1];
  const graph = pipeline(source(['a', 'b']), sink(factory(open)));
  assert.equal(opened.length, 0);
  await run(graph);
  await run(graph);
  const ends = opened.map((stream) => [String(stream.read(2)), stream.writableFinished]);
  assert.deepEqual(ends, Array(2).fill(['ab', true]));

  const failureOf = async (...stages) => (await failures(run(pipeline(...stages))))[0];
  const unopenable = factory(async () => createWriteStream('/no/such/folder/file'));
  assert.match((await failureOf(source([]), sink(unopenable))).message, /ENOENT/);
  assert.equal((await failureOf(source(['a']), sink(open))).kind, 'BareFactory');
  assert.equal((await failureOf(source(['a']), factory(open), toList())).kind, 'NoHandler');
});

test('a stream loses nothing while it waits for the run', { timeout: 60_000 }, async () => {
  const reader = createInterface({ input: Readable.from(['a\nb\n']) });
  const child = spawn('echo', ['c']);
  const sources = [source(reader), source(child.stdout)];
  await Promise.all([once(reader, 'close'), once(child, 'exit')]);
  await setImmediate();
  const out = toList();
  for (const each of sources) await run(pipeline(each, String, out));
  assert.deepEqual(out.items, ['a', 'b', 'c\n']);
});

test('a stream that fails before the run fails its node', async () => {
  const missing = new URL('no/such/file', import.meta.url);
  const [reading, writing] = [createReadStream(missing), createWriteStream(missing)];
  const graphs = {
    source: pipeline(source(reading), toList()),
    sink: pipeline(source(['a']), sink(writing)),
  };
  await Promise.all([reading, writing].map((each) => new Promise((end) => each.on('close', end))));
  for (const [name, graph] of Object.entries(graphs)) {
    const [failure] = await failures(run(graph));
    assert.deepEqual([failure.node, failure.cause.code], [name, 'ENOENT']);
  }
});

test('an output may be named as an option of send', async () => {
  for (const how of [{ to: 1 }, 1]) {
    const emitter = (n, ctx) => ctx.send(n, how);
    assert.deepEqual(
      await through(
        farm((n, ctx) => ctx.index, { emitter }),
        'ab',
      ),
      [1, 1],
    );
  }
  const [failure] = await failures(through((n, ctx) => void ctx.to(0), [1]));
  assert.equal(failure.hint, 'call ctx.to(output, item)');
  assert.deepEqual(await through((all, ctx) => all.forEach(ctx.send), [[1, 2]]), [1, 2]);
});

onBoth('a session answers while its input is open', async (options) => {
  const doubling = session(
    farm((n) => n * 2, { ordered: true }),
    { ...options, capacity: 2 },
  );
  await doubling.put(21);
  assert.equal(await doubling.get(), 42);
  const puts = Promise.all(range(100).map((n) => doubling.put(n)));
  doubling.end();
  const rest = [];
  for await (const n of doubling) rest.push(n);
  await puts;
  assert.deepEqual(
    rest,
    range(100).map((n) => n * 2),
  );
  await assert.rejects(doubling.get(), { kind: 'SessionClosed' });
  assert.equal((await doubling.close()).nodes.get.itemsIn, 101);
});

test('a session closes with its results unread, and tells of a failure', async () => {
  const unread = session(same, { capacity: 2 });
  for (const n of range(4)) await unread.put(n);
  await unread.close();
  assert.equal(await unread.get(), 0);

  const failing = session(() => assert.fail('no'));
  await Promise.all([failures(failing.get()), Promise.allSettled([failing.put(1)])]);
  await failures(failing.put(2));
  await failures(failing.close());
});

test('the report counts items and names the busiest node', async () => {
  const odd = (n) => (n % 2 ? n : SKIP);
  let slept = 0;
  const slow = async (n) => {
    const began = performance.now();
    await new Promise((resolve) => setTimeout(resolve, 20));
    slept += performance.now() - began;
    return n;
  };
  const { nodes, bottleneck } = await run(pipeline(fromIterable(range(10)), odd, slow, toList()));
  assert.deepEqual([nodes.odd.itemsIn, nodes.odd.itemsOut, nodes.toList.itemsIn], [10, 5, 5]);
  assert.ok(nodes.slow.busyMs >= slept);
  assert.ok(Object.values(nodes).every(({ busyMs }) => busyMs <= nodes[bottleneck].busyMs));
});
