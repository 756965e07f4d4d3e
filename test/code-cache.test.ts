import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';

import { Stage } from './support/stage.js';

test('a code cache that V8 refuses is made anew, but not once its options have changed', (t) => {
  const stage = new Stage(t);
  const bundle = readdirSync('dist').find((name) => /^cartridge-text-.*\.js$/.test(name))!;
  const cache = `${bundle}.${process.version}-${process.arch}.cache`;
  stage.write({
    'text.cjs': readFileSync('dist/cartridge-text.cjs'),
    [bundle]: readFileSync(`dist/${bundle}`),
    [cache]: 'stale',
    // On a busy machine the cartridge would live long enough to change an option itself.
    'steady.cjs': "require('v8').setFlagsFromString = () => {};",
    'options.cjs':
      "process.nextTick(() => require('v8').setFlagsFromString('--semi-space-growth-factor=1'));",
  });
  const isStaleAfter = (...options: string[]) => {
    execFileSync(process.execPath, [...options, stage.path('text.cjs'), 'upper'], { input: 'a' });
    return String(stage.read(cache)) === 'stale';
  };
  assert.deepEqual(
    ['options.cjs', 'steady.cjs'].map((name) => isStaleAfter('-r', stage.path(name))),
    [true, false],
  );
});
