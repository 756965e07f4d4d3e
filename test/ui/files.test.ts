import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { request } from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import { test } from 'node:test';

import {
  addExample,
  awaitChange,
  createFolder,
  deleteEntry,
  findFiles,
  listExamples,
  listFolder,
  MAX_TEXT_BYTES,
  readFile,
  renameEntry,
  saveFile,
  type EditableFile,
  uploadFile,
} from '../../src/ui/api/files.js';
import { tryMachine } from '../../src/ui/api/try.js';
import { readContent, saveText } from '../../src/ui/server/files/text.js';
import { Stage } from '../support/stage.js';
import { Served } from './served.js';

async function serve(t, files: Record<string, string | Buffer>) {
  const stage = new Stage(t);
  stage.write(Object.fromEntries(Object.entries(files).map(([k, v]) => [`project/${k}`, v])));
  fs.mkdirSync(stage.path('project'), { recursive: true });
  const served = await Served.start(stage, ['project']);
  const refusal = async (endpoint, input) => {
    const { status, text } = await served.ask(endpoint, input);
    assert.ok(status >= 400 && status < 500, `${status} ${text}`);
    return JSON.parse(text).message;
  };
  const versionOf = async (path) =>
    ((await served.call(readFile, { path })) as EditableFile).version;
  const list = async (path, limit = 100) =>
    (await served.call(listFolder, { path, limit })).entries.map((entry) => entry.path);
  return { stage, served, refusal, versionOf, list, at: (path) => stage.path(`project/${path}`) };
}

test('a wait ends when the file changes, and is refused for a hidden one', async (t) => {
  const { served, refusal, versionOf, at } = await serve(t, { 'a.txt': 'one', '.env': 'one' });
  const known = await versionOf('a.txt');
  assert.equal(await served.call(awaitChange, { path: 'a.txt', known }), false);
  const changed = served.call(awaitChange, { path: 'a.txt', known });
  fs.writeFileSync(at('a.txt'), 'two');
  assert.equal(await changed, true);
  assert.match(await refusal(awaitChange, { path: '.env', known }), /hidden/);
});

test('a save keeps the mode and the links, and never replaces a text that it has not seen', async (t) => {
  const { served, refusal, versionOf, at } = await serve(t, {
    'run.sh': 'one',
    'twin.txt': 'one',
    'latin.txt': Buffer.from('caf\xe9', 'latin1'),
    'large.txt': 'x'.repeat(MAX_TEXT_BYTES + 1),
  });
  fs.chmodSync(at('run.sh'), 0o751);
  fs.symlinkSync('run.sh', at('link.sh'));
  fs.linkSync(at('twin.txt'), at('hard.txt'));
  const version = await versionOf('run.sh');
  assert.equal(await served.call(readFile, { path: 'run.sh', known: version }), null);
  const link = await served.call(readFile, { path: 'link.sh' });
  assert.deepEqual(link, { kind: 'link', target: 'run.sh' });
  for (const path of ['link.sh', 'twin.txt'])
    await served.call(saveFile, { path, text: 'two', version });
  assert.equal(fs.statSync(at('run.sh')).mode & 0o777, 0o751);
  assert.ok(fs.lstatSync(at('link.sh')).isSymbolicLink());
  assert.equal(fs.readFileSync(at('hard.txt'), 'utf8'), 'two');

  assert.match(await refusal(saveFile, { path: 'run.sh', text: '', version }), /changed on disk/);
  assert.match(await refusal(saveFile, { path: 'run.sh', text: '' }), /already exists/);
  assert.match(await refusal(saveFile, { path: 'new.txt', text: '\ud800' }), /surrogate/);
  assert.equal(fs.readFileSync(at('run.sh'), 'utf8'), 'two');
  for (const [path, kind] of [
    ['latin.txt', 'not-utf8'],
    ['large.txt', 'large'],
  ]) {
    assert.equal((await served.call(readFile, { path }))!.kind, kind);
    await refusal(saveFile, { path, text: '', version: await versionOf(path) });
  }
  assert.equal(fs.readFileSync(at('latin.txt'), 'latin1'), 'caf\xe9');
});

