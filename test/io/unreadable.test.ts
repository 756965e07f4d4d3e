import assert from 'node:assert/strict';
import { chmodSync, symlinkSync } from 'node:fs';
import { describe, test, type TestContext } from 'node:test';

import { needs } from '../support/needs.js';
import { Stage } from '../support/stage.js';

/** No mode stops root, unless it gives up these rights. */
const isRoot = process.geteuid!() === 0;
const AS_USER = isRoot ? 'setpriv --bounding-set=-dac_override,-dac_read_search' : '';
const SAME = "'[doc -> identity -> same]'";

function withLockedFolder(t: TestContext) {
  let unlock = () => {};
  // Before the stage's own hook, which removes the folder.
  t.after(() => unlock());
  const stage = new Stage(t);
  stage.write({ 'in/a.txt': 'a', 'in/locked/b.txt': 'b', 'in/z/c.txt': 'c' });
  chmodSync(stage.path('in/locked'), 0);
  unlock = () => chmodSync(stage.path('in/locked'), 0o700);
  const start = (words: string) => stage.shell(`exec ${AS_USER} "$NODE" "$CAPDAG" ${words}`);
  return { stage, unlock, start, capdag: (words: string) => start(words).ended() };
}

describe(
  'a folder that cannot be listed',
  { concurrency: 2, ...(isRoot && needs('setpriv')) },
  () => {
    test('ends the run, or is dropped by name, and `rerun --failed` takes its files', async (t) => {
      const { capdag, unlock } = withLockedFolder(t);
      (await capdag(`run ${SAME} in`)).failed(1, 'cannot list in/locked/');
      const run = await capdag(`run ${SAME} in --keep-going`);
      run.gave('a\nc\n', 3);
      run.failed(3, 'dropped', 'cannot list in/locked/', 'tolerated');
      (await capdag('rerun --failed')).failed(2, 'in/locked/ could not be listed');
      unlock();
      (await capdag('rerun --failed')).gave('b\n');
    });

    test('is dropped from a glob, as is a link into it, and keeps a later step from starting', async (t) => {
      const { stage, capdag } = withLockedFolder(t);
      symlinkSync('../locked/b.txt', stage.path('in/z/link.txt'));
      const run = await capdag(`run '[doc -> upper -> u]' 'in/*/*.txt' --keep-going`);
      run.gave('C\n', 3);
      run.failed(3, 'cannot list in/locked/', 'in/z/link.txt');
      (await capdag(`run ${SAME} 'in/*/b.txt' --keep-going`)).failed(1, 'cannot list in/locked/');
      const machine = '[doc -> count -> n] [doc -> identity -> same] [n -> upper{after=same} -> u]';
      const gated = await capdag(`run '${machine}' 'in/**/[ab].txt' --keep-going -o out`);
      gated.failed(3, 'not every item got through same');
    });

    test('is not left out where that would shift pairs', async (t) => {
      const { stage, capdag } = withLockedFolder(t);
      stage.write({ 'other/1.txt': 'a', 'other/2.txt': 'b' });
      const machine = "'[(doc, pattern=p) -> extract -> g]'";
      const run = await capdag(`run ${machine} --input doc=@in --input p=@other --keep-going`);
      run.failed(1, 'cannot list in/locked/', 'pair by position');
    });

    test('is named once under --watch, which takes the rest', async (t) => {
      const { start } = withLockedFolder(t);
      const run = start(`run '[doc -> upper -> u]' in --watch --settle 0.01 --keep-going`);
      assert.deepEqual([await run.line(), await run.line()].sort(), ['A', 'C']);
      run.signal('SIGTERM');
      await run.ended();
      assert.equal(run.stderr.match(/EACCES/g)?.length, 1, run.stderr);
    });
  },
);
