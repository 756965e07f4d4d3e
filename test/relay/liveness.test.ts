import assert from 'node:assert/strict';
import { test } from 'node:test';

import { ActivityClock } from '../../src/relay/activity.js';
import { idle } from '../async/manual-clock.js';
import { json, pack, withLength } from '../wire/raw-peer.js';
import { type PuppetProcess, requested } from './puppet.js';
import { failureOf } from './rig.js';

const STREAM = { sequence: true, streaming: true };
const probes = (child: PuppetProcess) => child.frames.filter(({ type }) => type === 'HEARTBEAT');

/** Lets time pass in a process that answers its heartbeats. */
async function pass(
  child: PuppetProcess,
  clock: { advance(ms: number): Promise<void> },
  seconds: number,
) {
  for (let left = seconds; left > 0; left -= 10) {
    const before = probes(child).length;
    await clock.advance(Math.min(left, 10) * 1000);
    if (probes(child).length > before) await child.answerProbe();
  }
}

test('a probe goes every 30 s with a fresh id, and 10 s without a byte kills', async (t) => {
  const { child, clock, running } = await requested(t);
  await clock.advance(29_999);
  assert.equal(probes(child).length, 0);
  await clock.advance(1);
  await child.answerProbe();
  await clock.advance(39_999);
  assert.notDeepEqual(probes(child)[0]?.id, probes(child)[1]?.id);
  assert.deepEqual([probes(child).length, child.killed], [2, false]);
  await clock.advance(200);
  const { code, class: blame } = await failureOf(running);
  assert.deepEqual([code, blame, child.killed], ['CARTRIDGE_UNHEALTHY', 'environment', true]);
});

test('silence is warned of every 30 s, and aborts the step at 120 s', async (t) => {
  const { child, clock, request, running, logs } = await requested(t);
  await pass(child, clock, 119);
  assert.deepEqual(
    logs(),
    [30, 60, 90].map((s) => `warn: it has been silent for ${s} s`),
  );
  assert.deepEqual(request.got('CANCEL'), []);
  await clock.advance(1000);
  const { kind, class: blame } = await failureOf(running);
  assert.deepEqual([kind, blame], ['ActivityTimeout', 'environment']);
  assert.equal((await request.next('CANCEL')).meta.code, 'ABORTED');
});

test("a cap's own limit holds, and any frame restarts it", async (t) => {
  const { clock, request, running } = await requested(t, { caps: { f: { timeout: 2 } } });
  for (const frame of [
    () => request.log('info'),
    () => request.start(),
    () => request.chunk('x'),
  ]) {
    await clock.advance(1999);
    frame();
  }
  await clock.advance(1999);
  assert.deepEqual(request.got('CANCEL'), []);
  await clock.advance(1);
  assert.match((await failureOf(running)).message, /silent for 2 s/);
});

test('the clock stands while a request is queued, until data or another LOG', async (t) => {
  for (const wake of ['dequeued', 'data']) {
    const { clock, request } = await requested(t, { caps: { f: { timeout: 2 } } });
    request.log('queued');
    await clock.advance(10_000);
    assert.deepEqual(request.got('CANCEL'), []);
    if (wake === 'data') request.start().chunk('x');
    else request.log(wake);
    await clock.advance(2000);
    assert.equal(request.got('CANCEL').length, 1, wake);
  }
});

test('the clock stands while a step waits for input or for credit', async (t) => {
  const { child, clock, request, running } = await requested(t, {
    caps: { f: { out: STREAM, timeout: 2 }, g: { in: STREAM, timeout: 1 } },
    machine: 'a -> f -> m\nm -> g -> b',
    hello: { initial_credit: 1 },
  });
  const reader = await child.accept();
  await clock.advance(1900);
  request.start({ isSequence: true });
  for (const item of 'abc') await (request.chunk(item), idle());
  for (let count = 0; count < 6; count++) await (reader.log('info'), clock.advance(900));
  assert.deepEqual([request.got('CANCEL'), reader.got('CANCEL'), reader.values()], [[], [], ['a']]);
  await clock.advance(100);
  assert.equal((await failureOf(running)).step, 'b');
});

test('a step that is queued behind its own producer lets that finish', async (t) => {
  const { child, request, running } = await requested(t, {
    caps: { f: { out: STREAM }, g: { in: STREAM } },
    machine: 'a -> f -> m\nm -> g -> b',
    hello: { initial_credit: 1 },
  });
  const reader = (await child.accept()).log('queued');
  const items = [...'abcdefgh'].map((letter) => letter.repeat(100_000));
  request.start({ isSequence: true });
  for (const [at, item] of items.entries()) {
    request.chunk(item);
    await idle();
    assert.equal(request.got('CREDIT').length, at + 1);
  }
  request.finish().succeed();
  await reader.log('dequeued').grant('request', 10).next('END');
  assert.ok(reader.values().join() === items.join());
  reader.stream('y').succeed();
  assert.deepEqual(await running, { b: ['y'] });
});

test('a cap with no limit may compute for minutes without answering a probe', async (t) => {
  const { request, running, clock, logs } = await requested(t, {
    caps: { f: { timeout: undefined } },
  });
  await clock.advance(300_000);
  request.stream('y').succeed();
  assert.deepEqual([await running, logs()], [{ b: ['y'] }, []]);
});

