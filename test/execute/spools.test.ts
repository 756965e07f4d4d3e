import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import { Scope } from '../../src/async/scope.js';
import { times } from '../simulation/random.js';
import { fail, STREAM, toyRig } from '../simulation/toys.js';

// The rig itself asserts, at every verdict, that no spool is left on either side.
const SPILLING = { memoryLimit: 50, protocol: { maxChunk: 64, initialCredit: 8 } };
const large = (mark) => `${mark}`.repeat(200);

test('a large value waits at a boundary on disk, and goes when its last reader has ended', async () => {
  const rig = toyRig({}, SPILLING);
  const machine = `
    a -> upper -> big
    (big, ms=1000) -> wait -> slow
    big -> print -> ()
    slow -> length -> size
    (size, ms=5000) -> wait{retry=1} -> out`;
  rig.serve({ length: (text) => (text === large('X') ? '200' : fail()) });
  const run = rig.start(machine, { inputs: { a: large('x') } });
  await rig.clock.advance(500);
  const held = rig.folder.files;
  assert.equal(held.length, 1);
  await rig.clock.advance(2000);
  assert.ok(!run.over && !rig.folder.files.includes(held[0]));
  assert.deepEqual((await run.end()).outputs, { out: '200' });
});

test('what a failed run of a batch had emitted leaves no spool in its cartridge', async () => {
  const spill = {
    run(text, _, { emit }) {
      emit(large(text));
      return text === 'x' ? fail() : '';
    },
  };
  const options = { inputs: { a: ['x', 'y'] }, mapFailure: 'DropItem' };
  const { outputs } = await toyRig({ spill }, SPILLING).run('a -> spill -> b', options);
  assert.deepEqual(outputs, { b: [large('y')] });
});

const INTERRUPTED = {
  'a hop': 'a -> many -> b  b -> stall -> c',
  'a live fan-out': 'a -> many -> b  b -> count -> c  b -> stall -> d',
  'a live map': 'a -> many -> b  b -> upper -> c',
  'a zip': 'a -> many -> b  a -> many -> c  (b, with=c) -> pair -> d',
  'a batch that is run one by one': 'a -> many -> b  (b, ms=0.3) -> wait{retry=1} -> c',
};

for (const [what, machine] of Object.entries(INTERRUPTED)) {
  test(`large items on their way through ${what} leave no spool, whenever an abort comes`, async () => {
    for (let seed = 0; seed < 18; seed++) {
      const stall = { in: STREAM, run: (_, __, { signal }) => once(signal, 'abort') };
      const rig = toyRig({ stall }, { ...SPILLING, seed, batchSize: 3 });
      rig.serve({ many: { out: STREAM, run: () => times(20, large) } });
      const run = rig.start(machine, { inputs: { a: '' } });
      await rig.clock.until(() => rig.folder.paths.length > seed % 3);
      rig.clock.after(seed * 0.05, () => run.abort());
      assert.equal((await run.end()).failure.kind, 'Cancelled');
    }
  });
}

test('an answer that comes after its scope has ended is handed over to be released', async () => {
  const [scope, late] = [new Scope(), []];
  const waited = scope.race(Promise.resolve('items'), (value) => late.push(value));
  scope.fail(new Error('first'));
  await assert.rejects(waited, { code: 'ABORTED_COLLATERAL' });
  assert.deepEqual(late, ['items']);
});
