import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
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
      "process.nextTick(() => require('v8').setFlagsFromString('--no-flush-bytecode'));",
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

test('a cartridge that has enlarged its heap still writes a cache that the next start accepts', (t) => {
  const stage = new Stage(t);
  const bundle = readdirSync('dist').find((name) => /^cartridge-text-.*\.js$/.test(name))!;
  const cache = stage.path(`${bundle}.${process.version}-${process.arch}.cache`);
  stage.write({
    'text.cjs': readFileSync('dist/cartridge-text.cjs'),
    [bundle]: readFileSync(`dist/${bundle}`),
    'hurry.cjs': `const { setTimeout } = globalThis;
      globalThis.setTimeout = (act, ms) => (act(), (globalThis.setTimeout = setTimeout)(() => {}, ms));`,
  });
  const inodes = [1, 2].map(() => {
    const words = ['-r', stage.path('hurry.cjs'), stage.path('text.cjs'), 'upper'];
    execFileSync(process.execPath, words, { input: 'a' });
    return statSync(cache).ino;
  });
  assert.equal(inodes[0], inodes[1]);
});
