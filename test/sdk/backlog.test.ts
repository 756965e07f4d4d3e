import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';
import { greeted } from './raw-host.js';

test('no call starts while the large results of others wait to leave', async (t) => {
  let calls = 0;
  const { call, clock, hold } = greeted(t, { large: (text) => (calls++, text.padEnd(5e6)) });
  hold(true);
  for (let n = 0; n < 3; n++) call('large').stream('a').end();
  await clock.advance(100);
  assert.equal(calls, 1);
  hold(false);
  await clock.advance(100);
  assert.equal(calls, 3);
});

test('behind a link that is behind, progress is thinned out, but goes on', async (t) => {
  const run = async (text, _, { progress }) => {
    for (let n = 0; n < 20_000; n++) progress(n / 40_000);
    await new Promise((go) => rig.clock.after(200, go));
    progress(0.75);
    return text;
  };
  const rig = greeted(t, { busy: { run } });
  rig.hold(true);
  const request = rig.call('busy').stream('a').end();
  await rig.clock.advance(1000);
  assert.ok(request.got('LOG').length < 2000);
  assert.equal(request.got('LOG').at(-1).meta.progress, 0.75);
  rig.hold(false);
  assert.equal(await request.ending(), 'END');
});

test('all that a function prints arrives, however much and however late', async (t) => {
  const stage = new Stage(t);
  const count = 20_000;
  stage.write({
    'caps.mjs': `export function chat(text) {
      for (let n = 0; n < ${count}; n++) console.log(text, n, '.'.repeat(100));
      return text;
    }`,
  });
  const line = "capdag run '[a -> chat -> b]' --input a=hello --module caps.mjs 2> log";
  (await stage.shell(line).ended()).gave('hello');
  assert.equal(stage.read('log').match(/^hello /gm).length, count);
});
