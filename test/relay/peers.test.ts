import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import { type Call, cap, CapError } from '../../src/sdk/index.js';
import { deferred } from '../../src/async/waiting.js';
import { idle } from '../async/manual-clock.js';
import { TEXT } from '../wire/raw-peer.js';
import { Puppet, requested } from './puppet.js';
import { BOTH_WAYS, failureOf, inProcess, openRig } from './rig.js';

const calling = (peer: string, more = {}) =>
  cap({ ...more, run: (text, _, call) => call.peer(peer, text) });
const doing = (run: (text: string, call: Call) => unknown, more = {}) =>
  cap({ ...more, run: (text, _, call) => run(text, call) });
const upper = (text: string) => text.toUpperCase();

const tools = () =>
  inProcess('tools', {
    upper,
    wrap: cap<string, { left: string; right: string }>({
      args: { left: '(', right: ')' },
      run: (text, { left, right }) => left + text + right,
    }),
    *letters(text: string) {
      yield* text;
    },
    total: cap<number[]>({
      in: { type: 'json', sequence: true },
      out: 'json',
      run: (all) => ({ sum: all.reduce((a, b) => a + b, 0) }),
    }),
    nothing: { out: { optional: true }, run() {} },
    refuse: () => Promise.reject(new CapError('not that', { code: 'REFUSED' })),
  });

for (const [how, protocol] of BOTH_WAYS) {
  test(`a cap calls caps outside the machine, by alias or URN, ${how}`, async (t) => {
    const large = 'x'.repeat(200_000);
    const ask = doing((text, call) =>
      Promise.all([
        call.peer('upper', text),
        call.peer('upper', ''),
        call.peer(`cap:in="${TEXT}";wrap`, text, { args: { 'media:arg=left': '<' } }),
        call.peer('cap:wrap', text),
        call.peer('wrap', large, { args: { right: '>' } }).then((got) => got === `(${large}>`),
        call.peer('letters', text),
        call.peer('total', [1, 2]),
        call.peer('nothing', text),
        call.peer('own', text),
      ]).then(JSON.stringify),
    );
    const small = { ...protocol, maxChunk: 4096, initialCredit: 2 };
    const { run, relay } = openRig(t, [inProcess('caller', { ask, own: upper }), tools()], {
      protocol: small,
    });
    const { b = [] } = await run('a -> ask -> b', { a: 'hi' });
    assert.deepEqual(JSON.parse(b[0]!), [
      'HI',
      '',
      '<hi)',
      '(hi)',
      true,
      ['h', 'i'],
      { sum: 3 },
      null,
      'HI',
    ]);
    assert.equal(relay.leases.size, 0);
  });
}

test("a peer's failure, NO_HANDLER and a wrong argument reach the caller", async (t) => {
  const stray = doing((text, call) => call.peer('wrap', text, { args: { middle: '' } }));
  const caller = inProcess('caller', { ask: doing((name, call) => call.peer(name, '')), stray });
  const { run } = openRig(t, [caller, tools()]);
  const outcome = async (machine: string, a: string) => {
    const { code, class: blame, message } = await failureOf(run(machine, { a }));
    return `${code} ${blame}: ${message}`;
  };
  assert.equal(await outcome('a -> ask -> b', 'refuse'), 'REFUSED input: not that');
  assert.match(
    await outcome('a -> ask -> b', 'nobody'),
    /^NO_HANDLER environment: nothing serves .*nobody/,
  );
  assert.match(await outcome('a -> ask -> b', 'cap:nobody'), /^NO_HANDLER environment/);
  assert.match(await outcome('a -> stray -> b', ''), /wrap has no argument middle/);
});

test('an abort, or the death of the caller, cancels the callee', async (t) => {
  for (const how of ['abort', 'death']) {
    const called = deferred<AbortSignal>();
    const wait = doing((_, { signal }) => (called.resolve(signal), once(signal, 'abort')));
    const caller = inProcess('caller', { ask: calling('wait') });
    const { run, relay } = openRig(t, [caller, inProcess('callee', { wait })]);
    const abort = new AbortController();
    const running = run('a -> ask -> b', { a: '' }, { signal: abort.signal });
    const signal = await called.promise;
    if (how === 'abort') abort.abort();
    else caller.die();
    await Promise.all([failureOf(running), once(signal, 'abort')]);
    assert.equal(signal.reason.code, how === 'abort' ? 'CANCELLED' : 'ABORTED_COLLATERAL');
    assert.equal(relay.leases.size, 0);
  }
});

