// Installs the package as a user would, from `npm pack` and from this repository's HEAD, and uses it.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

import { execa } from 'execa';

const root = resolve('.');
const manifest = JSON.parse(fs.readFileSync('package.json', 'utf8'));
const scratch = fs.mkdtempSync(join(tmpdir(), 'capdag-package-'));
const run = execa({ env: { CAPDAG_HOME: join(scratch, 'home') }, stdin: 'ignore' });

const ENTRIES = Object.keys(manifest.exports).map((path) => join('capdag', path));
const CONSUMER = `
import { executePlan, Host, Item, loadMachine, planMachine, resolveMachine } from 'capdag';
import { type PlanJson, startRun } from 'capdag';
import { farm, pipeline, run, source, toList } from 'capdag/flow';
import { cap } from 'capdag/sdk';
${ENTRIES.map((entry, at) => `export * as entry${at} from '${entry}';`).join('\n')}

export const shout = cap({ run: (text) => text.toUpperCase() });
// @ts-expect-error The input is text, unless the types have been lost.
export const wrong = cap({ run: (text) => text.toFixed() });
// @ts-expect-error Likewise.
export const unknown = () => Host.open({ modules: 1 });
const double = (n: number) => n * 2;
// @ts-expect-error A string does not go into a node that takes a number.
export const miswired = () => pipeline(source(['a']), farm(double));

const work = new URL('work.mjs', import.meta.url);
const twice: typeof double = (await import(work.href)).twice;
const doubled = toList<number>();
for (const runtime of ['threads', 'processes'] as const) {
  await run(pipeline(source([21]), farm(twice, { workers: 1 }), doubled), { runtime, module: work });
}
console.log(doubled.items.join());

const host = await Host.open();
const loaded = loadMachine({ name: 'inline', text: 'doc -> words -> w  w -> count -> n' });
const plan = planMachine(resolveMachine(loaded, await host.definitionsFor(loaded)));
const inputs = new Map([['doc', new Item('one two three')]]);
const result = (await executePlan(plan, host.runtime, { inputs })).terminals.get('n');
await host.close();
console.log(result?.kind === 'Collected' && String(result.values[0]));

// @ts-expect-error The number of jobs is a number.
export const misspecified = () => startRun({ machine: 'a.machine', jobs: '2' });
const started = startRun({ machine: '[doc -> shout -> s]', files: ['in'], resume: true });
const data: PlanJson | undefined = await started.plan;
let finished = 0;
for await (const event of started.events) if (event.type === 'step') finished = event.runs.done;
const { outcome, values } = await started.done;
console.log(outcome, data?.maps.length, finished, String(values.s[1].data).trim());
`;

async function checkContents(folder) {
  const files = fs
    .readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => !path.startsWith('node_modules') && fs.statSync(join(folder, path)).isFile());
  const belongs = /^(bin\/|dist\/|docs\/|(LICENSE|README\.md|CHANGELOG\.md|package\.json)$)/;
  const isStray = (path) =>
    !belongs.test(path) || /(^|\/)tests?\/|\.test\.|fixture|\.(key|pem|pub|sec)$/.test(path);
  assert.deepEqual(files.filter(isStray), []);
  for (const name of [
    'LICENSE',
    'CHANGELOG.md',
    'dist/capdag.schema.json',
    'dist/deploy.schema.json',
  ])
    assert.ok(files.includes(name), name);
  const read = (path) => fs.readFileSync(join(folder, path), 'utf8');
  assert.match(read('CHANGELOG.md'), new RegExp(`^## ${manifest.version}`, 'm'));
  assert.match(read('dist/NOTICES.txt'), /^==== commander .*\n[^=]*Copyright/m);
  assert.ok(
    !files.some((path) => read(path).includes(root + '/')),
    'it names the folder that it was built in',
  );

  // What a bundle leaves out must be installed, and nothing else need be.
  const code = files
    .filter((path) => /\.(c?js|d\.ts)$/.test(path))
    .map(read)
    .join('\n');
  for (const name of Object.keys(manifest.dependencies)) {
    // Some packages can be loaded only by a path inside them.
    const quoted = (path) => new RegExp(`["'](${name}${path})["']`).exec(code)?.[1];
    const specifier = quoted('/[\\w./-]+') ?? quoted('') ?? assert.fail(`nothing loads ${name}`);
    await run(process.execPath, ['-e', `require('${specifier}')`], { cwd: folder });
  }
}

