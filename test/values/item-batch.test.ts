import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { encode } from '../../src/io/results/encode.js';
import { Channel } from '../../src/values/channel.js';
import { readWhole } from '../../src/values/item-stream.js';
import { ItemBatch } from '../../src/values/item-batch.js';
import { Item } from '../../src/values/item.js';
import { linesOf, LineSplitter } from '../../src/values/lines.js';
import { SpoolFolder } from '../../src/values/spool-folder.js';
import { streamOf } from '../../src/values/value.js';
import { ignore } from '../../src/async/waiting.js';
import { scratchFolder } from '../relay/rig.js';

const SEEDED = { seed: 11, numRuns: 300 };
const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 4 });
const contents = fc.oneof(
  ...[
    textOf('a', '\n', '\0'),
    textOf('a', 'é', '😀', '\ufeff'),
    textOf('é', '\n', '\ud83d', '\ude00'),
    fc.oneof(textOf('a', 'é'), fc.constantFrom(Buffer.of(0xff), Buffer.of(0xc3), Buffer.of(10))),
  ].map((content) => fc.array<string | Buffer>(content, { minLength: 1 })),
);
const itemsOf = (given) => ItemBatch.of(given.map((each, at) => new Item(each, at)));
const packed = (given) => ItemBatch.fromPayload(itemsOf(given).payloads(Infinity).next().value);
const isPacked = (batch) => batch.asLines() !== undefined;
const seen = (batch) => batch.items.map((item) => [item.bytes(), item.place, item.source]);

test('a payload opens to the items that it was made of', () => {
  const property = fc.property(contents, (given) => {
    assert.deepEqual(seen(packed(given)), seen(itemsOf(given)));
  });
  fc.assert(property, SEEDED);
});

test('cut anywhere and joined again, a batch has the same items in the same places', () => {
  const source = { path: 'file', stem: 'file' };
  const property = fc.property(contents, fc.array(fc.nat(300)), (given, cuts) => {
    const all = Array.from({ length: 300 }, (_, at) => given[at % given.length]);
    const batch = packed(all).placed(7, source);
    const ends = [...new Set([0, ...cuts, 300])].sort((a, b) => a - b);
    const parts = ends.slice(1).map((end, at) => batch.slice(ends[at], end));
    assert.deepEqual(seen(ItemBatch.concat(parts)), seen(batch));
    // With a gap between them, they keep their own places.
    assert.deepEqual(seen(ItemBatch.concat([batch, ...parts])), [...seen(batch), ...seen(batch)]);
    const positions = cuts.map((cut) => cut % 300);
    assert.deepEqual(
      seen(batch.pick(positions)),
      positions.map((at) => seen(batch.slice(at, at + 1))[0]),
    );
  });
  fc.assert(property, { ...SEEDED, numRuns: 100 });
});

test('a long item is not packed for lying beside packed ones', () => {
  const long = new Item(Buffer.alloc(1 << 20), 100);
  assert.equal(
    ItemBatch.concat([packed(Array(100).fill('a')), ItemBatch.of([long])]).at(100),
    long,
  );
});

test('a packed batch is written as its items would be', () => {
  const property = fc.property(contents, fc.constantFrom('\n', '\0'), (given, terminator) => {
    const written = (batch) => Buffer.concat([...encode(batch, terminator)]);
    assert.deepEqual(
      written(packed(given)),
      written(itemsOf(given.map((each) => Buffer.from(each)))),
    );
  });
  fc.assert(property, SEEDED);
});

test('lines have the same bytes and places, packed or not', async () => {
  const lines = Array.from({ length: 30_000 }, (_, n) => ['', `é${n}`, `${n}`][n % 3]!);
  lines[20_000] = 'long'.repeat(50_000);
  const ends = lines.map((line, n) => line + (n === 9000 ? '\r\n' : '\n'));
  const flow = linesOf(streamOf(new Item(`\ufeff${ends.join('')}last`)));
  const batches = [];
  for (let batch; (batch = await flow.read());) batches.push(batch);
  assert.ok(batches.some(isPacked));
  assert.deepEqual(
    batches.flatMap(({ items }) => items).map((item) => [item.place, String(item.content)]),
    [...[...lines, 'last'].entries()],
  );
});

test('a channel keeps packed and other items in order, in memory and on disk', async (t) => {
  const channel = new Channel(true, new SpoolFolder(undefined, 1000, scratchFolder(t)), ignore);
  const numbers = Array.from({ length: 60 }, (_, n) => String(n));
  for (let at = 0; at < numbers.length; at += 3) {
    channel.push(packed(numbers.slice(at, at + 2)));
    channel.push(itemsOf([numbers[at + 2]]));
  }
  channel.end();
  assert.deepEqual((await readWhole(channel)).map(String), numbers);
});

test('a line with no end is refused at 1 GiB', () => {
  const [splitter, piece] = [new LineSplitter(), Buffer.alloc(1 << 24)];
  for (let pieces = 0; pieces < 64; pieces++) splitter.push(piece);
  assert.throws(() => splitter.push('a'), /a line is longer than 1 GiB/);
});

test('packed or not, a batch has the same contents, and finds a text in the same items', () => {
  const wanted = fc.constantFrom('a', 'aa', 'é', '\n', 'a\n', '\na', '😀');
  const property = fc.property(contents, wanted, (given, text) => {
    const bytes = given.map((each) => Buffer.from(each));
    const expected = bytes.flatMap((each, at) => (each.includes(text) ? [at] : []));
    const contents = packed(given).contents();
    assert.deepEqual(
      contents.map((each) => (typeof each === 'string' ? Buffer.from(each) : each.bytes())),
      bytes,
    );
    assert.deepEqual(packed(given).positionsWith(text), expected);
    assert.deepEqual(itemsOf(bytes).positionsWith(text), expected);
  });
  fc.assert(property, SEEDED);
});
