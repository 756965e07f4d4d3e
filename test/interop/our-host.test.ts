import assert from 'node:assert/strict';
import { type TestContext, test } from 'node:test';

import { MediaUrn } from '../../src/caps/media-urn.js';
import { FeedControl } from '../../src/execute/feed-control.js';
import { systemClock } from '../../src/async/clock.js';
import { LiveReference } from '../../src/values/live-selector.js';
import { deferred } from '../../src/async/waiting.js';
import { FrameType } from '../../src/wire/frame.js';
import { failureOf, inProcess, openRig, program } from '../relay/rig.js';

const feed = (selector: object) =>
  new LiveReference(MediaUrn.parse('media:live;synthetic'), JSON.stringify(selector));

async function open(t: TestContext) {
  const programs = [program(t, 'test/interop/cartridge.py'), program(t, 'dist/cartridge-text.cjs')];
  const caller = inProcess('caller', {
    ask: { run: (text, _, call) => call.peer('py-wrap', text, { args: { left: '(' } }) },
  });
  const probed = deferred();
  const rig = openRig(t, [...(await Promise.all(programs)), caller], {
    clock: systemClock,
    onFrame: (_, direction, { type }) => {
      if (direction === 'in' && type === FrameType.HEARTBEAT) probed.resolve();
    },
  });
  return { ...rig, probed: probed.promise };
}