test(
  'a save in place that finds no room leaves the old text',
  { skip: process.platform !== 'linux' },
  async (t) => {
    const long = 'n'.repeat(240);
    const { served, refusal, versionOf, at } = await serve(t, { [long]: 'old text' });
    const save = async (text) => ({ path: long, text, version: await versionOf(long) });
    await served.call(saveFile, await save('the old text'));
    fs.linkSync(at(long), at('twin'));
    execFileSync('prlimit', [`--pid=${served.running.child.pid}`, '--fsize=100']);
    assert.match(await refusal(saveFile, await save('x'.repeat(200))), /too large/);
    assert.equal(fs.readFileSync(at('twin'), 'utf8'), 'the old text');
    for (const text of ['a text that is longer', 'short']) {
      await served.call(saveFile, await save(text));
      assert.equal(fs.readFileSync(at('twin'), 'utf8'), text);
    }
  },
);

test('an outside edit that comes while a save is being flushed is not replaced', (t) => {
  const stage = new Stage(t);
  stage.write({ 'a.txt': 'one' });
  const { version } = readContent(stage.dir, 'a.txt') as EditableFile;
  const { writeFileSync } = fs;
  t.mock.method(fs, 'writeFileSync', (temporary, ...rest: [string]) => {
    writeFileSync(temporary, ...rest);
    writeFileSync(stage.path(/([ab]\.txt)[^/]*$/.exec(temporary)![1]!), 'theirs');
  });
  syncBuiltinESMExports();
  try {
    assert.throws(() => saveText(stage.dir, 'a.txt', 'mine', version), /changed on disk/);
    assert.throws(() => saveText(stage.dir, 'b.txt', 'mine'), /already exists/);
  } finally {
    t.mock.restoreAll();
    syncBuiltinESMExports();
  }
  assert.deepEqual(stage.files('.'), { 'a.txt': 'theirs', 'b.txt': 'theirs' });
});

test('no path leaves the project or reaches a hidden file', async (t) => {
  const { stage, refusal, list, at } = await serve(t, { 'a.txt': 'a', '.env': 'KEY=1' });
  stage.write({ 'outside/b.txt': 'b' });
  fs.symlinkSync('../outside', at('out'));
  fs.symlinkSync('.env', at('env'));
  assert.deepEqual(await list('.'), ['a.txt']);
  for (const path of [
    '../outside/b.txt',
    stage.path('outside/c'),
    'out/b.txt',
    'out/c',
    '.env',
    'env',
  ]) {
    for (const [endpoint, input] of [
      [readFile, { path }],
      [listFolder, { path, limit: 1 }],
      [saveFile, { path, text: '' }],
      [createFolder, { path }],
      [deleteEntry, { path }],
      [renameEntry, { path, to: 'moved' }],
      [renameEntry, { path: 'a.txt', to: path }],
    ])
      assert.match(await refusal(endpoint, input), /outside|hidden/);
  }
  for (const path of ['', '.', '../project', at('.')]) await refusal(deleteEntry, { path });
  assert.deepEqual(fs.readdirSync(at('.')).sort(), ['.env', 'a.txt', 'env', 'out']);
  assert.deepEqual(stage.files('outside'), { 'b.txt': 'b' });
});

test('renaming overwrites nothing, and deleting takes only what the list shows', async (t) => {
  const files = { 'a.txt': 'a', 'b.txt': 'b', 'data/c.txt': 'c', 'clone/deep/.git/HEAD': 'd' };
  const { served, refusal, list, at } = await serve(t, files);
  fs.symlinkSync('data', at('link'));
  assert.match(await refusal(renameEntry, { path: 'a.txt', to: 'b.txt' }), /already exists/);
  assert.match(await refusal(renameEntry, { path: 'data', to: 'data/in' }), /into itself/);
  assert.match(await refusal(saveFile, { path: 'a.txt/b', text: '' }), /not a directory|a\.txt/);
  assert.match(await refusal(deleteEntry, { path: 'clone' }), /clone\/deep\/\.git is hidden/);
  await served.call(deleteEntry, { path: 'link/' });
  await served.call(renameEntry, { path: 'a.txt', to: 'data/new/a.txt' });
  assert.deepEqual(await list('data'), ['data/new', 'data/c.txt']);
  await served.call(deleteEntry, { path: 'data' });
  assert.deepEqual(await list('.'), ['clone', 'b.txt']);
});

