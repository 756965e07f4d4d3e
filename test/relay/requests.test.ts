import assert from 'node:assert/strict';
import { test } from 'node:test';

import { encode } from 'cborg';

import { deferred } from '../../src/async/waiting.js';
import { idle } from '../async/manual-clock.js';
import { bytesOf, fnv, type RawRequest, TEXT } from '../wire/raw-peer.js';
import { requested } from './puppet.js';
import { failureOf } from './rig.js';

const STREAM = { sequence: true, streaming: true };
const credits = (request: RawRequest) =>
  request.got('CREDIT').reduce((sum, { credit }) => sum + credit, 0);

test('an empty value is sent as one empty chunk, and an empty sequence as none', async (t) => {
  const value = await requested(t, {
    caps: { f: { args: { n: 0 } } },
    machine: '(a, n=null) -> f -> b',
    a: '',
  });
  assert.deepEqual(
    value.request.got('CHUNK').map(({ payload }) => [...payload]),
    [[0x40], [0x40]],
  );
  assert.deepEqual(
    value.request.got('STREAM_END').map(({ chunkCount }) => chunkCount),
    [1, 1],
  );
  const list = await requested(t, { caps: { f: { in: { sequence: true } } }, a: [] });
  assert.deepEqual(
    [list.request.got('STREAM_START')[0]?.isSequence, list.request.values()],
    [true, []],
  );
});

test('constants and defaults go as bytes, and before a main input that streams', async (t) => {
  const args = { n: 0.5, yes: false, list: ['a'], word: '', unset: {} };
  for (const streaming of [false, true]) {
    const caps = { f: { in: { streaming }, args } };
    const { request } = await requested(t, { caps, machine: '(a, word="é", yes=true) -> f -> b' });
    const sent = request
      .got('STREAM_START')
      .map((f) => `${f.mediaUrn} ${request.values(f.streamId)}`);
    const others = ['n 0.5', 'yes true', 'list ["a"]', 'word é'].map((each) => `media:arg=${each}`);
    assert.deepEqual(sent, streaming ? [...others, `${TEXT} x`] : [`${TEXT} x`, ...others]);
  }
});

test('input keeps to the agreed chunk size and window, and stops when the cap ends', async (t) => {
  const hello = { max_chunk: 2, initial_credit: 2 };
  const { request, running } = await requested(t, { a: 'abcdefghij', hello });
  const sent = async () => (await idle(), request.values().join(' '));
  request.grant('request', 5, 'no such stream').grant('response', 5);
  assert.equal(await sent(), 'ab cd');
  request.grant('request', 1);
  assert.equal(await sent(), 'ab cd ef');
  for (const [at, { chunkIndex, checksum, payload }] of request.got('CHUNK').entries()) {
    assert.deepEqual([chunkIndex, BigInt(checksum)], [at, fnv(payload)]);
  }
  request.stream('enough').succeed().grant('request', 5);
  assert.deepEqual([await running, await sent()], [{ b: ['enough'] }, 'ab cd ef']);
});

test('output is credited as it is read, and at once if nobody reads it', async (t) => {
  const gate = deferred();
  const { request } = await requested(t, {
    caps: { f: { out: STREAM, outputs: { log: {} } } },
    hello: { initial_credit: 2 },
    options: { writeOutput: (output) => gate.promise.then(() => output.finish()) },
  });
  const log = `${TEXT};output=log`;
  request.start({ streamId: 'log', output: log, mediaUrn: log });
  for (let count = 0; count < 5; count++)
    await request.chunk('x', { streamId: 'log' }).next('CREDIT');
  request.start({ isSequence: true });
  let sent = 5;
  for (; sent < credits(request) + 2 && sent < 100; await idle(), sent++)
    request.chunk('x'.repeat(100_000));
  assert.ok(sent < 100, 'a reader that does not read holds the cap back');
  gate.resolve();
  await idle();
  assert.equal(credits(request), sent);
  assert.ok(request.got('CREDIT').every(({ meta }) => meta.credit_dir === 'response'));
});

test('a sequence may come as text, in fragments, and without key 17', async (t) => {
  const { request, running } = await requested(t, { caps: { f: { out: { sequence: true } } } });
  request.start().chunk(encode('é')).chunk('');
  for (const byte of bytesOf('x'.repeat(25))) request.chunk(Buffer.of(byte));
  request.finish().succeed();
  assert.deepEqual(await running, { b: ['é', '', 'x'.repeat(25)] });
});

test('a hop passes on meta, and values that are no strings, before the producer ends', async (t) => {
  const { child, request } = await requested(t, {
    caps: { f: { out: STREAM }, g: { in: STREAM } },
    machine: 'a -> f -> m\nm -> g -> b',
  });
  const reader = await child.accept();
  request.start({ isSequence: true, unbounded: true, meta: { title: 't' } });
  request.chunk('x', { meta: { page: 1 } }).chunk(encode([1]), { meta: { page: 2 } });
  await idle();
  const [start] = reader.got('STREAM_START');
  assert.deepEqual([start?.meta, start?.unbounded], [{ title: 't' }, true]);
  assert.deepEqual(
    reader.got('CHUNK').map(({ payload, meta }) => [[...payload], meta]),
    [
      [[0x41, 0x78], { page: 1 }],
      [[0x81, 1], { page: 2 }],
    ],
  );
  request.finish();
  await idle();
  assert.deepEqual(reader.got('STREAM_END'), [], 'a value is complete only at END');
  request.succeed();
  assert.equal((await reader.next('STREAM_END')).chunkCount, undefined);
});

