// How a worker finds its function in the main script, and what it leaves alone on the way.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { onWorkers, start } from './script.js';

test('a loop over the runtimes builds its graph anew, and checks each result', async (t) => {
  const running = start(
    t,
    '',
    `
    import assert from 'node:assert/strict';
    import fs from 'node:fs';
    import { threadId } from 'node:worker_threads';
    for (const runtime of ['async', 'sync', 'threads', 'processes']) {
      const [got, table] = [[], new Map([[1, 'one']])];
      const work = farm((n) => (fs.existsSync('.') && threadId >= 0 ? table.get(n) : n), 1);
      await run(pipeline(source([1]), work, sink((word) => got.push(word))), { runtime });
      assert.deepEqual(got, ['one']);
      console.log(runtime);
    }`,
  );
  (await running.ended()).gave('async\nsync\nthreads\nprocesses\n');
});

onWorkers('a later graph may use what an earlier one gave, or how it failed', async (start) => {
  const running = start(`
    const first = toList();
    const report = await run(pipeline(source([1, 2, 6]), first));
    const mean = first.items.reduce((a, b) => a + b) / report.nodes.toList.itemsIn;
    const name = await run(pipeline(source([1]), sink(function bad() { throw new Error('no'); }))).catch((error) => error.errors[0].node);
    await run(pipeline(source([10]), farm((n) => name + (n - mean), 1), sink(console.log)), { runtime });`);
  (await running.ended()).gave('bad7\n');
});

test('a worker never computes with the values of an earlier round', async (t) => {
  const running = start(
    t,
    'threads',
    `
    import { Scaler, scaler } from './scalers.mjs';
    const show = (work) => run(pipeline(source([1]), farm(work, 1), sink(console.log)), { runtime });
    let shared;
    const byShared = (n) => n * shared;
    for (const by of [2, 3]) {
      shared = by;
      const [instance, closure, bound] = [new Scaler(by), scaler(by), Math.imul.bind(null, by)];
      await show((n) => byShared(n));
      await show((n) => instance.scale(n));
      await show((n) => closure(n));
      await show(bound);
    }`,
    {
      'scalers.mjs': `export class Scaler { #by; constructor(by) { this.#by = by; } scale(n) { return n * this.#by; } }
      export const scaler = (by) => (n) => n * by;`,
    },
  );
  (await running.ended()).gave('2\n'.repeat(4) + '3\n'.repeat(4));
});

test('what a worker cannot have, or must not do again, is refused', async (t) => {
  const running = start(
    t,
    'threads',
    `
    import { execSync } from 'node:child_process';
    import { readFileSync } from 'node:fs';
    let total = 0;
    await run(pipeline(source([1, 2]), sink((n) => (total += n))));
    await run(pipeline(source([6]), farm((n) => n / total, 1), sink(console.log)), { runtime }).catch(tell);
    execSync('echo ' + total + ' >> told');
    await run(pipeline(source([6]), farm((n) => -n, 1), sink(console.log)), { runtime }).catch(tell);
    console.log(readFileSync('told', 'utf8').trim());`,
  );
  assert.match(
    (await running.ended()).stdout,
    /^InvalidGraph .*`node.0` uses `total`, .*Fix: .*\nNoFlow .* starts a program after an earlier run\n3\n$/,
  );
});

