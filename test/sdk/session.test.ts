import assert from 'node:assert/strict';
import { test } from 'node:test';

import { parseManifest } from '../../src/caps/manifest.js';
import { cap } from '../../src/sdk/index.js';
import { deferred } from '../../src/async/waiting.js';
import { idle } from '../async/manual-clock.js';
import { fromJson, json, LIMITS } from '../wire/raw-peer.js';
import { greeted, rawHost } from './raw-host.js';

const echo = (text: string) => text;

test('HELLO answers with the smaller limits, the manifest and every pool', async (t) => {
  const { host, hello, urnOf } = rawHost(t, { echo: { run: echo, pool: 'gpu' } }, { gpu: 2 });
  hello({ max_chunk: 100, max_frame: 2 ** 24, initial_credit: 2n ** 60n });
  const { manifest, pools, ...limits } = (await host.next('HELLO')).meta;
  assert.deepEqual(limits, { ...LIMITS, max_chunk: 100 });
  const aliases = parseManifest(fromJson(manifest)).caps.flatMap((each) => each.aliases);
  assert.deepEqual(aliases, ['identity', 'echo']);
  const own = ['identity', 'echo', 'discard', 'adapter-selection'].map(urnOf);
  assert.deepEqual(Object.keys(fromJson(pools)), [...own, 'gpu', 'all']);
  const idlePool = { declared: 2, configured: 2, active: 0, queued: 0, caps: [urnOf('echo')] };
  assert.deepEqual(fromJson(pools).gpu, idlePool);
});

test('a bad start, or a frame that no cartridge takes, is fatal to the link', (t) => {
  const fresh = () => rawHost(t, { echo });
  assert.throws(() => fresh().hello({ version: 5 }), /version 5, not 6/);
  assert.throws(() => fresh().hello({ max_chunk: 0 }), /positive integer for max_chunk/);
  assert.throws(() => fresh().hello({ initial_credit: undefined }), /initial_credit/);
  assert.throws(() => fresh().call('echo'), /first frame must be HELLO/);
  assert.throws(() => greeted(t, {}).policy('some'), /no known network policy/);
  assert.throws(() => greeted(t, {}).host.send({ type: 'RELAY_STATE', id: 0 }), /RELAY_STATE/);
  assert.throws(
    () => greeted(t, { echo }).call('echo').send('CREDIT', { credit: 1 }),
    /credit_dir/,
  );
});

test('before POLICY only identity is served; later the latest policy holds', async (t) => {
  const gate = deferred();
  const network = cap({ run: (_, __, call) => gate.promise.then(() => call.network) });
  const { hello, policy, call } = rawHost(t, { network });
  hello();
  const check = call('identity').stream('nonce', { mediaUrn: 'media:' }).end();
  assert.deepEqual([await check.ending(), check.values()], ['END', ['nonce']]);
  assert.match(await call('network').ending(), /^PROTOCOL_VIOLATION internal/);
  policy('full');
  const request = call('network').stream('').end();
  await idle();
  policy('no_telemetry');
  gate.resolve();
  assert.deepEqual([await request.ending(), request.values()], ['END', ['no_telemetry']]);
});

test('a bad REQ or a second HELLO gets an ERR, and the link goes on', async (t) => {
  const { host, hello, call, probe } = greeted(t, { echo });
  assert.match(await call('echo', { cap: undefined }).ending(), /^INVALID_REQUEST internal/);
  assert.match(await call('echo', { payload: Buffer.of(1) }).ending(), /^PROTOCOL_ERROR internal/);
  assert.match(await host.request('cap:other').ending(), /^NO_HANDLER environment/);
  assert.equal((await host.request('not a URN').next('ERR')).type, 'ERR');
  hello();
  assert.equal((await host.next('ERR')).meta.code, 'PROTOCOL_ERROR');
  const nearest = host.request('cap:echo').stream('x').end();
  assert.equal(await nearest.ending(), 'END');
  nearest.chunk('late').send('CANCEL');
  assert.equal((await probe()).stragglers_total, 2);
});

