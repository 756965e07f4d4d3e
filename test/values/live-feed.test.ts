import assert from 'node:assert/strict';
import { test } from 'node:test';

import { MediaUrn } from '../../src/caps/media-urn.js';
import { drain } from '../../src/values/item-stream.js';
import type { Item } from '../../src/values/item.js';
import { SyntheticFeed } from '../../src/values/live-feed.js';
import { LiveReference } from '../../src/values/live-selector.js';
import { ManualClock } from '../async/manual-clock.js';

const reference = (text: string, urn = 'media:live;synthetic') =>
  new LiveReference(MediaUrn.parse(urn), text);

function open(selector: object) {
  const [clock, items, overruns] = [new ManualClock(), [] as Item[], { count: 0 }];
  const feed = new SyntheticFeed(
    reference(JSON.stringify(selector)).selector,
    clock,
    () => overruns.count++,
  );
  const read = () => drain(feed, (batch) => void items.push(...batch));
  return { clock, feed, items, overruns, read, seqs: () => items.map(({ meta }) => meta?.seq) };
}

const upTo = (count: number) => [...Array(count).keys()];

test('a blank selector is all defaults, and small sizes are raised to 1', () => {
  const limits = { durationMs: undefined, maxItems: undefined, onOverrun: 'drop-oldest' };
  const defaults = { items: 10, intervalMs: 10, itemBytes: 32, ring: 64, ...limits };
  assert.deepEqual(reference(' ').selector, defaults);
  const small = reference('{"params": {"ring": 0, "item_bytes": 0, "other": 1}}');
  assert.deepEqual(small.selector, { ...defaults, ring: 1, itemBytes: 1 });
});

test('a bad selector or source is refused with its cause', () => {
  const cases = {
    '{': /not JSON/,
    '[]': /must be a JSON object/,
    '{"param": {}}': /no key `param`/,
    '{"stop": {"max": 1}}': /stop has no key `max`/,
    '{"on_overrun": "wait"}': /on_overrun must be/,
    '{"params": {"items": -1}}': /items must be a whole number/,
    '{"params": {"item_bytes": 1e9}}': /more than 256 MiB/,
  };
  for (const [text, message] of Object.entries(cases))
    assert.throws(() => reference(text), { kind: 'Usage', message });
  assert.throws(() => reference('', 'media:camera'), /has no tag `live`/);
});

test('items come on schedule, with their bytes and meta', async () => {
  const { clock, feed, items, read, seqs } = open({ params: { items: 3, item_bytes: 2 } });
  const done = read();
  await clock.advance(15);
  assert.deepEqual(seqs(), [0, 1]);
  await clock.advance(5);
  await done;
  const start = Number(items[0]?.meta?.capture_ts_us);
  assert.ok(Math.abs(start / 1000 - Date.now()) < 600_000);
  assert.deepEqual(items[2]?.meta, { seq: 2, pts_us: 20_000, capture_ts_us: start + 20_000 });
  assert.deepEqual(items[2]?.bytes(), Buffer.of(2, 2));
  assert.deepEqual(feed.meta, { feed: 'synthetic', interval_ms: 10 });
});

test('it ends at max_items, duration_ms or a stop, and what was captured still comes', async () => {
  for (const [stop, count] of [
    [{ max_items: 2 }, 2],
    [{ duration_ms: 25 }, 3],
    [{}, 5],
  ] as const) {
    const { clock, feed, read, seqs } = open({ stop });
    await clock.advance(45);
    if (count === 5) feed.stop();
    await read();
    assert.deepEqual([seqs(), clock.timers.size], [upTo(count), 0]);
  }
});

test('drop-oldest keeps the delivery queue and the newest, and marks the gap', async () => {
  const { clock, items, overruns, read, seqs } = open({ params: { items: 15, ring: 2 } });
  await clock.advance(1000);
  await read();
  assert.deepEqual([seqs(), overruns.count], [[...upTo(8), 13, 14], 5]);
  const gaps = items.flatMap(({ meta }) => (meta?.gap ? [[meta.seq, meta.gap]] : []));
  assert.deepEqual(gaps, [[13, { dropped: 5, duration_us: 60_000 }]]);
});

test('`fail` delivers what it has, and then fails', async () => {
  const { clock, read, seqs } = open({ params: { items: 15, ring: 2 }, on_overrun: 'fail' });
  await clock.advance(1000);
  await assert.rejects(read(), /FEED_OVERRUN/);
  assert.deepEqual(seqs(), upTo(10));
});
