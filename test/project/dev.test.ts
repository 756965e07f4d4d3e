import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';

import { Stage } from '../support/stage.js';
import { doc } from './commands-rig.js';

const HELLO = 'doc -> hello -> h';

/** A stage with the cartridge `hello`, and no capdag for it to import. */
async function scaffolded(t) {
  const stage = new Stage(t);
  rmSync(join(stage.root, 'node_modules/capdag'));
  const made = await stage.command(['dev', 'new', 'hello']);
  made.gave('hello\n');
  const program = stage.read('hello/cartridge.mjs');
  return {
    stage,
    made,
    installRoot: join(stage.env.CAPDAG_HOME!, 'cartridges/dev/v2/release'),
    edit: (from: string, to: string) =>
      stage.write({ 'hello/cartridge.mjs': program.replace(from, to) }),
    install: (folder = 'hello') => stage.command(['dev', 'install', folder]),
  };
}

describe('dev', { concurrency: 2 }, () => {
  it('new makes a cartridge that runs as it suggests, and overwrites nothing', async (t) => {
    const { stage, made } = await scaffolded(t);
    const [suggested = ''] = /capdag run .*/.exec(made.stderr) ?? [];
    (await stage.shell(suggested).ended()).gave('Hello, world!');
    (await stage.shell('echo you | hello/cartridge.mjs hello --greeting Hi').ended()).gave(
      'Hi, you!',
    );
    (await stage.command(['dev', 'new', 'hello'])).failed(1, 'already exists');
    (await stage.command(['dev', 'new', "it's"])).failed(2, 'cannot be the name');
  });

  it('install makes a copy that every run finds, and starts only when it is used', async (t) => {
    const { stage, installRoot, edit, install } = await scaffolded(t);
    edit('serve({', "(await import('node:fs')).writeFileSync('started', '');\nserve({");
    (await install()).gave(`${installRoot}/hello/0.1.0\n`);
    const record = JSON.parse(readFileSync(`${installRoot}/hello/0.1.0/cartridge.json`, 'utf8'));
    const { manifest, installed_at: time, ...rest } = record;
    assert.deepEqual(rest, {
      format: 1,
      name: 'hello',
      version: '0.1.0',
      channel: 'release',
      entry: 'cartridge.mjs',
      installed_from: 'dev',
      registry_url: null,
    });
    assert.ok(manifest.name === 'hello' && Date.parse(time) > 0);
    for (const name of ['hello', 'started']) rmSync(stage.path(name), { recursive: true });
    (await stage.run('doc -> upper -> u', doc('x'))).gave('X');
    assert.equal(existsSync(stage.path('started')), false);
    (await stage.run(HELLO, doc('x'))).gave('Hello, x!');
  });

  it('install replaces what was there, even by a lower version or several at once', async (t) => {
    const { stage, installRoot, edit, install } = await scaffolded(t);
    await install();
    edit("'Hello'", "'Bye'");
    for (const each of await Promise.all([install(), install()])) each.failed(0);
    (await stage.run(HELLO, doc('x'))).gave('Bye, x!');
    edit('0.1.0', '0.0.9');
    await install();
    assert.deepEqual(
      [readdirSync(installRoot), readdirSync(`${installRoot}/hello`)],
      [['hello'], ['0.0.9']],
    );
  });

  it('install leaves the old copy if the new one is refused', async (t) => {
    const { stage, installRoot, edit, install } = await scaffolded(t);
    await install();
    edit("name: 'hello'", "name: '../escape'");
    (await install()).failed(1, '"../escape"');
    edit('serve({', 'serve({{');
    (await install()).failed(1, 'SyntaxError', 'cartridge.mjs:5');
    stage.write({ 'outside.mjs': '' });
    edit('serve({', "import '../outside.mjs';\nserve({");
    (await install()).failed(1, 'outside.mjs', 'inside its own folder');
    (await install('gone')).failed(2, 'not a folder');
    (await install('.')).failed(1, 'no cartridge program');
    assert.deepEqual(readdirSync(installRoot), ['hello']);
    (await stage.run(HELLO, doc('x'))).gave('Hello, x!');
  });

  it('install takes the entry that a cartridge.json names, if it is inside', async (t) => {
    const { stage, install } = await scaffolded(t);
    cpSync(stage.path('hello'), stage.path('tool/bin'), { recursive: true });
    stage.write({ 'tool/cartridge.json': '{"entry": "../hello/cartridge.mjs"}' });
    (await install('tool')).failed(1, 'holds no file');
    stage.write({ 'tool/cartridge.json': '\ufeff{"entry": "bin/cartridge.mjs"}' });
    (await install('tool')).failed(0);
    (await stage.run(HELLO, doc('x'))).gave('Hello, x!');
  });

  it('a broken install harms only the machines that use it', async (t) => {
    const { stage, installRoot, install } = await scaffolded(t);
    await install();
    const path = `${installRoot}/hello/0.1.0/cartridge.json`;
    const record = JSON.parse(readFileSync(path, 'utf8'));
    writeFileSync(path, JSON.stringify({ ...record, format: undefined, manifest: undefined }));
    (await stage.run(HELLO, doc('x'))).gave('Hello, x!');
    for (const [text, why] of [
      ['{', 'cartridge.json'],
      [JSON.stringify({ ...record, format: 2 }), 'its format is 2'],
      [JSON.stringify({ ...record, entry: 'gone' }), 'gone is missing'],
    ] as const) {
      writeFileSync(path, text);
      const other = await stage.run('doc -> upper -> u', doc('x'));
      other.gave('X');
      assert.doesNotMatch(other.stderr, /hello/);
      (await stage.run(HELLO, doc('x'))).failed(1, why);
    }
  });
});
