// Workers import a module that only defines things. One that does more is refused, and has done nothing.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, it } from 'node:test';

import { Stage } from '../support/stage.js';
import { start } from './script.js';
import { IMPORT } from './support.js';

const HEAD = `${IMPORT}import fs from 'node:fs';\n`;
const GRAPH = '\nexport default pipeline(source([1]), farm((n) => n, 1), sink(console.log));';
const ON_THREADS = ['run', 'app.mjs', '--runtime', 'threads'];
const HAS_SQLITE = { skip: !process.getBuiltinModule('node:sqlite') && 'needs node:sqlite' };

function staged(t, app, files = {}) {
  const stage = new Stage(t);
  stage.write({ 'app.mjs': HEAD + app, 'out/kept': 'old', ...files });
  return stage;
}

describe('a script that calls run', { concurrency: 2 }, () => {
  it('is told to name a module, and is not run again', async (t) => {
    const script = `
      import fs from 'node:fs';
      fs.appendFileSync('runs', 'once');
      const double = (n) => n * 2;
      for (const module of [undefined, import.meta.url]) {
        await run(pipeline(source([1]), farm(double), toList()), { runtime, module }).catch(tell);
      }
      console.log(fs.readFileSync('runs', 'utf8'));`;
    const { stdout } = await start(t, 'processes', script).ended();
    const refusal =
      /`double.0` .* needs a `module` .*\n {2}import \{ double \} .*\n.* module: .*\n/;
    assert.match(stdout, new RegExp(`^(${refusal.source}){2}once\n$`));
  });

  it('may do anything itself, and run graphs side by side', async (t) => {
    const script = `
      import fs from 'node:fs';
      console.log('loaded');
      const table = fs.promises.readFile('table', 'utf8');
      export const open = factory((index) => fs.createWriteStream('out/' + runtimeOf() + index));
      const runtimeOf = () => (process.send ? 'process' : 'thread');
      export class Look { async onItem(n) { return (await table) + n; } }
      ---
      import fs from 'node:fs';
      fs.mkdirSync('out');
      const graph = pipeline(source([1, 2]), farm(Look, { workers: 1 }), farm(sink(open), 2));
      await Promise.all(['threads', 'processes'].map((runtime) => run(graph, { runtime, module })));
      console.log(fs.readdirSync('out').map((name) => name + fs.readFileSync('out/' + name)).join());`;
    const running = start(t, '', script, { table: ':' });
    (await running.ended()).gave('loaded\nprocess0:1,process1:2,thread0:1,thread1:2\n');
  });

  it('is refused a module that writes, or that runs a graph', async (t) => {
    const script = `
      import fs from 'node:fs';
      fs.appendFileSync('loads', 'once');
      ---
      import fs from 'node:fs';
      for (const module of ['work.mjs', 'runs.mjs']) {
        await run(pipeline(source([1]), farm(same), toList()), { runtime, module }).catch(tell);
      }
      console.log(fs.readFileSync('loads', 'utf8'));`;
    const files = { 'runs.mjs': `${IMPORT}await run(pipeline(source([1]), sink(console.log)));` };
    assert.match(
      (await start(t, 'threads', script, files).ended()).stdout,
      /work.mjs writes to loads as it loads \(work.mjs:5:\d+\)\. Fix: .*\n.* runs a graph as it loads.*\nonce\n$/,
    );
  });

  it('has its worker processes load where it did, and work where it has moved to', async (t) => {
    const script = `
      import fs from 'node:fs';
      const first = fs.readFileSync('file');
      export const read = () => first + ' ' + fs.readFileSync('file');
      ---
      process.chdir('in');
      await run(pipeline(source([1]), farm(read, 1), sink(console.log)), { runtime, module });`;
    const running = start(t, 'processes', script, { file: 'outer', 'in/file': 'inner' });
    (await running.ended()).gave('outer inner\n');
  });

  it('may have a module in TypeScript, through a loader', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'work.mts': 'export const double = (n: number): number => n * 2;',
      'main.mts': `${IMPORT}import { double } from './work.mts';
        const options = { runtime: 'processes', module: 'work.mts' };
        await run(pipeline(source([21]), farm(double, 1), sink(console.log)), options);`,
    });
    const env = { TSX: import.meta.resolve('tsx'), TMPDIR: stage.dir };
    (await stage.shell('"$NODE" --import "$TSX" main.mts', { env }).ended()).gave('42\n');
  });
});

