import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

const CAPS = `export function picky(text) {
  if (text === 'fine') return text;
  if (text.startsWith('id')) throw new Error(['HTTP 429', 'got 503 back', 'HTTP 401'][text.slice(2) % 3] + ' after ' + text.slice(2) + '1 ms');
  throw new Error(text.startsWith('!') ? 'reason ' + 'z'.repeat(text.length) : 'cannot read ' + text);
}`;

async function dropping(t, items: string[], ...flags: string[]) {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS, 'items.txt': ['fine', ...items].join('\n') });
  const args = ['items.txt', '--lines', '--keep-going', '--module', 'caps.mjs'];
  const run = await stage.run('each -> picky -> p', [...args, ...flags]);
  run.gave('fine\n', 3);
  return { run, told: run.stderr.split('\n').filter((line) => line.startsWith('dropped')) };
}

describe('failures that a run goes on from', { concurrency: 3 }, () => {
  test('those with different statuses are told apart', async (t) => {
    const { told } = await dropping(t, ['id0', 'id1', 'id2', 'id3']);
    assert.deepEqual(told, [
      'dropped: step p, item 1 (id0): HTTP 429 after 01 ms',
      'dropped: step p, item 2 (id1): got 503 back after 11 ms',
      'dropped: step p, item 3 (id2): HTTP 401 after 21 ms',
      'dropped: step p, 1 more like item 1 (id3)',
    ]);
  });

  test('a thousand alike are one line and a count, and each is an event', async (t) => {
    const items = Array.from({ length: 1000 }, (_, n) => `${n % 2 ? 'plum' : 'fig'}${n}`);
    const { run, told } = await dropping(t, items);
    assert.deepEqual(told, [
      'dropped: step p, item 1 (fig0): cannot read fig0',
      'dropped: step p, 999 more like item 1 (plum1, fig2, plum3, fig4, plum5, …)',
    ]);
    assert.match(run.stderr, /p: 1 done, 1,000 dropped\n$/);
    assert.equal(run.events('dropped').length, 1000);
  });

  test('one of another kind is not lost among them, even under -q', async (t) => {
    const { told } = await dropping(t, ['fig', 'plum', '!', 'pear'], '-q');
    assert.deepEqual(told, [
      'dropped: step p, item 1 (fig): cannot read fig',
      'dropped: step p, item 3 (!): reason z',
      'dropped: step p, 2 more like item 1 (plum, pear)',
    ]);
  });

  test('kinds past the tenth are counted together, unless -v asks for each', async (t) => {
    const items = Array.from({ length: 30 }, (_, n) => '!'.repeat(n + 1));
    const { told } = await dropping(t, items);
    assert.deepEqual([told.length, /20 more for other reasons/.test(told[10])], [11, true]);
    assert.equal((await dropping(t, items, '-v')).told.length, 30);
  });
});
