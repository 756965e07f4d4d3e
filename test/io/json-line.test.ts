import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { encodeJsonLines } from '../../src/io/results/encode.js';
import { ItemBatch } from '../../src/values/item-batch.js';
import { Item } from '../../src/values/item.js';
import { Stage } from '../support/stage.js';

const linesOf = (texts) =>
  Buffer.concat([...encodeJsonLines(ItemBatch.of(texts.map((it) => new Item(it))))]);

test('any JSON takes one line, however it was laid out', () => {
  const layout = fc.record({
    indent: fc.constantFrom('', '  ', '\t'),
    lineEnd: fc.constantFrom('\n', '\r\n'),
    mark: fc.constantFrom('', '\ufeff'),
    around: fc.constantFrom('', '\n', ' \n\n'),
    isBytes: fc.boolean(),
  });
  const property = fc.property(fc.array(fc.tuple(fc.json(), layout)), (items) => {
    const written = items.map(([json, { indent, lineEnd, mark, around, isBytes }]) => {
      const text =
        `${mark}${around}${JSON.stringify(JSON.parse(json), null, indent)}${around}`.replaceAll(
          '\n',
          lineEnd,
        );
      return isBytes ? Buffer.from(text) : text;
    });
    const lines = String(linesOf(written)).split('\n').slice(0, -1);
    assert.deepEqual(
      lines.map((line) => JSON.stringify(JSON.parse(line))),
      items.map(([json]) => JSON.stringify(JSON.parse(json))),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('digits stay, and so do the lines between several values', () => {
  const written = ['[\n 12345678901234567890.0,\n "a \\" [" ]', '1\n{\n}\n'];
  assert.equal(String(linesOf(written)), '[12345678901234567890.0,"a \\" [" ]\n1\n{}\n');
});

test('a .jsonl result has a line for each file, small or large', async (t) => {
  const stage = new Stage(t);
  const records = [{ a: 1 }, { a: 2, many: Array(100_000).fill('x "y"') }];
  const [small, large] = records.map((record) => `\ufeff${JSON.stringify(record, null, 2)}`);
  stage.write({ 'in/a.json': small, 'in/b.json': large });
  (await stage.run('(files, field="a", above=0) -> where -> w', ['in', '-o', 'out'])).failed(0);
  const lines = stage.read('out/m.w.jsonl').trimEnd().split('\n');
  assert.deepEqual(
    lines.map((line) => JSON.parse(line)),
    records,
  );
});
