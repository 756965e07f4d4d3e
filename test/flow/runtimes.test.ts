import assert from 'node:assert/strict';
import { test } from 'node:test';

import { onWorkers, start } from './script.js';

test('every runtime gives the same results', async (t) => {
  const script = `
    console.log('loaded');
    export function* uneven(n) { for (let copy = 0; copy < n % 3; copy++) yield { n, bytes: Buffer.from([copy]) }; }
    export const halve = ({ n }, ctx) => (n > 0 && n % 2 === 0 ? ctx.feedback({ n: n / 2 }) : ctx.send(n));
    export class Count {
      counts = new Map();
      onItem(n, ctx) { this.counts.set(n, (this.counts.get(n) ?? 0) + 1); }
      *onEnd() { yield* this.counts; }
    }
    export const key = (n) => n;
    ---
    const order = [];
    const note = (item) => (order.push(item.n + ':' + item.bytes.toString('hex')), item);
    const out = toList();
    const report = await run(pipeline(
      fromIterable(range(900)),
      farm(uneven, { workers: 2, ordered: true, emit: 'on_demand', prefetch: 8 }),
      note,
      all2all(farm(feedback(halve), { workers: 1 }), farm(Count, { workers: 2, key })),
      out,
    ), { runtime, module, capacity: 50 });
    console.log(order.join(), JSON.stringify(out.items.sort((a, b) => a[0] - b[0])));
    console.log(report.nodes['uneven.0'].itemsIn + report.nodes['uneven.1'].itemsIn);`;
  const runs = ['async', 'sync', 'threads', 'processes'].map((each) =>
    start(t, each, script).ended(),
  );
  const [first, ...others] = await Promise.all(runs);
  assert.match(first.stdout, /^loaded\n1:00,2:00,2:01,4:00,.* \[\[1,15\],\[5,12\],.*\n900\n$/);
  for (const other of others) other.gave(first.stdout);
});

onWorkers('R10: a loop through workers ends by its count', async (start) => {
  const running = start(`
    export const down = (n, ctx) => (n > 0 ? ctx.feedback(n - 1) : ctx.send(1));
    ---
    let landed = 0;
    const loop = feedback(farm(down, { workers: 2, emitter: false, collector: false }), { capacity: 16 });
    await run(pipeline(fromIterable(range(200).map((n) => n % 5)), loop, sink(() => landed++)), { runtime, module });
    console.log(landed);`);
  (await running.ended()).gave('200\n');
});

onWorkers(
  'a worker is elsewhere, prints, and is found in the exports of `module`',
  async (start, runtime) => {
    const running = start(`import { isMainThread } from 'node:worker_threads';
    export const where = (parent) => { console.log('printed'); return [isMainThread, process.pid === parent]; };
    ---
    const options = { runtime, module };
    await session(farm((n) => n), options).close().catch(tell);
    const open = session(farm(where, { workers: 1 }), options);
    await open.put(process.pid);
    await open.close();
    console.log(String(await open.get()));`);
    const [refusal, ...rest] = (await running.ended()).stdout.split('\n');
    assert.match(refusal, /^`node.0` is in no export of .*work.mjs, .*Fix: /);
    assert.deepEqual(rest, ['printed', runtime === 'threads' ? 'false,true' : 'true,false', '']);
  },
);

onWorkers(
  'R7, R14: what goes wrong in or on the way to a worker names the node',
  async (start, runtime) => {
    const running = start(`
    class Point {}
    export const work = (n) => {
      if (n === 'throw') throw new Error('no good');
      if (n === 'reject') Promise.reject(new Error('unheard'));
      if (n === 'exit') process.exit(7);
      return n === 'point' ? { deep: [new Point()] } : n;
    };
    ---
    const block = farm(work, { workers: 1 });
    for (const item of ['throw', 'reject', 'point', () => {}, 'exit']) {
      await run(pipeline(fromIterable([item]), block, toList()), { runtime, module }).catch(tell);
    }`);
    (await running.ended()).gave(
      [
        'NodeFailed | work.0 | 0 | no good',
        'NodeFailed | work.0 | 0 | unheard',
        'CannotCross | work.0 | 0 | it sent an instance of Point, which cannot leave its thread',
        'CannotCross | work.emitter |  | it sent a function, which cannot leave its thread',
        `WorkerDied | work.0 | 0 | its ${runtime === 'threads' ? 'thread' : 'process'} exited with status 7\n`,
      ].join('\n'),
    );
  },
);

onWorkers(
  'R7, R5: a failure ends a worker that spins, and lets another run its onEnd',
  async (start) => {
    const running = start(`
    export const spin = (n, ctx) => { ctx.send(n); ctx.flush(); for (;;); };
    export class Tidy { onItem = same; onEnd({ signal }) { console.log('tidied', signal.aborted); } }
    ---
    let count = 0;
    const fail = () => { if (++count === 2) throw new Error('enough'); };
    await run(pipeline(source(async (ctx) => { ctx.send(1); ctx.send(2); await new Promise(() => {}); }),
      farm([spin, Tidy]), sink(fail)), { runtime, module }).catch(tell);`);
    (await running.ended()).gave('tidied true\nNodeFailed | fail |  | enough\n');
  },
);

onWorkers(
  'R8, R14: a circle through workers is a deadlock, and a slow worker is not',
  async (start) => {
    const running = start(`
    export const slow = (n) => (Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, n === 0 ? 100 : 0), n);
    ---
    const stubborn = raw(async (ctx) => { while (await ctx.receive(1)); });
    const block = farm(slow, { workers: 2, capacity: 2, collector: stubborn });
    await run(pipeline(fromIterable(range(2)), block, toList()), { runtime, module });
    console.log('slow');
    await run(pipeline(fromIterable(range(99)), block, toList()), { runtime, module }).catch(tell);`);
    assert.match(
      (await running.ended()).stdout,
      /^slow\nDeadlock .*slow.0 waits to send to slow.collector/,
    );
  },
);

test('an error crosses with its own properties, as an item and as a cause', async (t) => {
  const running = start(
    t,
    'threads',
    `
    import { readFileSync } from 'node:fs';
    class Refusal extends Error { name = 'Refusal'; status = 403; retry = () => {}; }
    export const attempt = (what) => {
      if (what === 'throw') throw new Refusal('no');
      try { what === 'read' ? readFileSync('missing') : Buffer.alloc(-1); }
      catch (error) { return { all: new AggregateError([error], 'all', { cause: error }) }; }
    };
    ---
    const [block, out] = [farm(attempt, 1), toList()];
    await run(pipeline(source(['read', 'allocate']), block, out), { runtime, module });
    for (const { all } of out.items) console.log(all.name, all.errors[0].name, all.cause.code, all.cause === all.errors[0]);
    const { errors: [{ cause }] } = await run(pipeline(source(['throw']), block, out), { runtime, module }).catch(same);
    console.log(cause.name, cause.message, cause.status);`,
  );
  (await running.ended()).gave(
    'AggregateError Error ENOENT true\nAggregateError RangeError ERR_OUT_OF_RANGE true\nRefusal no 403\n',
  );
});

test('R8: a session that nobody reads, or a promise that nobody settles, is a deadlock', async (t) => {
  const running = start(
    t,
    '',
    `
    for (const runtime of ['async', 'threads', 'processes']) {
      const open = session(farm(same, 1), { runtime, module });
      try { for (let n = 0; n < 50_000; n++) await open.put(n); } catch (error) { tell(error); }
    }
    const roomy = session(same, { capacity: Infinity });
    for (let n = 0; n < 50_000; n++) await roomy.put(n);
    console.log((await roomy.close()).nodes.get.itemsIn);
    await run(pipeline(source(function never() { return new Promise(() => {}); }), toList())).catch(tell);`,
  );
  (await running.ended()).gave(
    'Deadlock | get |  | deadlock: the session is full of results that nothing reads\n'.repeat(3) +
      '50000\nDeadlock | never |  | deadlock: it awaits a promise that nothing is left to settle\n',
  );
});

onWorkers(
  'R8: so is such a promise in a worker, but not one that a timer settles',
  async (start) => {
    const running = start(`
    export const wait = (ms) => new Promise((resolve) => ms && setTimeout(resolve, ms));
    ---
    await run(pipeline(source([100, 0]), farm(wait, 1), sink(() => console.log('woke'))), { runtime, module }).catch(tell);`);
    (await running.ended()).gave(
      'woke\nDeadlock | wait.0 | 0 | deadlock: it awaits a promise that nothing is left to settle\n',
    );
  },
);

onWorkers('a typed array arrives with a buffer of its own', async (start) => {
  const running = start(`
    export const bytes = (view) => [view.constructor.name, ...new Uint8Array(view.buffer)].join();
    ---
    const views = [Uint8Array.of(1, 2), Uint16Array.of(0, 257).subarray(1), new DataView(Uint8Array.of(3).buffer)];
    await run(pipeline(source(views), farm(bytes, 1), sink((text) => console.log(text))), { runtime, module });`);
  (await running.ended()).gave('Uint8Array,1,2\nUint16Array,1,1\nDataView,3\n');
});

onWorkers('an object with no prototype crosses with none', async (start) => {
  const running = start(`
    export const count = (table) => ((table.constructor = (table.constructor ?? 0) + 1), table);
    ---
    const show = (table) => console.log(table.constructor, 'toString' in table);
    await run(pipeline(source([Object.create(null)]), farm(count, 1), sink(show)), { runtime, module });`);
  (await running.ended()).gave('1 false\n');
});

onWorkers('the lines that workers print do not cut into each other', async (start) => {
  const running = start(`
    export class Print {
      onItem(word) { process.stdout.write(word); }
      onEnd({ index }) { process.stdout.write(index ? 'unfinished' : ''); }
    }
    ---
    const open = session(farm(Print, 2), { runtime, module });
    for (const word of ['a', 'b', 'a\\n', 'b\\n']) await open.put(word), await open.get();
    await open.close();`);
  const { stdout } = await running.ended();
  assert.deepEqual(stdout.replace('unfinished', '!\n').split('\n').sort(), ['', '!', 'aa', 'bb']);
});

const INTERRUPTED = `
  export class Tidy { onItem() { console.log('going'); } onEnd({ signal }) { console.log('tidied', signal.aborted); } }
  ---
  const endless = source((ctx) => (ctx.send(1), new Promise(() => {})));
  const timer = setInterval(() => {}, 1000);
  const graph = pipeline(endless, farm(sink(Tidy), 1));`;

// The stage fails a test that leaves a process behind.
for (const [runtime, handling, printed] of [
  ['async', '', ''],
  ['processes', '.catch((error) => console.log(error.message))', 'interrupted\n'],
]) {
  test(`R7, R14, A17: Ctrl-C cancels run(), and then ends the program (${runtime})`, async (t) => {
    const running = start(
      t,
      runtime,
      `${INTERRUPTED} await run(graph, { runtime, module })${handling};`,
    );
    await running.line();
    running.signal('SIGINT');
    (await running.ended()).gave(`going\ntidied true\n${printed}`, 130);
    assert.equal(running.stderr, '');
  });
}

test('a program that listens for Ctrl-C keeps the decision', async (t) => {
  const running = start(
    t,
    'async',
    `${INTERRUPTED}
    const open = session(sink(Tidy));
    process.once('SIGINT', () => open.close().then(() => clearInterval(timer)));
    await open.put(1);`,
  );
  await running.line();
  running.signal('SIGINT');
  (await running.ended()).gave('going\ntidied false\n');
});

test('R14: no worker survives SIGKILL during run()', async (t) => {
  const running = start(
    t,
    'processes',
    `
    export const spin = () => { console.log('spinning'); for (;;); };
    ---
    await run(pipeline(fromIterable([1]), farm(spin, { workers: 1 }), toList()), { runtime, module });`,
  );
  await running.line();
  running.signal('SIGKILL');
  (await running.ended()).gave('spinning\n', 137);
});
