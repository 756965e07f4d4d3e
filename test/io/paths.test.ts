import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { PathSplitter } from '../../src/io/inputs/path-list.js';
import { onDisk, pathFrom } from '../../src/io/paths.js';
import { encode } from '../../src/io/results/encode.js';
import { ItemBatch } from '../../src/values/item-batch.js';
import { Item } from '../../src/values/item.js';

const seeded = { seed: 1, numRuns: 300 };

test('any bytes survive as a path', () => {
  const part = fc.oneof(fc.uint8Array(), fc.string({ unit: 'binary' }), fc.constant('/'));
  const property = fc.property(fc.array(part), (parts) => {
    const bytes = Buffer.concat(parts.map((each) => Buffer.from(each)));
    assert.deepEqual(Buffer.from(onDisk(pathFrom(bytes))), bytes);
  });
  fc.assert(property, seeded);
});

test('a list gives the same paths wherever its bytes are cut', () => {
  const text = '\ufeffé.txt\r\n\r\n \nb c\nlast';
  for (const bytes of [Buffer.from(text), Buffer.from(text, 'utf16le')]) {
    for (let cut = 2; cut <= bytes.length; cut++) {
      const splitter = new PathSplitter('list', false);
      const paths = [bytes.subarray(0, cut), bytes.subarray(cut)].flatMap((piece) =>
        splitter.push(piece),
      );
      assert.deepEqual([...paths, ...splitter.end()], ['é.txt', 'b c', 'last']);
    }
  }
});

test('strings and bytes in one batch each get one line end', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'é', '\n') });
  const property = fc.property(fc.array(fc.tuple(text, fc.boolean())), (entries) => {
    const items = entries.map(([each, asBytes]) => new Item(asBytes ? Buffer.from(each) : each));
    const expected = entries.map(([each]) => (each.endsWith('\n') ? each : `${each}\n`));
    assert.equal(
      Buffer.concat([...encode(ItemBatch.of(items), '\n')]).toString(),
      expected.join(''),
    );
  });
  fc.assert(property, seeded);
});