test('logs and progress become events, and progress never goes down', async (t) => {
  const { request, running, logs, events, clock } = await requested(t);
  const last = () => events.filter((each) => each.type === 'step').at(-1)?.progress;
  for (const [progress, shown] of [
    [0.5, 0.5],
    [0.25, 0.5],
    [-1, 0.5],
    [0.75, 0.75],
  ]) {
    request.send('LOG', { meta: { level: 'progress', progress, message: '' } });
    await clock.advance(200);
    assert.equal(last(), shown);
  }
  request.log('warn', 'careful').stream('y').succeed();
  await running;
  assert.deepEqual([logs(), last()], [['warn: careful'], 1]);
});

test('an ERR keeps its code and class, and what came before it is no result', async (t) => {
  const { request, running } = await requested(t);
  const meta = { code: 'FULL', attribution_class: 'resource', message: '\nno room\nat all\n' };
  request.stream('partial').send('ERR', { meta });
  const { code, class: blame, message, context, step } = await failureOf(running);
  assert.deepEqual(
    [code, blame, message, context, step],
    ['FULL', 'resource', 'no room', ['at all'], 'b'],
  );
});

const meta = (fields: object) => ({
  meta: { code: 'X', message: 'm', attribution_class: 'input', ...fields },
});
const BAD_RESPONSES: [(request: RawRequest) => unknown, RegExp][] = [
  [(it) => it.stream('y').end(), /without exit_code 0/],
  [(it) => it.start().succeed(), /END came while the stream .* was open/],
  [(it) => it.start().chunk('y', { checksum: 1 }), /checksum/],
  [(it) => it.start().chunk('a').chunk('b').chunk('c'), /CREDIT_VIOLATION/],
  [(it) => it.start().chunk(encode(5)).finish().succeed(), /neither bytes nor text/],
  [(it) => it.start().chunk(Buffer.from('raw text')), /not one whole CBOR value/],
  [
    (it) => it.start().chunk('a').send('STREAM_END', { streamId: 's', chunkCount: 2 }),
    /counts 2 chunks/,
  ],
  [(it) => it.stream('a').chunk('b'), /not open/],
  [(it) => it.start({ mediaUrn: undefined }), /no media_urn/],
  [(it) => it.send('ERR', meta({ attribution_class: 'fate' })), /attribution_class; it says: m/],
  [(it) => it.send('ERR', meta({ code: '' })), /ERR frame has no code/],
  [
    (it) => it.send('LOG', meta({ level: 'info', attribution_class: undefined })),
    /attribution_class/,
  ],
  [(it) => it.send('LOG', meta({ level: 'progress' })), /needs a number/],
];

test('a response that breaks the protocol fails its request, and the process serves on', async (t) => {
  const { child, run, request, running } = await requested(t, { hello: { initial_credit: 2 } });
  for (const [play, cause] of BAD_RESPONSES) {
    const failing = failureOf(run('a -> f -> b', { a: 'x' }));
    play(await child.accept());
    assert.match((await failing).message, cause);
    assert.equal((await failing).class, 'internal');
  }
  request.stream('y').succeed();
  assert.deepEqual(await running, { b: ['y'] });
});

test('an abort sends CANCEL before the input is closed, and waits for no answer', async (t) => {
  const abort = new AbortController();
  const { request, running, child, relay, clock } = await requested(t, {
    options: { signal: abort.signal },
  });
  abort.abort();
  assert.equal((await failureOf(running)).kind, 'Cancelled');
  const closed = relay.close(2000);
  const [{ meta, forceKill } = {}] = request.got('CANCEL');
  assert.deepEqual([meta.code, meta.attribution_class, forceKill], ['CANCELLED', 'user', false]);
  request.stream('late').succeed();
  assert.deepEqual([child.inputClosed, child.killed], [true, false]);
  await clock.advance(2000);
  await closed;
  assert.deepEqual([child.killed, clock.timers.size], [true, 0]);
});

test('a failure cancels its neighbours as collateral, with its own class', async (t) => {
  const { child, request, running } = await requested(t, { machine: 'a -> f -> b\na -> f -> c' });
  const neighbour = await child.accept();
  request.send('ERR', meta({ attribution_class: 'resource' }));
  const { code, attribution_class } = (await neighbour.next('CANCEL')).meta;
  assert.deepEqual([code, attribution_class], ['ABORTED_COLLATERAL', 'resource']);
  assert.equal((await failureOf(running)).code, 'X');
});

test('a CANCEL fits a small max_frame, whatever its reason', async (t) => {
  const { request, running } = await requested(t, { hello: { max_frame: 1024 } });
  request.start({ mediaUrn: `media:${'x'.repeat(900)}` });
  assert.equal((await failureOf(running)).kind, 'EffectContractViolation');
  await request.next('CANCEL');
});