async function checkCommand(prefix, job) {
  const capdag = async (...args) =>
    (await run(join(prefix, 'bin/capdag'), ['-q', ...args], { cwd: job })).stdout;
  assert.equal(await capdag('--version'), manifest.version);
  fs.writeFileSync(
    join(job, 'capdag.toml'),
    'modules = ["caps.mjs"]\ncommands.flip = { run = ["rev"], in = "text" }',
  );
  fs.writeFileSync(
    join(job, 'caps.mjs'),
    "import { cap } from 'capdag/sdk';\nexport const shout = cap({ run: (text) => text.toUpperCase() });",
  );
  fs.mkdirSync(join(job, 'in'));
  for (const name of ['a', 'b']) fs.writeFileSync(join(job, `in/${name}.txt`), `one ${name}\n`);
  const machine =
    '[doc -> flip -> f][f -> shout -> s][s -> words -> w][w -> collect -> all][(all, top=1) -> tally -> t]';
  assert.equal(await capdag('run', machine, 'in'), '{"value":"ENO","count":2}');
  fs.writeFileSync(join(job, 'a.py'), 'def swap(text): return text.swapcase()');
  fs.writeFileSync(join(job, 'b.ts'), 'export const twice = (text: string) => text + text;');
  const modules = ['--module', 'a.py', '--module', 'b.ts', '--input', 'a=aB'];
  assert.equal(await capdag('run', '[a -> swap -> b][b -> twice -> c]', ...modules), 'AbAb');
  await capdag('dev', 'new', 'greet');
  await capdag('dev', 'install', 'greet');
  assert.match(await capdag('run', '[who -> greet -> g]', '--input', 'who=world'), /world/);
}

async function checkPage(prefix, job) {
  const server = run(join(prefix, 'bin/capdag'), ['ui', '--port', '0', '--no-open'], { cwd: job });
  try {
    for await (const line of server) {
      const { origin, hash } = new URL(line);
      const headers = { authorization: `Bearer ${hash.replace('#token=', '')}` };
      const get = async (path) => {
        const response = await fetch(origin + path, { headers });
        assert.equal(response.status, 200, path);
        return response.text();
      };
      await get(/\/assets\/[\w-]+\.js/.exec(await get('/'))[0]);
      assert.ok(JSON.parse(await get('/api/examples')).length > 0);
      server.kill();
    }
  } finally {
    server.kill();
  }
}

async function checkLibrary(folder, job) {
  fs.mkdirSync(join(job, 'node_modules'));
  fs.symlinkSync(folder, join(job, 'node_modules/capdag'));
  fs.writeFileSync(join(job, 'use.mts'), CONSUMER);
  fs.writeFileSync(join(job, 'work.mjs'), 'export const twice = (n) => n * 2;');
  const inJob = run({ cwd: job });
  const [tsc, types] = [`${root}/node_modules/.bin/tsc`, `${root}/node_modules/@types`];
  await inJob`${tsc} --strict --module nodenext --target es2023 --types node --typeRoots ${types} use.mts`;
  const { stdout } = await inJob`${process.execPath} use.mjs`;
  assert.equal(stdout, '42,42\n3\ncompleted 1 2 ONE B');
}

try {
  await run`npm pack --silent --pack-destination ${scratch}`;
  const sources = {
    tarball: join(scratch, `capdag-${manifest.version}.tgz`),
    git: `git+${pathToFileURL(root).href}#${(await run`git rev-parse HEAD`).stdout}`,
  };
  for (const [kind, source] of Object.entries(sources)) {
    const [prefix, job] = [join(scratch, kind), join(scratch, `${kind} job`)];
    fs.mkdirSync(job);
    await run({ cwd: job })`npm install --global --prefix ${prefix} --no-audit --no-fund ${source}`;
    const folder = join(prefix, 'lib/node_modules/capdag');
    await checkContents(folder);
    await checkCommand(prefix, job);
    await checkPage(prefix, job);
    await checkLibrary(folder, job);
    console.log(
      `Installed from ${kind}, the command runs, and ${ENTRIES.join(', ')} import with their types.`,
    );
  }
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
