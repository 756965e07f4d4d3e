import assert from 'node:assert/strict';
import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';

const [UNTIDY, TIDY] = ['a->f->b', 'a -> f -> b\n'];

test('fmt goes through a folder, past a broken machine, and --check changes nothing', async (t) => {
  const stage = new Stage(t);
  const others = { 'bad.machine': 'a -> f', 'node_modules/x.machine': UNTIDY, 'notes.txt': UNTIDY };
  stage.write({ ...others, 'lib/m.machine': UNTIDY });
  const checked = await stage.command(['fmt', '--check', 'lib']);
  checked.failed(1, '1 machine is not laid out');
  assert.match(checked.stdout, /^--- lib\/m.machine\n[^]*\n-a->f->b\n[^]*\+a -> f -> b\n$/);
  assert.equal(stage.read('lib/m.machine'), UNTIDY);
  (await stage.command(['fmt', '.'])).failed(1, 'bad.machine:1', 'Laid out ./lib/m.machine');
  assert.deepEqual(stage.files('.'), { ...others, 'lib/m.machine': TIDY });
  (await stage.command(['fmt', '--check', 'lib'])).gave('');
  (await stage.command(['fmt', '-'], { stdin: { piped: UNTIDY } })).gave(TIDY);
  (await stage.command(['fmt', 'gone.machine'])).failed(2, 'gone.machine');
});

test('fmt keeps the encoding, the mode and a link', async (t) => {
  const stage = new Stage(t);
  const saved = (text: string) => ({
    bom: Buffer.from(`\ufeff${text}`),
    le: Buffer.from(`\ufeff${text}`, 'utf16le'),
    be: Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  });
  stage.write(saved(`${UNTIDY} #é\r\n`));
  chmodSync(stage.path('bom'), 0o764);
  symlinkSync('bom', stage.path('link'));
  (await stage.command(['fmt', 'link', 'le', 'be'])).gave('');
  for (const [name, bytes] of Object.entries(saved('a -> f -> b  #é\r\n')))
    assert.deepEqual(readFileSync(stage.path(name)), bytes);
  assert.ok(lstatSync(stage.path('link')).isSymbolicLink());
  assert.equal(statSync(stage.path('bom')).mode & 0o777, 0o764);
});
