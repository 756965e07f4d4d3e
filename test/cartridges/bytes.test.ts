import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { gunzipSync, gzipSync } from 'node:zlib';

import { Stage } from '../support/stage.js';
import { eachFile, eachStep } from './cases.js';

const digest = (bytes: Buffer | string) => createHash('sha256').update(bytes).digest('hex');
/** Several pieces long, even when compressed. */
const noise = createHash('shake256', { outputLength: 1_500_000 }).digest();

test('sha256 and gzip', (t) =>
  eachStep(t, { noise, empty: '' }, 'noise -> gzip -> z\nempty -> gzip -> hollow', {
    'a digest': ['noise -> sha256', digest(noise)],
    'a digest of nothing': ['empty -> sha256', digest('')],
    'there and back': ['z -> gunzip', noise],
    'plain=true unpacks gzip': ['(z, plain=true) -> gunzip', noise],
    'and passes on the rest': ['(noise, plain=true) -> gunzip', noise],
    'even nothing': ['(empty, plain=true) -> gunzip', ''],
    'nothing there and back': ['hollow -> gunzip', ''],
  }));

test('gunzip', (t) => {
  const packed = gzipSync('one\n');
  return eachFile(t, 'z -> gunzip -> out', {
    'several members': [Buffer.concat([packed, gzipSync('two\n')]), 'one\ntwo\n'],
    'zeros after the end': [Buffer.concat([packed, Buffer.alloc(600_000)]), 'one\n'],
    'a member behind zeros': [Buffer.concat([packed, Buffer.alloc(4), packed]), /and then more/],
    'text far behind zeros': [
      Buffer.concat([packed, Buffer.alloc(600_000), Buffer.from('x')]),
      /and then more/,
    ],
    'cut short': [gzipSync(noise).subarray(0, 700_000), /damaged: unexpected end/],
    'a wrong checksum': [Buffer.from(packed).fill(0, packed.length - 8), /damaged/],
    'plain text': ['plain text', /not gzip/],
    empty: ['', /not gzip/],
  });
});

test('gunzip passes on what has come, and gzip is what others read', async (t) => {
  const stage = new Stage(t);
  const run = stage.start('z -> gunzip -> t\nt -> lines -> out', [], { stdin: 'open' });
  for (const line of ['one', 'two']) {
    run.send(gzipSync(`${line}\n`));
    assert.equal(await run.line(), line);
  }
  run.closeStdin();
  (await run.ended()).gave('one\ntwo\n');
  const packed = await stage.run('doc -> gzip -> out', ['--input', 'doc=hi']);
  assert.equal(gunzipSync(packed.bytes).toString(), 'hi');
});
