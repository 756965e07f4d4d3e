import assert from 'node:assert/strict';
import { test } from 'node:test';

import { BatchSizer, PlainSizer } from '../../src/execute/dispatch/batch-sizer.js';

test('plain requests go together only after many quick ones, and apart after slow ones', () => {
  const sizer = new PlainSizer();
  const sizes = new Set<number>();
  for (let run = 0; run < 1000; run++) {
    sizes.add(sizer.size);
    sizer.measured(1, 1);
  }
  assert.deepEqual([...sizes], [1]);
  assert.ok(sizer.size > 1);
  for (let batch = 0; batch < 10_000; batch++) sizer.measured(sizer.size, 1);
  sizer.measured(sizer.size, 5000);
  assert.equal(sizer.size, 1);
});

test('quick runs go in small batches if their results are large', () => {
  const sizeFor = (bytesEach) => {
    const sizer = new BatchSizer();
    for (let n = 0; n < 10; n++)
      sizer.measured(sizer.size, sizer.size / 1000, sizer.size * bytesEach);
    return sizer.size;
  };
  assert.deepEqual([0, 20, 2 ** 14, 2 ** 24].map(sizeFor), [56_000, 56_000, 128, 1]);
});

test('one slow run among quick ones does not bring batches down to one, but a row of them does', () => {
  const sizer = new BatchSizer();
  for (let n = 0; n < 10; n++) sizer.measured(sizer.size, sizer.size, 0);
  sizer.measured(1, 100, 0);
  assert.ok(sizer.size > 4);
  for (let n = 0; n < 10; n++) sizer.measured(1, 100, 0);
  assert.equal(sizer.size, 1);
});