test('a response carries the XID, is numbered without gaps, and ends with exit_code 0', async (t) => {
  const noisy = cap({
    run(text, _, call) {
      call.progress(0.25, 'quarter');
      call.log('warn', '');
      setImmediate(() => call.log('info', 'too late'));
      return text;
    },
  });
  const request = greeted(t, { noisy }).call('noisy', { routingId: 7 }).start().chunk('x');
  await request.next('CREDIT');
  await request.finish().end().ending();
  await idle();
  assert.ok(request.got().every(({ routingId }) => routingId === 7));
  assert.equal(
    request
      .got()
      .map(({ type, seq }) => `${type} ${seq}`)
      .join(),
    'CREDIT 0,LOG 0,LOG 1,STREAM_START 2,CHUNK 3,STREAM_END 4,END 5',
  );
  assert.deepEqual(
    [...request.got('LOG'), ...request.got('END')].map(({ meta }) => meta),
    [
      { level: 'progress', progress: 0.25, message: 'quarter' },
      { level: 'warn', message: '(no message)', attribution_class: 'internal' },
      { exit_code: 0, progress: 1 },
    ],
  );
});

test('long logs and errors are cut to fit a small max_frame', async (t) => {
  const long = '€'.repeat(5000);
  const wordy = cap({
    run(_, __, call) {
      call.log('info', long);
      call.progress(0.5, long);
      throw new Error(long);
    },
  });
  const request = greeted(t, { wordy }, { max_frame: 2048 }).call('wordy').stream('').end();
  assert.match(await request.ending(), /^HANDLER_ERROR internal: €{100}/);
  assert.equal(request.got('LOG').length, 2);
});

function gated() {
  const gates = new Map<string, () => void>();
  const run = (text: string) => new Promise((resolve) => gates.set(text, () => resolve(text)));
  return { gates, run, started: async () => (await idle(), [...gates.keys()].join('')) };
}

test('a full pool queues requests, uncredited, and starts the oldest first', async (t) => {
  const { gates, run, started } = gated();
  const caps = { f: { run, pool: 'one' }, g: { run, pool: 'one' }, free: { run } };
  const { call, probe } = greeted(t, caps, {}, { one: 1 });
  call('f').stream('a').end();
  const second = call('g').start().chunk('b');
  const cancelled = call('f').stream('x').end();
  call('f').stream('c').end();
  call('free').stream('d').end();
  assert.equal(await started(), 'ad');
  assert.deepEqual(
    second.got().map(({ type, meta }) => [type, meta.level]),
    [['LOG', 'queued']],
  );
  const { active, queued } = (await probe()).pools.one;
  assert.deepEqual([active, queued], [1, 3]);
  assert.match(await cancelled.send('CANCEL').ending(), /^CANCELLED internal/);
  second.finish().end();
  gates.get('a')!();
  assert.equal(await started(), 'adb');
  assert.equal(second.got('LOG')[1]?.meta.level, 'dequeued');
  gates.get('b')!();
  assert.equal(await started(), 'adbc');
});

test('desired_capacities are taken all or none', async (t) => {
  const { run, started } = gated();
  const { call, probe, urnOf } = greeted(t, { f: { run, concurrency: 1 } });
  for (const text of 'abc') call('f').stream(text).end();
  const desire = (wishes: unknown) => probe({ desired_capacities: json(wishes) });
  assert.equal((await desire({ [urnOf('f')]: 3, nowhere: 1 })).code, 'UNKNOWN_POOL');
  assert.equal((await desire({ all: -1 })).code, 'UNKNOWN_POOL');
  assert.equal(await started(), 'a');
  const { pools, drops_total, overruns_total } = await desire({ [urnOf('f')]: 2 });
  const { declared, configured } = pools[urnOf('f')];
  assert.deepEqual([declared, configured, drops_total, overruns_total], [1, 2, 0, 0]);
  assert.equal(await started(), 'ab');
});
