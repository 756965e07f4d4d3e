import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';

import { spillToDisk } from '../../src/execute/spill.js';
import { Column } from '../../src/values/column.js';
import { ItemBatch } from '../../src/values/item-batch.js';
import { Item } from '../../src/values/item.js';
import { SpoolFolder } from '../../src/values/spool-folder.js';
import { batchesIn, Sequence } from '../../src/values/value.js';
import { Stage } from '../support/stage.js';

const LONG = 'é'.repeat(5000);

test('heavy values go to disk, read the same, and leave no file', (t) => {
  const { tmp } = new Stage(t);
  const folder = new SpoolFolder(undefined, undefined, tmp);
  const textsOf = (value) =>
    value &&
    [...batchesIn(value)]
      .flatMap(({ items }) => items)
      .map((item) => (item.release(), String(item.bytes())));
  const sequence = new Sequence([new Item(LONG), new Item('b', 1)]);
  const mixed = [new Item('a'), undefined, new Item(LONG), sequence, new Item(`${LONG}!`)];
  const lines = ItemBatch.ofLines(Buffer.from(`${LONG}\na\n${LONG}\n`), 0);
  for (const column of [Column.of(mixed), Column.ofItems({ items: lines })]) {
    const before = column.values.map(textsOf);
    const spilled = spillToDisk(column, folder);
    assert.deepEqual(spilled.values.map(textsOf), before);
    assert.ok(spilled.values.every((value) => (value?.weight ?? 0) <= 1024));
    spilled.release();
  }
  assert.equal(readdirSync(tmp, { recursive: true }).length, 1);
  folder.remove();
});

test('a map whose results grow midway gives them all, in order, through a later step', async (t) => {
  const stage = new Stage(t);
  const numbers = Array.from({ length: 6000 }, (_, n) => n);
  stage.write({
    'n.txt': numbers.join('\n'),
    'grow.mjs': "export const grow = (text) => text.padEnd(text < 4000 ? 0 : 3e4, ' ');",
    'trim.mjs': 'export const trim = (text) => text.trim();',
  });
  const flags = ['n.txt', '--lines', '--module', 'grow.mjs', '--module', 'trim.mjs'];
  (await stage.run('l -> grow -> g\ng -> trim -> t', flags)).gave(`${numbers.join('\n')}\n`);
});
