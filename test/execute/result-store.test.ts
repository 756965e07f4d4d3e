import assert from 'node:assert/strict';
import { createHash, hash } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { test } from 'node:test';

import { Digester, quickDigest } from '../../src/execute/resume/serialized.js';
import { ResultStore } from '../../src/execute/resume/store.js';
import { Column } from '../../src/values/column.js';
import { Stored } from '../../src/values/disk.js';
import { Item } from '../../src/values/item.js';
import { Scope } from '../../src/async/scope.js';
import { SpoolFolder } from '../../src/values/spool-folder.js';
import { batchesIn, Sequence } from '../../src/values/value.js';
import { Stage } from '../support/stage.js';

const scope = new Scope();
const keyOf = (name) => hash('sha256', String(name), 'binary');

/** The store as one run sees it, with one log. */
async function opened(stage, limit = 1 << 30, name = 'log') {
  const folder = new SpoolFolder(undefined, 64, stage.root);
  const store = new ResultStore(stage.path('results'), limit, folder);
  store.open();
  const log = await store.log(name, scope);
  const textOf = (value) =>
    value &&
    [...batchesIn(value)]
      .flatMap(({ items }) => items)
      .map((item) => [String(item.bytes()), item.meta]);
  async function find(names) {
    const found = {};
    for await (const { positions, outputs } of store.find(log, names.map(keyOf), scope)) {
      positions.forEach(
        (at, row) => (found[names[at]] = outputs.map(({ values }) => textOf(values[row]))),
      );
    }
    return found;
  }
  const put = (names, ...outputs) =>
    store.putSmall(
      log,
      names.map(keyOf),
      outputs.map((values) => Column.of(values)),
    );
  return { store, log, find, put, textOf };
}

const filesIn = (stage, folder) =>
  fs
    .readdirSync(stage.path(`results/v2/${folder}`), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));

function* damaged(whole) {
  for (let at = 0; at < whole.length; at++) {
    yield [at, whole.subarray(0, at)];
    yield [at, whole.with(at, whole[at] ^ 1)];
  }
}

const SEQUENCE = new Sequence([
  new Item('one', 0, undefined, { filename: 'a' }),
  new Item(''),
  new Item('é'.repeat(4)),
]);

test('a log that is cut or changed at any byte keeps the blocks before it, and gives nothing wrong', async (t) => {
  const stage = new Stage(t);
  const { put, textOf } = await opened(stage);
  const rows = {
    a: [new Item('A'), SEQUENCE],
    b: [undefined, new Sequence([])],
    c: [new Item(''), undefined],
  };
  const expected = Object.fromEntries(
    Object.entries(rows).map(([name, row]) => [name, row.map(textOf)]),
  );
  put(['a', 'b'], [rows.a[0], rows.b[0]], [rows.a[1], rows.b[1]]);
  const [path] = filesIn(stage, 'logs');
  const firstBlock = fs.statSync(path).size;
  put(['c'], [rows.c[0]], [rows.c[1]]);
  const find = async () => (await opened(stage)).find(['c', 'x', 'b', 'a']);
  assert.deepEqual(await find(), expected);
  for (const [at, bytes] of damaged(fs.readFileSync(path))) {
    fs.writeFileSync(path, bytes);
    const { c = expected.c, ...first } = await find();
    assert.deepEqual(
      [first, c],
      [at < firstBlock ? {} : { a: expected.a, b: expected.b }, expected.c],
      `byte ${at}`,
    );
    if (at >= firstBlock) assert.equal((await find()).c, undefined);
  }
});

test('a result in a file of its own that is cut or changed at any byte is no result', async (t) => {
  const stage = new Stage(t);
  const { store, log, textOf } = await opened(stage);
  const outputs = [new Item('single'), undefined, SEQUENCE];
  await store.putLarge(log, keyOf('a'), outputs, scope);
  const { find } = await opened(stage);
  assert.deepEqual(await find(['a']), { a: outputs.map(textOf) });
  const [path] = filesIn(stage, 'entries');
  for (const [at, bytes] of damaged(fs.readFileSync(path))) {
    fs.writeFileSync(path, bytes);
    assert.deepEqual(await find(['a']), {}, `byte ${at}`);
  }
});