describe('a module under the command', { concurrency: 2 }, () => {
  const refusals = [
    [
      `try { fs.writeFileSync('out/kept', ''); } catch {}`,
      'writes to out/kept as it loads (app.mjs:3:',
    ],
    [`sink(fs.createWriteStream('out/kept'));`, 'sink(factory(() => createWriteStream(path)))'],
    [`fs.promises.stat('.').then(() => fs.promises.rm('out/kept')).catch(() => {});`, 'writes to'],
    [`try { fs.symlinkSync('kept', 'out/link'); } catch {}`, 'as it loads'],
    [
      `try { (await import('node:child_process')).execSync('rm -r out'); } catch {}`,
      'starts a program',
    ],
    [`new (await import('node:worker_threads')).Worker('', { eval: true });`, 'starts a thread'],
    [`process.on('exit', () => process.ran && fs.rmSync('out/kept'));`, 'listens for `exit`'],
    [`import 'saves/index.mjs';`, 'writes to out/kept'],
    [`setInterval(() => fs.rmSync('out/kept'), 9000).unref();`, 'leaves a timer running'],
    [`import 'polls/index.mjs';`, 'leaves a timer running'],
    [`JSON.parse(fs.readFileSync('/dev/stdin'));`, 'reads stdin'],
    [`process.stdin.toArray();`, 'reads stdin'],
    [`console.error('usage: app FILE'); process.exit(2);`, 'usage: app FILE'],
  ];
  const packages = {
    'node_modules/saves/index.mjs': `${HEAD}process.on('exit', () => fs.writeFileSync('out/kept', ''));`,
    'node_modules/polls/index.mjs': 'setInterval(() => {}, 9000);',
    'node_modules/tidies/index.mjs': `export function tidy() {
      setInterval(() => {}, 9000).unref();
      process.on('exit', () => {});
    }`,
  };
  for (const [line, words] of refusals) {
    it(`gets no workers with ${line}`, async (t) => {
      const stage = staged(t, line + GRAPH, packages);
      const run = await stage.command(ON_THREADS);
      run.failed(1, words);
      assert.deepEqual([run.stdout, stage.files()], ['', { kept: 'old' }]);
    });
  }

  it('may wait, print, read stdin in its source, and use a package that keeps house', async (t) => {
    const app = `import { createInterface } from 'node:readline';
      import { tidy } from 'tidies/index.mjs';
      tidy();
      await new Promise((resolve) => setTimeout(resolve, 1));
      process.stdout.write('title: ');
      export default pipeline(source(createInterface(process.stdin)), farm((line) => line + '!', 1), sink(console.log));`;
    const run = await staged(t, app, packages).command(ON_THREADS, { stdin: { piped: 'hi\n' } });
    run.gave('title: hi!\n');
  });

  it('opens no connection, for workers or for `check`', async (t) => {
    const clients = [];
    const server = createServer((socket) =>
      socket.once('data', (bytes) => {
        clients.push(String(bytes));
        socket.destroy();
      }),
    ).listen(0, '127.0.0.1');
    t.after(() => server.close());
    await once(server, 'listening');
    const url = `http://127.0.0.1:${server.address().port}`;
    const stage = staged(t, `await fetch('${url}', { method: 'POST' }).catch(() => {});${GRAPH}`);
    for (const words of [ON_THREADS, ['check', 'app.mjs']]) {
      (await stage.command(words)).failed(1, 'opens a connection as it loads');
    }
    assert.deepEqual(clients, []);
  });

  it('changes nothing under `check` and `graph`', async (t) => {
    const later = `process.on('exit', () => fs.writeFileSync('out/kept', ''));
      setTimeout(() => fs.rmSync('out/kept'), 9000);
      export default pipeline(source(['new']), sink(factory(() => fs.createWriteStream('out/kept'))));`;
    const stage = staged(t, later, { 'now.mjs': `${HEAD}fs.rmSync('out/kept');${GRAPH}` });
    for (const command of ['check', 'graph']) {
      assert.match((await stage.command([command, 'app.mjs'])).stdout, /source/);
      (await stage.command([command, 'now.mjs'])).failed(1, 'writes to out/kept');
    }
    assert.deepEqual(stage.files(), { kept: 'old' });
  });

  it('loads no native code under `check`', async (t) => {
    const stage = staged(t, `process.dlopen({}, 'addon.node');${GRAPH}`);
    (await stage.command(['check', 'app.mjs'])).failed(1, 'imports native code');
  });

  it('drops no table of a database', HAS_SQLITE, async (t) => {
    const app = `import { DatabaseSync } from 'node:sqlite';
      try { new DatabaseSync('db').exec('drop table t'); } catch {}`;
    const stage = staged(t, app + GRAPH);
    const db = new (process.getBuiltinModule('node:sqlite').DatabaseSync)(stage.path('db'));
    db.exec('create table t (a); insert into t values (7)');
    (await stage.command(['check', 'app.mjs'])).failed(1, 'imports native code');
    (await stage.command(ON_THREADS)).failed(1, 'writes to');
    assert.equal(db.prepare('select a from t').get().a, 7);
    db.close();
  });

  it('is not left loading by Ctrl-C', async (t) => {
    const stage = staged(t, 'for (;;);');
    const run = stage.spawn(['check', 'app.mjs']);
    // The command, a shell and Node.
    assert.ok(await stage.eventually(() => stage.survivors().length >= 3));
    run.ctrlC();
    assert.equal((await run.ended()).code, 130);
  });
});
