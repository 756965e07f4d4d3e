import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { test } from 'node:test';

import { ReadableFeed } from '../../src/values/readable-feed.js';

const FULL = Buffer.alloc(1 << 16, 'a\n');

test('full reads of a pipe go on together, and never wait for more than a moment', async () => {
  const stream = new PassThrough();
  const feed = new ReadableFeed(stream, 'the pipe');
  const first = feed.read();
  for (let count = 0; count < 4; count++) stream.write(FULL);
  assert.equal((await first)!.size, 3 * FULL.length);
  assert.equal((await feed.read())!.size, FULL.length);
  stream.write('b\n');
  assert.equal((await feed.read())!.size, 2);
  feed.close();
});

test('a stop loses nothing that has been taken from the stream', async () => {
  const stream = new PassThrough({ highWaterMark: 1 << 20 });
  const feed = new ReadableFeed(stream, 'the pipe');
  const first = feed.read();
  for (let count = 0; count < 9; count++) stream.write(FULL);
  let size = (await first)!.size;
  feed.stop();
  for (let items; (items = await feed.read());) size += items.size;
  assert.equal(size, 9 * FULL.length);
});
