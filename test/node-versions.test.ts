/* What differs most between releases of Node. CI runs this file, and the manual's, on each. */
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { test } from 'node:test';

import { Stage } from './support/stage.js';

test('a module with imports loads with no warning, and its code is followed', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'caps.mjs': `import { cap } from 'capdag/sdk';
      const { mark } = await import(['.', 'mark.mjs'].join('/'));
      export const marked = cap({ run: (text) => text + mark });`,
  });
  for (const mark of [1, 2]) {
    stage.write({ 'mark.mjs': `export const mark = ${mark};` });
    const run = await stage.run('a -> marked -> b', [
      '--input',
      'a=x',
      '--module',
      'caps.mjs',
      '--resume',
    ]);
    run.gave(`x${mark}`);
    assert.match(run.stderr, /^✓ .*\n$/);
  }
});

test('a flow gives the same on every runtime, with no warning', async (t) => {
  const stage = new Stage(t);
  cpSync('examples/word-count/word-count.mjs', stage.path('flow.mjs'));
  stage.write({ 'in.txt': 'b a b\nb\n' });
  const results = new Set();
  for (const runtime of ['async', 'threads', 'processes']) {
    const run = await stage.command(['run', 'flow.mjs', 'in.txt', '--runtime', runtime]);
    assert.match(run.stderr, /^✓ .*\n$/);
    assert.match(run.stdout, /3/);
    results.add(run.stdout);
  }
  assert.equal(results.size, 1);
});

test('a TypeScript module loads with no warning, and its code and lines are followed', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'caps.ts': `import { cap, type Call } from 'capdag/sdk';
      import { Mark } from './mark.js';
      interface Unused { call: Call }
      export const marked = cap({ run: (text: string): string => text + Mark.One });
      export function broken(text: string): never {
        throw new Error(text);
      }`,
    'bad.mts': 'export const a = (text: string) => {\n  return text +;\n};',
  });
  const flags = ['--input', 'a=x', '--module', 'caps.ts', '--resume'];
  for (const mark of [1, 2]) {
    stage.write({ 'mark.ts': `export enum Mark { One = ${mark} }` });
    const run = await stage.run('a -> marked -> b', flags);
    run.gave(`x${mark}`);
    assert.match(run.stderr, /^✓ .*\n$/);
  }
  (await stage.run('a -> broken -> b', flags)).failed(1, 'caps.ts:6');
  (await stage.run('a -> marked -> b', ['--module', 'bad.mts'])).failed(1, 'bad.mts:2');
});

test('a module gets its host’s copy of the SDK, also by its path', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'caps.mjs': `import { CapError } from 'capdag/sdk';
      import { CapError as Other } from '${new URL('../dist/sdk.js', import.meta.url).href}';
      export const same = () => String(CapError === Other);`,
  });
  (await stage.run('a -> same -> b', ['--input', 'a=x', '--module', 'caps.mjs'])).gave('true');
});
