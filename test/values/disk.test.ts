import assert from 'node:assert/strict';
import { appendFileSync, utimesSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';

import { Stored } from '../../src/values/disk.js';
import { Stage } from '../support/stage.js';

test('a large file may grow while it is read, but not change', (t) => {
  const path = new Stage(t).path('in.txt');
  const OLD = 'OLD\n'.repeat(200_000);
  const readWhile = (change) => {
    writeFileSync(path, OLD);
    utimesSync(path, 1, 1);
    const pieces = Stored.at(path).open().pieces[Symbol.iterator]();
    const first = pieces.next().value;
    change();
    return Buffer.concat([first, ...pieces]).toString();
  };
  assert.ok(readWhile(() => appendFileSync(path, 'NEW\n')) === OLD);
  for (const text of ['NEW\n'.repeat(200_000), 'NEW\n'.repeat(300_000), `${OLD.slice(0, 5001)}x`]) {
    assert.throws(() => readWhile(() => writeFileSync(path, text, { flag: 'r+' })), /was changed/);
  }
});

test('the pieces of a file add up to it, and end with a line where they can', (t) => {
  const path = new Stage(t).path('log');
  const content = Buffer.from(`${'a short line\n'.repeat(50_000)}${'x'.repeat(600_000)}\nend`);
  writeFileSync(path, content);
  const pieces = [...Stored.at(path).open().pieces];
  assert.ok(Buffer.concat(pieces).equals(content));
  assert.deepEqual(
    pieces.map((piece) => piece.at(-1) === 10),
    [true, true, false, false, false],
  );
});
