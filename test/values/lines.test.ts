import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { LineSplitter } from '../../src/values/lines.js';
import { Stage } from '../support/stage.js';

function linesIn(bytes: Buffer, size = bytes.length) {
  const splitter = new LineSplitter();
  const lines = [];
  for (let at = 0; at < bytes.length; at += size)
    lines.push(...splitter.push(bytes.subarray(at, at + size)));
  return [...lines, ...splitter.end()].map(String);
}

test('UTF-16 with a BOM gives the lines of UTF-8, however it is cut', () => {
  const text = '\ufeffok\r\nERROR é Ċ 😀\r\nlast';
  for (const bytes of [
    Buffer.from(text),
    Buffer.from(text, 'utf16le'),
    Buffer.from(text, 'utf16le').swap16(),
  ]) {
    for (const size of [1, 2, 3, 100])
      assert.deepEqual(linesIn(bytes, size), ['ok', 'ERROR é Ċ 😀', 'last']);
  }
  assert.deepEqual([linesIn(Buffer.from('a')), linesIn(Buffer.from('\n'))], [['a'], ['']]);
});

test('what is plainly not text is refused, whatever its name', async (t) => {
  assert.throws(() => linesIn(Buffer.from('ERROR in the log\n', 'utf16le')), /UTF-16 with no BOM/);
  const stage = new Stage(t);
  const zstd = Buffer.from('28b52ffd0458', 'hex');
  stage.write({ 'app.log.1': gzipSync('ERROR\n'), 'app.log.zst': zstd, 'app.log.2': zstd });
  (await stage.run('l -> count -> n', ['--lines', 'app.log.1'])).failed(1, 'gzip', '`gunzip`');
  (await stage.run('d -> lines -> l', ['app.log.2'])).failed(1, 'zstdcat');
  (await stage.run('d -> words -> w', ['app.log.zst'])).failed(1, 'ext=zst', 'unpack it first');
});