test("our host runs a cartridge on upstream's runtime", async (t) => {
  const { run, logs, event, relay, probed } = await open(t);

  await t.test('one value, with its logs', async () => {
    assert.deepEqual(await run('a -> py-upper -> b', { a: 'héllo' }), { b: ['HÉLLO'] });
    assert.deepEqual(logs(), ['info: 6 bytes']);
  });

  await t.test('an empty value is one chunk, which `collect_value` needs', async () => {
    assert.deepEqual(await run('a -> py-size -> b', { a: '' }), { b: ['0'] });
    assert.deepEqual(await run('a -> py-upper -> b', { a: '' }), { b: [''] });
  });

  await t.test('a value larger than a window of credit', async () => {
    const { b } = await run('a -> py-upper -> b', { a: 'é'.repeat(4_300_000) });
    assert.ok(b?.[0] === 'É'.repeat(4_300_000));
  });

  await t.test('sequences: long, empty, and with items cut into fragments', async () => {
    const words = Array.from({ length: 200 }, (_, at) => `w${at}`);
    assert.deepEqual(await run('a -> py-split -> b', { a: words.join(' ') }), { b: words });
    assert.deepEqual(await run('a -> py-split -> b', { a: ' ' }), { b: [] });
    const chain = 'a -> py-split -> w\nw -> py-sizes -> b';
    assert.deepEqual(await run(chain, { a: `x ${'y'.repeat(600_000)} z` }), { b: ['1,600000,1'] });
    assert.deepEqual(await run('a -> py-sizes -> b', { a: ['', 'ab'] }), { b: ['0,2'] });
  });

  await t.test('a chain and a map across both runtimes', async () => {
    const machine = 'a -> words -> w\nw -> py-upper -> u\nu -> join -> b';
    assert.deepEqual(await run(machine, { a: 'x y z' }), { b: ['X\nY\nZ'] });
  });

  await t.test('arguments, and the defaults that only the host applies', async () => {
    assert.deepEqual(await run('(a, left="<") -> py-wrap -> b', { a: 'x' }), { b: ['<x7'] });
    const both = '(a, left=null, right=[1]) -> py-wrap -> b';
    assert.deepEqual(await run(both, { a: 'x' }), { b: ['x[1]'] });
  });

  await t.test('named and optional outputs', async () => {
    const machine = 'a -> py-route -> (long, length=n, short=s)';
    assert.deepEqual(await run(machine, { a: 'abcde' }), { long: ['abcde'], n: ['5'] });
    assert.deepEqual(await run(machine, { a: 'ab' }), { s: ['ab'], n: ['2'] });
  });

  await t.test('errors', async () => {
    // Upstream's runtime drops the code and class of a `ClassifiedError`, but for its message.
    const refused = await failureOf(run('a -> py-refuse -> b', { a: 'x' }));
    assert.deepEqual(
      [refused.code, refused.class, refused.message],
      ['HANDLER_ERROR', 'internal', 'PY_REFUSED: not this one'],
    );
    const { message } = await failureOf(run('a -> py-number -> b', { a: 'x' }));
    assert.match(message, /neither bytes nor text/);
  });

  await t.test(
    'peer calls: to itself, to a bundled cap, to nothing, and from our SDK',
    async () => {
      const ask = (urn: string) => run(`(a, urn="${urn}") -> py-ask -> b`, { a: 'hi' });
      assert.deepEqual(await ask('cap:py-upper'), { b: ['<HI>'] });
      assert.deepEqual(await ask('cap:upper'), { b: ['<HI>'] });
      const many = await run('(a, urn="cap:words") -> py-ask -> b', { a: 'w '.repeat(200) });
      assert.deepEqual(many, { b: [`<${'w'.repeat(200)}>`] });
      assert.match((await failureOf(ask('cap:nobody'))).message, /nothing serves cap:nobody/);
      assert.deepEqual(await run('a -> ask -> b', { a: 'x' }), { b: ['(x7'] });
    },
  );

  await t.test('a live reference, which the cartridge opens', async () => {
    const seen: string[] = [];
    const feeds = new FeedControl();
    let stopped;
    const writeOutput = async (items: AsyncIterable<{ bytes(): Buffer }>) => {
      for await (const item of items) {
        if (seen.push(String(item.bytes())) === 3) stopped = feeds.stop();
      }
    };
    const a = feed({ params: { items: 1e6, interval_ms: 5, item_bytes: 4 } });
    await run('a -> py-frames -> b', { a }, { feeds, writeOutput });
    assert.deepEqual(await stopped, { tapsClosed: 0, feedsStopped: 1, feedsEnded: 1 });
    assert.ok(seen.length >= 3);
    assert.deepEqual(
      seen,
      seen.map((_, at) => `${at}:4`),
    );
  });

  await t.test('a stop that comes before the feed is open is not lost', async () => {
    const feeds = new FeedControl();
    const stopped = feeds.stop();
    const a = feed({ params: { items: 1e6 } });
    await run('a -> py-frames -> b', { a }, { feeds, writeOutput: (output) => output.finish() });
    assert.equal((await stopped).feedsEnded, 1);
  });

  await t.test('a cancellation reaches the handler, and the process serves on', async () => {
    const abort = new AbortController();
    const running = run(
      'a -> py-frames -> f\nf -> py-relay -> b',
      { a: feed({ params: { items: 1e6 } }) },
      {
        signal: abort.signal,
        writeOutput: (output) => output.nextItem().then(() => abort.abort()),
      },
    );
    assert.equal((await failureOf(running)).code, 'CANCELLED');
    await event((each) => each.type === 'stderr' && each.line.includes('py-relay was cut short'));
    assert.deepEqual(await run('a -> py-upper -> b', { a: 'x' }), { b: ['X'] });
  });

  await t.test('it answers a heartbeat', async () => {
    const running = run(
      'a -> py-upper -> b',
      { a: 'x' },
      {
        onEvent: () => relay.leases.first?.connection.heartbeat.probe(),
      },
    );
    await probed;
    assert.deepEqual(await running, { b: ['X'] });
  });

  await t.test('a handler that hangs does not keep its pool from the next request', async () => {
    assert.equal(
      (await failureOf(run('a -> py-stall -> b', { a: 'stall' }))).kind,
      'ActivityTimeout',
    );
    assert.deepEqual(await run('a -> py-stall -> b', { a: 'x' }), { b: ['x'] });
  });
});
