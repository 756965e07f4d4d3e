import assert from 'node:assert/strict';
import { test } from 'node:test';

import { cap, type Item } from '../../src/sdk/index.js';
import { deferred } from '../../src/async/waiting.js';
import { idle } from '../async/manual-clock.js';
import { type RawRequest, TEXT } from '../wire/raw-peer.js';
import { greeted } from './raw-host.js';

const STREAM = { sequence: true, streaming: true };
const LIVE = { mediaUrn: 'media:live;synthetic' };
const REASON = { code: 'ABORTED_COLLATERAL', attribution_class: 'input', message: 'b failed' };

test('a running function is told of a CANCEL, which is answered once it returns', async (t) => {
  const gate = deferred<string>();
  let signal: AbortSignal | undefined;
  const slow = cap({ run: (_, __, call) => ((signal = call.signal), gate.promise) });
  const request = greeted(t, { slow }).call('slow').stream('x').end();
  await idle();
  request.send('CANCEL', { meta: REASON });
  await idle();
  assert.deepEqual([signal?.aborted, request.got()], [true, []]);
  gate.resolve('too late');
  assert.equal(await request.ending(), 'ABORTED_COLLATERAL input: b failed');
  assert.equal(request.got().length, 1);
});

test('input that a CANCEL cuts short never looks complete', async (t) => {
  const inputs = [
    (request: RawRequest) => request.start({ isSequence: true }).chunk('x'),
    (request: RawRequest) => request.stream('', LIVE).end(),
  ];
  const completed: string[] = [];
  const { call, clock } = greeted(t, {
    consume: cap({
      in: STREAM,
      start: () => ({ item() {}, end: () => void completed.push('consume') }),
    }),
    whole: cap({ in: { sequence: true }, run: () => completed.push('whole') }),
    iterate: cap<AsyncIterable<string>>({
      in: STREAM,
      async run(items) {
        for await (const item of items) assert.ok(item);
        return completed.push('iterate');
      },
    }),
  });
  for (const alias of ['consume', 'whole', 'iterate']) {
    for (const feed of inputs) {
      const request = feed(call(alias));
      await clock.advance(5);
      assert.match(await request.send('CANCEL').ending(), /^CANCELLED internal/);
    }
  }
  assert.deepEqual([completed, clock.timers.size], [[], 0]);
});

test('a CANCEL ends a function that emits without end', async (t) => {
  let emitted = 0;
  const { call } = greeted(t, {
    loop: cap({
      in: 'void',
      out: STREAM,
      async run(_, __, call) {
        while (++emitted < 1e6) await call.emit('x');
      },
    }),
    generate: cap({
      in: 'void',
      *run() {
        while (++emitted < 1e6) yield 'x';
      },
    }),
  });
  for (const alias of ['loop', 'generate']) {
    const request = call(alias).end();
    await idle();
    assert.equal(request.got('CHUNK').length, 32);
    assert.match(await request.send('CANCEL').ending(), /^CANCELLED/);
    assert.ok(emitted < 1e5, `${alias} went on to ${emitted}`);
  }
});

test('a peer call names its parent, has no XID, is credited, and is cancelled with it', async (t) => {
  const ask = cap({ run: (text, _, call) => call.peer(`cap:in="${TEXT}";upper`, text) });
  const { host, call } = greeted(t, { ask });
  const answered = call('ask', { routingId: 4 }).stream('x').end();
  const first = await host.accept();
  await first.next('END');
  assert.deepEqual([first.got('REQ')[0]?.meta.parent_rid, first.values()], [answered.id, ['x']]);
  assert.equal((await first.start().chunk('X').next('CREDIT')).meta.credit_dir, 'response');
  first.log('info').finish().succeed();
  assert.deepEqual([await answered.ending(), answered.values()], ['END', ['X']]);

  const cancelled = call('ask', { routingId: 5 }).stream('y').end();
  const second = await host.accept();
  cancelled.send('CANCEL', { meta: REASON });
  assert.deepEqual((await second.next('CANCEL')).meta, REASON);
  assert.match(await cancelled.ending(), /^ABORTED_COLLATERAL/);
  assert.ok([...first.got(), ...second.got()].every((frame) => !('routingId' in frame)));
});

const relay = cap<Item>({
  in: { ...STREAM, type: 'bytes', as: 'item' },
  out: { ...STREAM, type: 'bytes' },
  start: (_, call) => ({ item: (item) => call.emit(item) }),
});

test('a live reference is opened here, and CLOSE_STREAM lets it drain to a normal END', async (t) => {
  const { call, clock } = greeted(t, { relay });
  const request = call('relay').stream('{"params": {"item_bytes": 1}}', LIVE).end();
  await clock.advance(25);
  assert.equal(await request.send('CLOSE_STREAM').ending(), 'END');
  assert.deepEqual(request.values(), ['\0', '\x01', '\x02']);
  assert.deepEqual(
    request.got('CHUNK').map(({ meta }) => meta.pts_us),
    [0, 10_000, 20_000],
  );
  assert.equal(request.got('STREAM_START')[0]?.unbounded, true);
  assert.equal(await call('relay').send('CLOSE_STREAM').stream('', LIVE).end().ending(), 'END');
});

test('a feed that is not read in time drops and counts, or fails', async (t) => {
  const gate = deferred();
  const seen: unknown[] = [];
  const item = ({ meta }: Item) => (seen.push(meta?.gap), gate.promise);
  const { call, clock, probe } = greeted(t, {
    slow: { ...relay, start: () => ({ item }) },
    echo: String,
  });
  const selector = (on_overrun: string) =>
    JSON.stringify({ params: { items: 14, ring: 1 }, on_overrun });
  const dropping = call('slow').stream(selector('drop-oldest'), LIVE).end();
  await clock.advance(200);
  assert.equal((await probe()).overruns_total, 4);
  const failing = call('slow').stream(selector('fail'), LIVE).end();
  await clock.advance(200);
  gate.resolve();
  assert.equal(await dropping.ending(), 'END');
  assert.match(await failing.ending(), /FEED_OVERRUN/);
  assert.deepEqual(seen.filter(Boolean), [{ dropped: 4, duration_us: 50_000 }]);
  assert.match(await call('slow').stream('{"x": 1}', LIVE).end().ending(), /no key `x`/);
  assert.match(await call('echo').stream('', LIVE).end().ending(), /takes a sequence/);
});

test('CLOSE_STREAM ends a source that waits for its next event', async (t) => {
  const ticks = cap({
    in: 'void',
    async *run() {
      yield 'one';
      await deferred().promise;
    },
  });
  const request = greeted(t, { ticks }).call('ticks').end();
  await request.next('CHUNK');
  assert.deepEqual(
    [await request.send('CLOSE_STREAM').ending(), request.values()],
    ['END', ['one']],
  );
});