test('a result that changes while it is being read, or lies under another key, is no result', async (t) => {
  const stage = new Stage(t);
  const { store, log } = await opened(stage);
  await store.putLarge(
    log,
    keyOf('a'),
    ['a', 'b'].map((text) => new Item(text.repeat(300_000))),
    scope,
  );
  const [path] = filesIn(stage, 'entries');
  const whole = fs.readFileSync(path);
  const other = `${basename(path)}0`;
  fs.writeFileSync(join(dirname(path), other), whole);
  assert.equal(await store.entry('v2', other, scope), undefined);
  const reading = store.entry('v2', basename(path), scope);
  fs.writeFileSync(path, whole.with(whole.length - 100, 0));
  assert.equal(await reading, undefined);
});

test('a value has one digest in memory and on disk, and an absent one has its own', async (t) => {
  const stage = new Stage(t);
  async function digestOf(value) {
    const all = createHash('sha256');
    await new Digester(scope).add(all, value, true);
    return all.digest('binary');
  }
  for (const text of ['', 'é😀', 'x'.repeat(20_000)]) {
    stage.write({ text });
    const onDisk = await digestOf(new Item(Stored.at(stage.path('text'))));
    for (const content of [text, Buffer.from(text)])
      assert.equal(quickDigest(new Item(content), true), onDisk);
    assert.notEqual(await digestOf(undefined), onDisk);
  }
});

test('two runs that write in turn both keep all of theirs, in any order of asking', async (t) => {
  const stage = new Stage(t);
  const runs = [await opened(stage), await opened(stage)];
  const names = Array.from({ length: 6000 }, (_, n) => `${n}`);
  for (let from = 0; from < names.length; from += 500) {
    const own = names.slice(from, from + 500);
    runs[(from / 500) % 2].put(
      own,
      own.map((name) => new Item(`=${name}`)),
    );
  }
  const found = await (
    await opened(stage)
  ).find(names.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)));
  assert.deepEqual(
    found,
    Object.fromEntries(names.map((name) => [name, [[[`=${name}`, undefined]]]])),
  );
});

test('only the heavy results of a batch are left for files of their own', async (t) => {
  const { put } = await opened(new Stage(t));
  assert.deepEqual(
    put(['a', 'b', 'c'], [new Item('a'), new Item('b'.repeat(1 << 17)), new Item('c')]),
    [1],
  );
});

test('the small files of many earlier runs are joined, and lose nothing', async (t) => {
  const stage = new Stage(t);
  const names = Array.from({ length: 40 }, (_, n) => `${n}`);
  for (const name of names) (await opened(stage)).put([name], [new Item(name)]);
  filesIn(stage, 'logs').forEach((path, n) =>
    fs.renameSync(path, join(dirname(path), `${1e12 + n}-old`)),
  );
  assert.deepEqual(Object.keys(await (await opened(stage)).find(names)), names);
  assert.equal(filesIn(stage, 'logs').length, 1);
});

test('the newest result of a key hides the others, also once their files are joined', async (t) => {
  const stage = new Stage(t);
  const runs = await Promise.all(Array.from({ length: 33 }, () => opened(stage)));
  for (const [n, { put }] of runs.entries()) {
    put(n < 32 ? ['a', 'b'] : ['a'], [new Item(`${n}`), new Item(`${n}`)].slice(n < 32 ? 0 : 1));
    const path = filesIn(stage, 'logs').find((each) => !each.endsWith('-old'))!;
    fs.renameSync(path, join(dirname(path), `${n < 32 ? 1e12 + n : Date.now() - 1000}-old`));
  }
  const { a, b } = await (await opened(stage)).find(['a', 'b']);
  assert.deepEqual([a[0][0][0], b[0][0][0], filesIn(stage, 'logs').length], ['32', '31', 2]);
});

test('the store keeps within its limit, and the least recently used go first', async (t) => {
  const stage = new Stage(t);
  const names = Array.from({ length: 12 }, (_, n) => `log${n}`);
  const has = async (name) => 'a' in (await (await opened(stage, 1 << 30, name)).find(['a']));
  for (const [n, name] of names.entries()) {
    const { store, put } = await opened(stage, 10 * 4096, name);
    put(['a'], [new Item('x')]);
    for (const path of filesIn(stage, `logs/${name}`)) fs.utimesSync(path, 1000 + n, 1000 + n);
    assert.ok(await has('log0'));
    store.close();
  }
  assert.deepEqual(
    names.filter((name) => filesIn(stage, `logs/${name}`).length === 0),
    ['log1', 'log2'],
  );
  const { store, log } = await opened(stage, 10 * 4096);
  assert.equal(
    await store.putLarge(log, keyOf('huge'), [new Item('x'.repeat(50_000))], scope),
    false,
  );
});