test('after a timeout, new requests go to a new process; the old one finishes and ends', async (t) => {
  const { puppet, child, clock, run, running } = await requested(t, {
    caps: { f: { timeout: 2, concurrency: 1 }, g: {} },
  });
  const beside = run('a -> g -> b', { a: 'x' });
  const innocent = await child.accept();
  await clock.advance(2000);
  await failureOf(running);
  const next = run('a -> f -> b', { a: 'x' });
  await idle();
  assert.deepEqual([puppet.children.length, child.inputClosed], [2, false]);
  (await (await puppet.started()).accept()).stream('new').succeed();
  innocent.stream('old').succeed();
  assert.deepEqual([await next, await beside], [{ b: ['new'] }, { b: ['old'] }]);
  await clock.advance(5000);
  assert.deepEqual([child.inputClosed, child.killed], [true, true]);
});

test('after a timeout, a process that answers no probe is killed despite its untimed requests', async (t) => {
  for (const answers of [false, true]) {
    const { child, clock, run } = await requested(t, {
      caps: { f: { timeout: undefined }, g: { timeout: 2 } },
    });
    const timed = failureOf(run('a -> g -> b', { a: 'x' }));
    await clock.advance(2000);
    await timed;
    if (answers) await child.answerProbe();
    await clock.advance(60_000);
    assert.equal(child.killed, !answers);
  }
});

test('a death fails open requests but not waiting ones, which get a whole new start', async (t) => {
  const { puppet, child, run, running, request } = await requested(t, {
    caps: { f: { concurrency: 1 } },
  });
  const waiting = run('a -> f -> b', { a: 'second' });
  request.start().chunk('partial');
  child.write(pack({ type: 'END', id: 1 }).subarray(0, 6));
  child.exit('was ended by SIGSEGV', ['last words']);
  const { code, class: blame, message, context } = await failureOf(running);
  assert.deepEqual([code, blame, context], ['CARTRIDGE_DIED', 'environment', ['last words']]);
  assert.equal(message, 'the cartridge puppet was ended by SIGSEGV in the middle of a frame');
  const again = await puppet.started();
  await again.next('POLICY');
  const second = await again.accept();
  assert.deepEqual(second.values(), ['second']);
  second.stream('y').succeed();
  assert.deepEqual(await waiting, { b: ['y'] });
});

test('one that closes its output gets 5 s to exit, and the failure says why it was killed', async (t) => {
  const { child, clock, running } = await requested(t);
  child.events.end();
  await clock.advance(4999);
  assert.deepEqual([child.inputClosed, child.killed], [true, false]);
  await clock.advance(1);
  assert.match((await failureOf(running)).message, /closed its output/);
});

const FATAL: [string, (child: PuppetProcess) => unknown, RegExp][] = [
  ['an undecodable frame', (child) => child.write(withLength(Buffer.of(0xff))), /not a map/],
  ['a length above max_frame', (child) => child.write(Buffer.of(0xff, 0, 0, 0)), /above the limit/],
  [
    'a second HELLO',
    (child) => child.send({ type: 'HELLO', id: 0 }),
    /HELLO frame came out of place/,
  ],
  ['a relay frame', (child) => child.send({ type: 'RELAY_NOTIFY', id: 0 }), /RELAY_NOTIFY/],
  ['a peer call with an XID', (child) => child.request('cap:f', { routingId: 1 }), /routing id/],
  [
    'an ERR for the whole link',
    (child) =>
      child.send({
        type: 'ERR',
        id: 0,
        meta: { code: 'X', attribution_class: 'internal', message: 'bad' },
      }),
    /: bad/,
  ],
];

for (const [what, play, cause] of FATAL) {
  test(`${what} kills the process`, async (t) => {
    const { child, running } = await requested(t);
    play(child);
    const { code, message } = await failureOf(running);
    assert.deepEqual([code, child.killed], ['CARTRIDGE_DIED', true]);
    assert.match(message, cause);
  });
}

test('requests are admitted in order of arrival, under the capacities last reported', async (t) => {
  const { child, clock, run, request } = await requested(t, {
    caps: { f: { pool: 'gpu' }, g: { pool: 'gpu' }, free: {} },
    pools: { gpu: 3 },
    hello: { pools: json({ gpu: { configured: 3, available: 1 } }) },
  });
  ['g', 'f', 'g', 'free'].forEach((alias, at) => run(`a -> ${alias} -> b`, { a: `${at + 1}` }));
  const sent = async () => {
    await idle();
    const chunks = child.frames.filter(({ type }) => type === 'CHUNK').slice(1);
    return chunks.map(({ payload }) => String.fromCharCode(payload[1])).join('');
  };
  assert.equal(await sent(), 'x4');
  request.stream('y');
  assert.equal(await sent(), 'x4', 'a slot is held until the terminal frame');
  request.succeed();
  assert.equal(await sent(), 'x41');
  await clock.advance(30_000);
  await child.answerProbe({ gpu: { configured: 2, available: 0 } });
  assert.equal(await sent(), 'x412');
});

test('a timer that fires late does not pass over the warning', () => {
  const [timers, warnings] = [[], []];
  let now = 0;
  const clock = { now: () => now, after: (_, fire) => void timers.push(fire), soon: (go) => go() };
  const activity = new ActivityClock(45_000, clock, { warn: (text) => warnings.push(text) });
  activity.restart(true);
  now = 1;
  activity.restart(true);
  now = 30_005;
  for (const turn of [0, 1]) timers[turn]();
  assert.deepEqual(warnings, ['it has been silent for 30 s']);
});
