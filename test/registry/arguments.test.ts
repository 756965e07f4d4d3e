import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';

import { Shop } from './shop.js';

test('media definitions validate --arg and --control', async (t) => {
  const shop = await Shop.open(t);
  const { stage } = shop;
  const urn = 'media:arg=width';
  const validation = { max: 9 };
  shop.define('media', urn, { urn, media_type: 'text/plain', title: 'Width', validation });
  stage.write({ 'width.txt': '10\n' });
  for (const arg of ['width=10', 'width=@width.txt']) {
    const refused = await stage.run('doc -> pad -> p', ['--input', 'doc=hi', '--arg', arg]);
    refused.failed(2, '`width` of step p', 'must be at most 9');
  }

  const control = stage.fifo('control');
  const flags = ['--lines', '--arg', 'width=3', '--control', control];
  const run = stage.start('doc -> pad -> p', flags, { stdin: 'open' });
  run.send('a\n');
  await run.line();
  writeFileSync(control, 'width=10\n');
  assert.equal((await run.event('argument')).outcome, 'refused');
  run.closeStdin('b\n');
  (await run.ended()).gave('..a\n..b\n');
});
