import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';

import { listen } from '../support/http.js';
import { needs } from '../support/needs.js';
import { Stage } from '../support/stage.js';

const blocksOf = (page, language) =>
  [...readFileSync(page, 'utf8').matchAll(/^```(\w*)\n(.*?)^```$/gms)]
    .filter((block) => block[1] === language)
    .map((block) => block[2]);

test('the tutorial gives what it says, command by command', async (t) => {
  const stage = new Stage(t);
  const entries = blocksOf('docs/tutorial.md', 'console').join('').split(/^\$ /m).slice(1);
  assert.ok(entries.length > 15);
  for (const entry of entries) {
    const end = entry.includes("<<'END'") ? entry.length : entry.indexOf('\n') + 1;
    (await stage.shell(entry.slice(0, end)).ended()).gave(entry.slice(end));
  }
  const inProse = [...readFileSync('docs/tutorial.md', 'utf8').matchAll(/`(capdag [^`…]+)`/g)];
  assert.ok(inProse.length > 1);
  for (const [, line] of inProse) assert.equal((await stage.shell(line).ended()).code, 0, line);
});

test("the Python page's first example gives what it says", needs('python3'), async (t) => {
  const stage = new Stage(t);
  stage.write({ 'steps.py': blocksOf('docs/python.md', 'python')[0] });
  const [typed, ...shown] = blocksOf('docs/python.md', 'console')[0].split(/^/m);
  (await stage.shell(typed.slice(2)).ended()).gave(shown.join(''));
});

test("the README's first job does what it says", needs('pdftotext'), async (t) => {
  const stage = new Stage(t);
  cpSync('examples/invoices', stage.path('examples/invoices'), { recursive: true });
  const stepsOf = (machine) => machine.replace(/ *#.*/g, '').trim();
  assert.equal(
    stepsOf(blocksOf('README.md', '')[0]),
    stepsOf(stage.read('examples/invoices/invoices.machine')),
  );
  const lines = blocksOf('README.md', 'console')[0].split(/^/m);
  const isTyped = (line) => line.startsWith('$ ');
  const typed = lines.filter(isTyped).map((line) => line.slice(2));
  const table = lines.filter((line) => !isTyped(line)).join('');
  (await stage.shell(typed.join('')).ended()).gave(table);

  stage.write({ 'examples/invoices/pdfs/damaged.pdf': 'not a PDF' });
  const again = await stage.shell(typed.join('')).ended();
  again.gave(table, 3);
  again.failed(3, 'damaged.pdf', 'text: 5 done, 1 dropped, 5 reused');
});

test("the README's commands succeed", async (t) => {
  const stage = new Stage(t);
  for (const path of ['examples', 'registry-fixtures', 'LICENSE', 'README.md']) {
    cpSync(path, stage.path(path), { recursive: true });
  }
  const lines = blocksOf('README.md', 'sh').join('').split('\n');
  const commands = lines.filter((line) => /(^|\| )capdag /.test(line));
  assert.ok(commands.length > 4);
  const demo = JSON.parse(readFileSync('package.json', 'utf8')).scripts.demo;
  const afterSetup = demo.replace('npm run -s setup && node bin/capdag.js', 'capdag');
  for (const line of [afterSetup, ...commands]) {
    const run = stage.shell(line);
    const isEndless = line.endsWith('# until Ctrl-C');
    if (isEndless) {
      assert.match(await run.line(), /"message":"disk full"/);
      run.ctrlC();
    }
    await run.ended();
    assert.equal(run.code, isEndless ? 130 : 0, `${line}\n${run.stderr}`);
    assert.notEqual(run.stdout, '', line);
    if (line === afterSetup) assert.match(run.stdout, /^(\{"value":"[a-z]{5,}",.*\n){10}$/);
  }
});

test('the machine beside a pipe counts what the pipe does', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'app.log': 'ERROR job 1\nINFO job 2\nERROR disk\nERROR job 33\n' });
  const run = await stage.run(blocksOf('docs/from-the-shell.md', '')[0], ['app.log']);
  run.gave('{"value":"ERROR job N","count":2}\n{"value":"ERROR disk","count":1}\n');
});

test(
  'the commands of the workflow pass on the project that its page shows',
  needs('make'),
  async (t) => {
    const stage = new Stage(t);
    stage.write({
      'capdag.toml': blocksOf('docs/ci.md', 'toml')[0],
      'gate.machine': blocksOf('docs/ci.md', '')[0],
      'scripts/a.sh': 'echo a',
      'server/Makefile': 'release:\n\t@echo $(MODE)',
    });
    const lines = blocksOf('docs/ci.md', 'yaml')[0].match(/(?<=- run: )capdag .*/g);
    assert.ok(lines.length >= 3);
    (await stage.shell(lines.join(' && '), { env: { API_TOKEN: 'hunter2' } }).ended()).failed(0);
    assert.equal(stage.read('reports/gate.released.txt'), 'production\n');
  },
);

test('the library examples print what their comments say', async (t) => {
  const stage = new Stage(t);
  const examples = blocksOf('docs/library.md', 'js');
  assert.equal(examples.length, 3);
  for (const example of examples) {
    stage.write({ 'example.mjs': example });
    const said = [...example.matchAll(/; \/\/ (.+\n)/g)].map(([, line]) => line);
    (await stage.shell('"$NODE" example.mjs').ended()).gave(said.join(''));
  }
});

test('every link between pages leads to a file, and to a heading in it', () => {
  const anchorsOf = (page) =>
    readFileSync(page, 'utf8')
      .replace(/^```.*?^```$/gms, '')
      .match(/(?<=^#+ ).*/gm)
      .map((heading) =>
        heading
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
  const manual = readdirSync('docs').map((name) => `docs/${name}`);
  const pages = ['README.md', 'CHANGELOG.md', 'examples/README.md', ...manual];
  for (const page of pages.filter((name) => name.endsWith('.md'))) {
    const links = readFileSync(page, 'utf8').matchAll(/\]\(([\w./-]*)(?:#([\w-]+))?\)/g);
    for (const [link, path, anchor] of links) {
      const target = path ? join(dirname(page), path) : page;
      assert.ok(existsSync(target), `${page}: ${link}`);
      if (anchor) assert.ok(anchorsOf(target).includes(anchor), `${page}: ${link}`);
    }
  }
});

test('systemd accepts the unit, and its command serves', needs('systemd-analyze'), async (t) => {
  const stage = new Stage(t);
  const [unit] = blocksOf('docs/service.md', 'ini');
  stage.write({ 'inbox.service': unit, 'inbox.machine': 'a -> upper -> b', 'in/a.txt': 'a' });
  const verified = await stage.shell('systemd-analyze verify --man=no ./inbox.service').ended();
  assert.equal(verified.code, 0, verified.stderr);
  assert.doesNotMatch(verified.stderr, /inbox\.service/);
  const run = stage.spawn([.../(?<=capdag )run .*/.exec(unit)[0].split(' '), '--settle', '0']);
  await run.line();
  run.signal('SIGTERM');
  (await run.ended()).failed(143);
  assert.deepEqual(stage.files(), { 'a.b.txt': 'A' });
});

test("the schedules page's example runs, and its webhook gets the fields that are shown", async (t) => {
  let body = '';
  const { host } = await listen(t, async (request, response) => {
    body = await text(request);
    response.end();
  });
  const stage = new Stage(t);
  const toml = blocksOf('docs/schedules.md', 'toml')[0].replace(/, email = .*\]/, '');
  stage.write({
    'capdag.toml': toml.replace('retries = 2', ''),
    'report.machine': 'a -> upper -> b',
  });
  const env = { HOOK: `http://${host}/` };
  (await stage.command(['schedule', 'run', 'nightly'], { env })).failed(2, 'logs', 'webhook sent');
  const fieldsOf = (json) => [json, json.failures[0]].map(Object.keys);
  const shown = JSON.parse(blocksOf('docs/schedules.md', 'json')[0]);
  assert.deepEqual(fieldsOf(JSON.parse(body)), fieldsOf(shown));
  stage.write({ 'logs/a.txt': 'a' });
  (await stage.command(['schedule', 'run', 'nightly'], { env })).failed(0);
  assert.match(Object.keys(stage.files()).join(), /^\d{4}-\d\d-\d\d\//);
});
