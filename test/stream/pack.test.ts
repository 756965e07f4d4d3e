import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { encode } from '../../src/io/results/encode.js';
import { Channel } from '../../src/stream/channel.js';
import { readWhole } from '../../src/stream/flow.js';
import { Item } from '../../src/stream/item.js';
import { linesOf, LineSplitter } from '../../src/stream/lines.js';
import { itemsOf, joinLoads } from '../../src/stream/load.js';
import { Pack } from '../../src/stream/pack.js';
import { SpoolFolder } from '../../src/stream/spool-folder.js';
import { flowOf } from '../../src/stream/value.js';
import { ignore } from '../../src/stream/waiting.js';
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
const bytesOf = (items: Item[]) => items.map((item) => item.bytes());

test('a pack opens to the items that it was made of', () => {
  const property = fc.property(contents, (given) => {
    const pack = Pack.of(given);
    assert.ok(pack.isSound);
    assert.deepEqual(bytesOf(pack.open()), bytesOf(given.map((each) => new Item(each))));
  });
  fc.assert(property, SEEDED);
});

test('cut anywhere and joined again, a pack has the same items in the same places', () => {
  const source = { path: 'file', stem: 'file' };
  const seen = (load) => itemsOf(load).map((item) => [item.bytes(), item.place, item.source]);
  const property = fc.property(contents, fc.array(fc.nat(300)), (given, cuts) => {
    const pack = Pack.of(Array.from({ length: 300 }, (_, at) => given[at % given.length])).placed(
      7,
      source,
    );
    const ends = [...new Set([0, ...cuts, 300])].sort((a, b) => a - b);
    const parts = ends.slice(1).map((end, at) => pack.slice(ends[at], end));
    const joined = joinLoads(parts);
    assert.deepEqual(seen(joined), seen(pack));
    assert.equal(
      joined instanceof Pack,
      parts.some((part) => part instanceof Pack),
    );
    // With a gap between them, they keep their own places.
    assert.deepEqual(seen(joinLoads([pack, ...parts])), [...seen(pack), ...seen(pack)]);
  });
  fc.assert(property, SEEDED);
});

test('a long item is not packed for lying beside a pack', () => {
  const long = new Item(Buffer.alloc(1 << 20), 100);
  assert.equal(joinLoads([Pack.of(Array(100).fill('a')), [long]]).at(100), long);
});

test('a pack is written as its items would be', () => {
  const property = fc.property(contents, fc.constantFrom('\n', '\0'), (given, terminator) => {
    const [packed, loose] = [Pack.of(given), given.map((each) => new Item(Buffer.from(each)))];
    const written = (load) => Buffer.concat([...encode(load, terminator)]);
    assert.deepEqual(written(packed), written(loose));
  });
  fc.assert(property, SEEDED);
});

test('lines have the same bytes and places, packed or not', async () => {
  const lines = Array.from({ length: 30_000 }, (_, n) => ['', `é${n}`, `${n}`][n % 3]!);
  lines[20_000] = 'long'.repeat(50_000);
  const ends = lines.map((line, n) => line + (n === 9000 ? '\r\n' : '\n'));
  const flow = linesOf(flowOf(new Item(`\ufeff${ends.join('')}last`)));
  const loads = [];
  for (let load; (load = await flow.readLoad!());) loads.push(load);
  assert.ok(loads.some((load) => load instanceof Pack));
  assert.deepEqual(
    loads.flatMap(itemsOf).map((item) => [item.place, String(item.content)]),
    [...[...lines, 'last'].entries()],
  );
});

test('a channel keeps packs and items in order, in memory and on disk', async (t) => {
  const channel = new Channel(true, new SpoolFolder(undefined, 1000, scratchFolder(t)), ignore);
  const numbers = Array.from({ length: 60 }, (_, n) => String(n));
  for (let at = 0; at < numbers.length; at += 3) {
    channel.push(Pack.of(numbers.slice(at, at + 2)));
    channel.push([new Item(numbers[at + 2]!)]);
  }
  channel.end();
  assert.deepEqual((await readWhole(channel)).map(String), numbers);
});

test('a line with no end is refused at 1 GiB', () => {
  const [splitter, piece] = [new LineSplitter(), Buffer.alloc(1 << 24)];
  for (let pieces = 0; pieces < 64; pieces++) splitter.push(piece);
  assert.throws(() => splitter.push('a'), /a line is longer than 1 GiB/);
});