test('a call with no parent_rid is served, with its logs, and may be cancelled', async (t) => {
  const { child, request, running, puppet, clock } = await requested(t, {
    caps: { f: { timeout: 2 }, g: {} },
  });
  const call = child.request(puppet.urnOf('g')).stream('in').end();
  const served = await child.accept();
  assert.deepEqual([served.values(), 'routingId' in served.got()[0]!], [['in'], true]);
  await clock.advance(5000);
  served.log('info', 'busy').stream('out').succeed();
  assert.deepEqual([await call.ending(), call.values()], ['END', ['out']]);
  assert.equal(call.got('LOG')[0]?.meta.message, 'busy');

  const second = child.request(puppet.urnOf('g')).stream('in').end();
  const cancelled = await child.accept();
  assert.match(await second.send('CANCEL').ending(), /^CANCELLED/);
  await cancelled.next('CANCEL');
  request.stream('y').succeed();
  assert.deepEqual(await running, { b: ['y'] });
});

test('a caller that does not credit the answer is timed, and not waited on for ever', async (t) => {
  const { child, running, request, puppet, clock } = await requested(t, {
    caps: { f: { timeout: 2 }, g: {} },
    hello: { initial_credit: 1 },
  });
  child.request(puppet.urnOf('g')).stream('in').end();
  const served = (await child.accept()).start();
  await served.chunk('a').next('CREDIT');
  await served.chunk('b').next('CREDIT');
  served.chunk('c');
  await clock.advance(2000);
  assert.deepEqual([request.got('CANCEL').length, served.got('CANCEL').length], [1, 1]);
  assert.equal((await failureOf(running)).kind, 'ActivityTimeout');
});

test('a call into the pool that its caller fills is a Deadlock, at once', async (t) => {
  const caps = { ask: calling('inner', { pool: 'gpu' }), inner: { run: upper, pool: 'gpu' } };
  const { run, relay } = openRig(t, [inProcess('one', caps, { gpu: 1 })]);
  const { kind, message } = await failureOf(run('a -> ask -> b', { a: '' }));
  assert.equal(kind, 'Deadlock');
  assert.equal(
    message,
    'deadlock: b calls inner, which waits for the pool gpu (capacity 1), held by b',
  );
  assert.deepEqual(
    [await run('a -> inner -> b', { a: 'x' }), relay.leases.size],
    [{ b: ['X'] }, 0],
  );
});

test('a circle through two cartridges is named whole', async (t) => {
  const { run } = openRig(t, [
    inProcess('one', { ping: calling('pong', { concurrency: 1 }) }),
    inProcess('two', { pong: calling('ping') }),
  ]);
  const { message } = await failureOf(run('a -> ping -> b', { a: '' }));
  assert.match(
    message,
    /^deadlock: b calls pong; pong calls ping, which waits for its own pool .* held by b$/,
  );
});

test('waiting for a slot whose holder is at work is no deadlock, however long', async (t) => {
  const gate = deferred<string>();
  const caps = {
    ask: calling('inner', { pool: 'gpu' }),
    inner: { run: upper, pool: 'gpu' },
    hold: { run: () => gate.promise, pool: 'gpu' },
  };
  const { run, clock } = openRig(t, [inProcess('one', caps, { gpu: 2 })]);
  const running = run('a -> hold -> h\na -> ask -> b', { a: 'x' });
  await clock.advance(250_000);
  gate.resolve('held');
  assert.deepEqual(await running, { h: ['held'], b: ['X'] });
});

test('nor is waiting while the holder of the slot waits for its process to restart', async (t) => {
  const [restart, died] = [deferred(), deferred()];
  const inner = (text: string) => (text === 'a' ? deferred().promise : upper(text));
  const callee = inProcess('callee', { inner: { run: inner, concurrency: 1 } });
  const ask = doing((text, call) => call.peer('inner', text).catch(() => died.resolve() ?? 'died'));
  const { run } = openRig(t, [inProcess('caller', { ask }), callee]);
  const running = run('a -> ask -> b', { a: ['a', 'b', 'c'] });
  await idle();
  await idle();
  callee.ready = restart.promise;
  callee.die();
  await died.promise;
  await idle();
  restart.resolve();
  assert.deepEqual(await running, { b: ['died', 'B', 'C'] });
});

test("a circle that cannot be proved ends at the caller's limit", async (t) => {
  const puppet = new Puppet({ f: { pool: 'gpu', timeout: 2 }, g: { pool: 'gpu' } }, { gpu: 2 });
  const { run, clock } = openRig(t, [puppet]);
  const running = run('a -> f -> b', { a: ['x', 'y'] });
  const child = await puppet.started();
  await Promise.all([child.accept(), child.accept()]);
  const call = child.request(puppet.urnOf('g')).stream('in').end();
  await clock.advance(2000);
  assert.match(await call.ending(), /found no slot in 2 s/);
  await clock.advance(2000);
  assert.equal((await failureOf(running)).kind, 'ActivityTimeout');
});

test('a recursion without end is refused', async (t) => {
  let depth = 0;
  const again = doing((text, call) => (depth++, call.peer('again', text)));
  const { run, relay } = openRig(t, [inProcess('one', { again })]);
  assert.match((await failureOf(run('a -> again -> b', { a: '' }))).message, /recursion/);
  assert.deepEqual([depth, relay.leases.size], [257, 0]);
});
