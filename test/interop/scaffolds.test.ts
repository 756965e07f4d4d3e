import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';

test("the cartridge that upstream's scaffold makes reads from our caps, and writes to them", async (t) => {
  const stage = new Stage(t);
  stage.write({ '../python/sitecustomize.py': 'import offline' });
  const env = {
    PYTHONPATH: `${stage.root}/python:${resolve('test/interop')}`,
    PYTHONDONTWRITEBYTECODE: '1',
  };
  execFileSync('capdag', ['new', 'mood', '--python'], {
    cwd: stage.dir,
    env: { ...stage.env, ...env },
  });
  const flags = [
    '--dev-bin',
    'mood/cartridge.py',
    '--dev-bin',
    resolve('test/interop/cartridge.py'),
  ];
  const stdin = { piped: 'I LOVE IT\nNO\n' };
  const machine = 'each -> lower -> low\nlow -> mood -> tag\ntag -> upper -> loud';
  (await stage.run(machine, [...flags, '--lines'], { env, stdin })).gave('POSITIVE\nNEGATIVE\n');
});

test("upstream's host runs the cartridge that our scaffold makes, in its own spelling", async (t) => {
  const stage = new Stage(t);
  await stage.command(['dev', 'new', 'hello']);
  const call = { cap: 'hello', streams: { input: 'world' }, labels: { input: 'media:enc=utf-8' } };
  const program = [process.execPath, stage.path('hello/cartridge.mjs')];
  const output = execFileSync('python3', ['test/interop/host.py', ...program], {
    input: JSON.stringify([call]),
  });
  assert.deepEqual(JSON.parse(String(output)), [
    { values: ['Hello, world!'], exit: 0, progress: 1 },
  ]);
});
