import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { test, type TestContext } from 'node:test';

import fc from 'fast-check';

import { Failure } from '../../src/events/failure.js';
import { materialize } from '../../src/values/builders.js';
import { Channel } from '../../src/values/channel.js';
import { drain, streamOver, readWhole } from '../../src/values/item-stream.js';
import { ItemBatch } from '../../src/values/item-batch.js';
import { Item } from '../../src/values/item.js';
import { SpoolFolder } from '../../src/values/spool-folder.js';
import { Spool } from '../../src/values/spool.js';
import { streamOf } from '../../src/values/value.js';
import { ignore } from '../../src/async/waiting.js';
import { scratchFolder } from '../relay/rig.js';

function smallFolder(t: TestContext) {
  const parent = scratchFolder(t);
  const files = () =>
    readdirSync(parent, { recursive: true, encoding: 'utf8' }).filter((path) => path.includes('/'));
  return { parent, files, folder: new SpoolFolder(undefined, 500, parent) };
}

const batchesOf = (contents: (string | Buffer)[], isSequence: boolean) =>
  streamOver(
    contents.map((each, at) => ItemBatch.of([new Item(each, at * 2)])).values(),
    isSequence,
  );

test('a value is the same in memory or on disk, read twice, and leaves no file', async (t) => {
  const { folder, files } = smallFolder(t);
  const bytes = fc.uint8Array({ size: 'medium' }).map((each) => Buffer.from(each));
  const contents = fc.array(fc.oneof(bytes, fc.string({ unit: 'binary' })));
  let spilled = 0;
  const property = fc.asyncProperty(contents, fc.boolean(), async (parts, isSequence) => {
    const value = await materialize(batchesOf(parts, isSequence), folder);
    spilled += Math.sign(files().length);
    const buffers = parts.map((part) => Buffer.from(part));
    const expected = isSequence ? buffers : [Buffer.concat(buffers)];
    assert.deepEqual(await readWhole(streamOf(value)), expected);
    assert.deepEqual(await readWhole(streamOf(value)), expected);
    value.release();
    assert.deepEqual(files(), []);
  });
  await fc.assert(property, { seed: 3, numRuns: 100 });
  assert.ok(spilled > 10 && spilled < 90);
});

test('a spool keeps places, large items, and halves of a character apart', async (t) => {
  const { folder } = smallFolder(t);
  const large = 'y'.repeat(1_200_000);
  const value = await materialize(batchesOf(['\ud83d', '\ude00', large, 'z'], true), folder);
  const seen: unknown[] = [];
  await drain(streamOf(value), ({ items }) => {
    seen.push(...items.map((item) => [item.place, String(item.bytes()).replace(large, 'large')]));
  });
  assert.deepEqual(seen, [
    [0, '\ufffd'],
    [2, '\ufffd'],
    [4, 'large'],
    [6, 'z'],
  ]);
});

test('packed batches stay packed in a spool, with their places and their source', (t) => {
  const spool = new Spool(smallFolder(t).folder);
  const source = { path: 'a.log', stem: 'a' };
  const lines = ItemBatch.ofTexts(Array.from({ length: 1000 }, (_, at) => `é\n${at}`));
  const batches = [
    ItemBatch.ofBytes(lines.asBytes()).slice(7),
    ItemBatch.of([new Item('alone', [1, 2])]),
    lines.placed((at) => [at >> 8, at + (at >> 4)], source),
    lines.placed((at) => (at % 3 ? at : [0, 0, at]), source),
  ];
  const factsOf = ({ items }: ItemBatch) =>
    items.map((item) => [String(item.bytes()), item.place, item.source]);
  for (const items of batches) spool.append(items);
  const read = [...spool.batches()];
  assert.deepEqual(read.map(factsOf), batches.map(factsOf));
  assert.deepEqual(
    read.map((items) => items.asLines() !== undefined),
    [true, false, true, true],
  );
});

test('a flow that fails leaves no file', async (t) => {
  const { folder, files } = smallFolder(t);
  const channel = new Channel(true, folder, ignore);
  for (let count = 0; count < 3; count++)
    channel.push(ItemBatch.of([new Item('x'.repeat(300_000))]));
  assert.notDeepEqual(files(), []);
  channel.end(new Failure({ kind: 'Test', message: 'cut short' }));
  await assert.rejects(materialize(channel, folder), /cut short/);
  assert.deepEqual(files(), []);
});

test('a channel holds its producer back, or else overflows to disk in order', async (t) => {
  const { folder } = smallFolder(t);
  const channel = new Channel(true, folder, ignore);
  const numbers = Array.from({ length: 5000 }, (_, at) => String(at));
  channel.holdBack(true);
  channel.push(ItemBatch.of(numbers.slice(0, 10).map((each) => new Item(each))));
  assert.ok(channel.full);
  const room = channel.room();
  channel.holdBack(false);
  await room;
  for (const each of numbers.slice(10)) channel.push(ItemBatch.of([new Item(each)]));
  channel.end();
  assert.deepEqual((await readWhole(channel)).map(String), numbers);
});

test('the folder is made late, is private, and is removed', async (t) => {
  const { folder, parent, files } = smallFolder(t);
  await materialize(batchesOf(['small'], false), folder);
  assert.deepEqual(readdirSync(parent), []);
  await materialize(batchesOf(['x'.repeat(600)], false), folder);
  const file = join(parent, files()[0]!);
  assert.deepEqual(
    [file, dirname(file)].map((path) => statSync(path).mode & 0o777),
    [0o600, 0o700],
  );
  folder.remove();
  assert.deepEqual(readdirSync(parent), []);
});

test('a sweep removes the folders of dead processes on this host, and nothing else', (t) => {
  const { folder, parent } = smallFolder(t);
  const own = basename(dirname(folder.newPath()));
  const dead = own.replace(`-${process.pid}-`, `-${spawnSync('true').pid}-`);
  const others = [dead.replace('capdag-', 'capdag-elsewhere.'), `${dead}-notes`];
  for (const name of [dead, ...others]) mkdirSync(join(parent, name, 'inner'), { recursive: true });
  folder.sweep();
  assert.deepEqual(readdirSync(parent).sort(), [own, ...others].sort());
});

test('a TMPDIR that cannot be written is named', (t) => {
  const folder = new SpoolFolder(undefined, 1, join(scratchFolder(t), 'missing'));
  assert.throws(() => folder.newPath(), { message: /temporary file in .*missing/, hint: /TMPDIR/ });
});