test('a large folder is listed a part at a time, with its machines first, and can be searched', async (t) => {
  const many = Array.from({ length: 2100 }, (_, n) => [`data/${n}.txt`, '']);
  const { served, list, at } = await serve(t, {
    ...Object.fromEntries(many),
    'data/z.machine': '',
    'node_modules/2099.txt': '',
  });
  fs.symlinkSync('..', at('data/up'));
  assert.deepEqual((await list('data', 13)).slice(0, 3), [
    'data/up',
    'data/z.machine',
    'data/0.txt',
  ]);
  await served.call(saveFile, { path: 'data/a.machine', text: '' });
  assert.deepEqual(await list('data', 2), ['data/up', 'data/a.machine']);
  assert.deepEqual(await served.call(findFiles, { text: '2099.TXT' }), {
    entries: [{ path: 'data/2099.txt', isFolder: false }],
    hasMore: false,
  });
  assert.equal((await served.call(findFiles, { text: 'txt' })).hasMore, true);
});

test('each example is copied with all that it needs, and over no file', async (t) => {
  const { stage, served, at } = await serve(t, { 'examples/app.log': '9:00 ERROR mine\n' });
  const inputs = {
    words: [['app.log'], /"error"/],
    errors: [['app.log'], /mine/],
    'top-ten': [['top-ten/january.csv'], /kettle/],
    sweep: [[], /rate,steps,loss/],
    samples: [['samples/sheet.csv'], /\t/],
    invoices: [['invoices/pdfs'], /Acme/],
  };
  for (const { machine } of await served.call(listExamples, {})) {
    await served.call(addExample, { machine });
    const [paths, expected] = inputs[/([\w-]+)\.machine/.exec(machine)![1]];
    const args = paths.map((path) => at(`examples/${path}`));
    const { stdout, stderr } = await stage.command(['run', at(machine), ...args]);
    assert.match(stdout, expected, stderr);
  }
});

test('an upload stays in the project, replaces nothing, and leaves nothing if it is cut off', async (t) => {
  const { stage, served, at } = await serve(t, { 'old.txt': 'mine' });
  const headers = {
    authorization: `Bearer ${served.token}`,
    'content-type': 'application/octet-stream',
  };
  const address = (path) => `${uploadFile.path}?${new URLSearchParams({ path })}`;
  const upload = async (path, body = 'new') =>
    (await served.send('POST', address(path), body, headers)).status;
  const body = '\uFEFFa\r\n\0'.repeat(100_000);
  assert.deepEqual([await upload('in/a é.bin', body), await upload('empty', '')], [200, 200]);
  assert.ok(fs.readFileSync(at('in/a é.bin')).equals(Buffer.from(body)));
  fs.symlinkSync('..', at('up'));
  assert.deepEqual([await upload('old.txt'), await upload('in')], [409, 409]);
  for (const path of ['../out.txt', 'up/out.txt', '.env', ''])
    assert.equal(await upload(path), 400);
  assert.equal(fs.readFileSync(at('old.txt'), 'utf8'), 'mine');

  const entries = () => fs.readdirSync(at('in')).length;
  const begin = async (path) => {
    const options = { method: 'POST', headers: { ...headers, 'content-length': 2 } };
    const sending = request(served.origin + address(path), options).on('error', () => {});
    sending.write('a');
    assert.ok(await stage.eventually(() => entries() === 2));
    return sending;
  };
  (await begin('in/cut.txt')).destroy();
  assert.ok(await stage.eventually(() => entries() === 1));
  const late = await begin('in/late.txt');
  fs.writeFileSync(at('in/late.txt'), 'first');
  assert.equal((await once(late.end('b'), 'response'))[0].statusCode, 409);
  assert.equal(fs.readFileSync(at('in/late.txt'), 'utf8'), 'first');
});

test('each example can be tried on its sample', async (t) => {
  const { served } = await serve(t, {});
  await served.trusted();
  for (const { machine: path, sample = {} } of await served.call(listExamples, {})) {
    await served.call(addExample, { machine: path });
    const { text } = (await served.call(readFile, { path })) as EditableFile;
    const inputs = Object.entries(sample).map(([name, given]) => ({ name, ...given }));
    const { problems, steps } = await served.call(tryMachine, { path, text, inputs });
    assert.deepEqual([path, problems, steps.at(-1)!.values > 0], [path, [], true]);
  }
});