onWorkers(
  'a worker leaves the files of its parent as they are, but may add to a log',
  async (start) => {
    const running = start(`
    import fs, { createWriteStream } from 'node:fs';
    import { open, writeFile } from 'node:fs/promises';
    fs.rmSync('out', { recursive: true, force: true });
    fs.mkdirSync('out');
    const stream = createWriteStream('out/stream');
    await new Promise((written) => stream.write('head ' + process.hrtime.bigint() + '\\n', written));
    const stamp = () => process.hrtime.bigint() + '\\n';
    fs.appendFileSync('out/appended', stamp());
    await writeFile('out/whole', stamp());
    const [log, handle] = [fs.openSync('out/log', 'w'), await open('out/handle', 'w')];
    fs.ftruncateSync(log, 0);
    await new Promise((done) => fs.ftruncate(log, done));
    fs.writeSync(log, stamp());
    fs.writevSync(log, [Buffer.from(stamp())]);
    await new Promise((done) => fs.write(log, stamp(), done));
    await new Promise((done) => fs.writev(log, [Buffer.from(stamp())], done));
    await handle.writev([Buffer.from(stamp())]);
    await handle.write(stamp());
    const own = fs.mkdtempSync('own');
    fs.writeFileSync(own + '/file', 'mine');
    const mine = fs.readFileSync(own + '/file', 'utf8');
    fs.rmSync(own + '/file');
    const read = () => fs.readdirSync('out').map((name) => fs.readFileSync('out/' + name, 'utf8'));
    const before = read();
    const work = () => (fs.writeSync(log, 'logged'), mine);
    await run(pipeline(source([1]), farm(work, 1), sink(stream)), { runtime });
    await handle.close();
    console.log(read().map((text, at) => text.replace(before[at], '+')).join());`);
    (await running.ended()).gave('+,+,+logged,+mine,+\n');
  },
);

onWorkers('a worker does not start the programs of the script again', async (start) => {
  const running = start(`
    import { execSync } from 'node:child_process';
    import { readFileSync } from 'node:fs';
    try { execSync('echo once >> told'); } catch {}
    await run(pipeline(source([1]), farm((n) => n, 1), sink(console.log)), { runtime }).catch(tell);
    console.log(readFileSync('told', 'utf8').trim());`);
  assert.match((await running.ended()).stdout, /^NoFlow .* starts a program once more\nonce\n$/);
});

test("a package may start a program as a worker loads it, but not the user's own file", async (t) => {
  const says = `import { execSync } from 'node:child_process';
    export const word = String(execSync('printf hi'));`;
  const files = {
    'own.mjs': says,
    'node_modules/early/index.mjs': says,
    'node_modules/late/index.mjs': says,
    'node_modules/old/index.js': `exports.word = String(require('child_process').execSync('printf hi'));`,
  };
  const outputOf = async (imports) => {
    const work = 'farm((n) => word + n, 1)';
    const graph = `await run(pipeline(source([1]), ${work}, sink(console.log)), { runtime }).catch(tell);`;
    return (await start(t, 'processes', `${imports}\n${graph}`, files).ended()).stdout;
  };
  const packages = `import { word } from 'early/index.mjs';
    import { createRequire } from 'node:module';
    await import('late/index.mjs');
    createRequire(import.meta.url)('old');`;
  assert.equal(await outputOf(packages), 'hi1\n');
  assert.match(await outputOf(`import { word } from './own.mjs';`), /starts a program once more/);
});

onWorkers(
  'a later run has the settings that were made for it, wherever they are kept',
  async (start) => {
    const running = start(
      `
    import { convert, setRate } from './rates.mjs';
    import * as rates from './rates.mjs';
    const ways = [
      [setRate, (n) => convert(n)],
      [setRate, (n) => rates.convert(n)],
      [(rate) => (process.env.RATE = rate), (n) => n * process.env.RATE],
      [(rate) => (globalThis.RATE = rate), (n) => n * globalThis.RATE],
    ];
    for (const [set, work] of ways) {
      for (const rate of [2, 10]) {
        set(rate);
        await run(pipeline(source([1]), farm(work, 1), sink(console.log)), { runtime });
      }
    }`,
      {
        'rates.mjs': `let rate;
      export const setRate = (to) => (rate = to);
      export const convert = (n) => n * rate;`,
      },
    );
    (await running.ended()).gave('2\n10\n'.repeat(4));
  },
);

