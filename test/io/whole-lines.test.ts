import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { WholeLines } from '../../src/io/inputs/whole-lines.js';
import { streamOver } from '../../src/values/item-stream.js';
import { ItemBatch } from '../../src/values/item-batch.js';
import { Item } from '../../src/values/item.js';

async function passed(pieces: Buffer[], { stops = false, holds = 'blocks' } = {}) {
  const flow = streamOver(pieces.map((piece) => ItemBatch.of([new Item(piece)])).values(), false);
  const [given, leftOut] = [[], []];
  const lines = new WholeLines({ ...flow, stop() {} }, holds, (rest) => leftOut.push(rest));
  if (stops) lines.stop();
  for (let items; (items = await lines.read());) given.push(...items.items.map((it) => it.bytes()));
  return { given: Buffer.concat(given), leftOut: Buffer.concat(leftOut) };
}

test('every byte passes in order, but for the unfinished line at a stop', async () => {
  const pieces = fc.array(fc.stringMatching(/^[ab\n]{1,6}$/).map((text) => text.padStart(4096)));
  const property = fc.asyncProperty(pieces, fc.boolean(), async (texts, stops) => {
    const whole = texts.join('');
    const cut = stops && whole.includes('\n') ? whole.lastIndexOf('\n') + 1 : whole.length;
    const { given, leftOut } = await passed(
      texts.map((text) => Buffer.from(text)),
      { stops },
    );
    assert.deepEqual([String(given), String(leftOut)], [whole.slice(0, cut), whole.slice(cut)]);
  });
  await fc.assert(property, { seed: 1 });
});

test('a prompt, whole lines of UTF-16, and a line without bound, are not held', async () => {
  const long = [Buffer.from('a\n'), ...Array(260).fill(Buffer.alloc(1 << 16, 'x'))];
  for (const pieces of [
    [Buffer.from('a\nName? ')],
    [Buffer.from('\ufeff' + 'a\n'.repeat(4096), 'utf16le')],
    long,
  ]) {
    assert.ok((await passed(pieces, { stops: true })).given.equals(Buffer.concat(pieces)));
  }
});

test('where items are made, a short write waits for its line end, but JSON needs none', async () => {
  const given = async (holds, ...texts) =>
    String(
      (
        await passed(
          texts.map((text) => Buffer.from(text)),
          { stops: true, holds },
        )
      ).given,
    );
  assert.equal(await given('unless JSON', 'hal'), '');
  assert.equal(await given('unless JSON', 'a\n', 'b', 'c\nha'), 'a\nbc\n');
  assert.equal(await given('unless JSON', '[{"a":1},'), '[{"a":1},');
  assert.equal(await given('always', '{"a":'), '');
});