onWorkers(
  'what came from stdin may feed a worker, but not be one of its variables',
  async (start) => {
    for (const read of ['fs.readFileSync(0, "utf8")', 'await text(process.stdin)']) {
      const script = `
    import fs from 'node:fs';
    import { text } from 'node:stream/consumers';
    const word = ${read};
    const work = process.env.NAMED ? (n) => word + n : (n) => n + '!';
    await run(pipeline(source([word]), farm(work, 1), sink(console.log)), { runtime }).catch(tell);`;
      const outputWith = async (env) =>
        (await start(script, {}, { stdin: { piped: 'hi' }, env }).ended()).stdout;
      assert.equal(await outputWith({}), 'hi!\n');
      assert.match(await outputWith({ NAMED: '1' }), /uses `word`, which has another value/);
    }
  },
);

onWorkers('a worker leaves no draft, copies nothing twice, and marks no file', async (start) => {
  const running = start(
    `
    import fs from 'node:fs';
    import { isMainThread } from 'node:worker_threads';
    const isParent = isMainThread && !process.send;
    const draft = 'out/draft' + Math.random();
    fs.writeFileSync(draft, 'status');
    fs.renameSync(draft, 'out/status');
    fs.chmodSync('out/status', isParent ? 0o640 : 0o600);
    fs.createReadStream('out/text').pipe(fs.createWriteStream('out/copy'));
    await run(pipeline(source([1]), farm(same, 2), sink(() => {})), { runtime });
    const mode = fs.statSync('out/status').mode & 0o777;
    console.log(fs.readdirSync('out').join(), fs.readFileSync('out/copy', 'utf8'), mode.toString(8));`,
    { 'out/text': 'once' },
  );
  (await running.ended()).gave('copy,status,text once 640\n');
});

test('a worker process is in the folder that the script has moved to', async (t) => {
  const script = `
    process.chdir('in');
    const where = () => process.cwd().split('/').slice(-2).join('/');
    await run(pipeline(source([1]), farm(where, 1), sink(console.log)), { runtime });`;
  const running = start(t, 'processes', script, { 'in/in/file': '' });
  (await running.ended()).gave("it's a $dir/in\n");
});

onWorkers('an object with no prototype crosses with none', async (start) => {
  const running = start(`
    const count = (table) => ((table.constructor = (table.constructor ?? 0) + 1), table);
    const show = (table) => console.log(table.constructor, 'toString' in table);
    await run(pipeline(source([Object.create(null)]), farm(count, 1), sink(show)), { runtime });`);
  (await running.ended()).gave('1 false\n');
});

onWorkers('a worker may still be reading a table, and have a time of its own', async (start) => {
  const running = start(
    `
    import fs from 'node:fs';
    import { stdin } from 'node:process';
    import { PassThrough } from 'node:stream';
    import { text } from 'node:stream/consumers';
    const began = performance.now();
    const table = text(fs.createReadStream('table').pipe(new PassThrough()));
    class Work {
      async onItem(piece) { return began > 0 && (await table) + Buffer.from(piece); }
    }
    await run(pipeline(source(stdin), farm(Work, 1), sink(console.log)), { runtime });`,
    { table: 'row ' },
    { stdin: { piped: 'in' } },
  );
  (await running.ended()).gave('row in\n');
});

onWorkers(
  'a pipe of the script goes no further in a worker, though it is endless',
  async (start) => {
    const running = start(`
    import fs from 'node:fs';
    import { Readable, Writable } from 'node:stream';
    const rows = new Readable({ read() {} });
    const saved = new Writable({ write: (row, _, done) => (fs.appendFileSync('saved', row), done()) });
    rows.pipe(saved);
    const endless = fs.createReadStream('/dev/zero');
    endless.pipe(fs.createWriteStream('/dev/null'));
    const work = (n) => (rows.push('row'), n);
    await run(pipeline(source([1]), farm(work, 1), sink(console.log)), { runtime });
    endless.destroy();
    console.log(fs.existsSync('saved'));`);
    (await running.ended()).gave('1\nfalse\n');
  },
);
