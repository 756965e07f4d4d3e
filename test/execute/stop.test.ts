import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import { MediaUrn } from '../../src/caps/media-urn.js';
import { FeedControl } from '../../src/execute/feed-control.js';
import { LiveReference } from '../../src/values/live-selector.js';
import { PLAIN_PROTOCOL } from '../../src/wire/protocol-options.js';
import { TestFeed } from '../simulation/feed.js';
import { cancelled, fail, numbers, STREAM, toyRig } from '../simulation/toys.js';

const counts = (tapsClosed, feeds) => ({ tapsClosed, feedsStopped: feeds, feedsEnded: feeds });

function synthetic() {
  const params = { items: 1e6, interval_ms: 1000, item_bytes: 1 };
  return new LiveReference(MediaUrn.parse('media:live;synthetic'), JSON.stringify({ params }));
}

/** A source that gives one item, and does this when it is told to stop. */
const source = (onStop) => ({
  in: 'void',
  out: STREAM,
  async run(_, __, { emit, stop, signal }) {
    await emit('x');
    if (!stop.aborted) await once(stop, 'abort');
    await onStop(signal);
  },
});

test('a stop closes taps and feeds, counts them, and lets the machine drain', async () => {
  const [rig, a] = [toyRig(), new TestFeed().push('x', 'y')];
  const machine = `
    (a, ms=9000) -> wait -> slow  slow -> join -> all
    () -> ticks -> t  t -> count -> n`;
  const run = rig.start(machine, { inputs: { a } });
  await rig.clock.advance(3500);
  assert.deepEqual(await run.stop(), counts(1, 1));
  const { outputs, result } = await run.end();
  assert.deepEqual(
    [outputs, result.verdict, result.stopped],
    [{ all: 'x+y', n: '3' }, 'completed', true],
  );
  assert.deepEqual(cancelled(rig), []);
  assert.equal(rig.sent.filter(({ type }) => type === 'CLOSE_STREAM').length, 1);
});

test("a reference is opened by its step's cartridge, and by the host for a map", async () => {
  const stopped = async (machine) => {
    const rig = toyRig();
    const run = rig.start(machine, { inputs: { a: synthetic() } });
    await rig.clock.advance(2500);
    const answer = await run.stop();
    const snapshots = run.eventsOf('feed_items').flatMap(({ items }) => items);
    return [answer, (await run.end()).outputs.n, snapshots.map(({ index }) => index)];
  };
  assert.deepEqual(await stopped('a -> count -> n'), [counts(0, 1), '3', []]);
  assert.deepEqual(await stopped('a -> mark -> b  b -> count -> n'), [
    counts(1, 0),
    '3',
    [0, 1, 2],
  ]);
});

test('with no feed open a stop is refused, and the run goes on', async () => {
  const rig = toyRig({ brief: { in: 'void', out: STREAM, run: () => ['x'] } });
  const run = rig.start('() -> brief -> a  a -> wait -> b');
  await rig.clock.advance(500);
  assert.equal((await run.stop()).kind, 'NothingToStop');
  const { outputs, result } = await run.end();
  assert.deepEqual([outputs, result.stopped], [{ b: ['x'] }, false]);
});

test('a feed that does not end in time is named, and is not cancelled for it', async () => {
  const rig = toyRig(({ clock }) => ({ deaf: source((signal) => clock.sleep(90_000, signal)) }));
  const run = rig.start('() -> deaf -> a');
  await rig.clock.advance(100);
  const { kind, step } = await run.stop();
  assert.deepEqual([kind, step, rig.clock.now()], ['FeedDidNotEnd', 'a', 60_100]);
  assert.deepEqual([(await run.end()).outputs, cancelled(rig)], [{ a: ['x'] }, []]);
});

test('a feed that ends in an error fails the stop and the run', async () => {
  const rig = toyRig({ brittle: source(() => fail('environment', 'JAMMED')) });
  const run = rig.start('() -> brittle -> a');
  await rig.clock.advance(100);
  const { kind, code } = await run.stop();
  assert.deepEqual(
    [kind, code, (await run.end()).failure.code],
    ['FeedFailed', 'JAMMED', 'JAMMED'],
  );
});

for (const extended of [true, false]) {
  test(`a stop that overtakes the opening of its feed is not lost (extended: ${extended})`, async () => {
    for (const ms of [undefined, ...numbers(12)]) {
      const rig = toyRig({}, { protocol: extended ? {} : PLAIN_PROTOCOL, network: { delay: 2 } });
      const feeds = new FeedControl(rig.timers);
      const early = ms === undefined && feeds.stop();
      const machine = '() -> ticks -> t  t -> count -> n  a -> count -> m';
      const run = rig.start(machine, { feeds, inputs: { a: synthetic() } });
      await rig.clock.advance(Number(ms ?? 0));
      assert.deepEqual(await rig.clock.settle(early || feeds.stop()), counts(0, 2));
      assert.ok((await run.end()).result.stopped && run.endedAt < 1000);
    }
  });
}

test('a stop reaches a feed that still waits for its slot', async () => {
  const rig = toyRig({ only: { ...source(() => {}), concurrency: 1 } });
  const run = rig.start('() -> only -> a  () -> only -> b');
  await rig.clock.advance(1000);
  assert.deepEqual(await run.stop(), counts(0, 2));
  assert.deepEqual((await run.end()).outputs, { a: ['x'], b: ['x'] });
});

test('an abort during the drain ends the run, and answers the stop', async () => {
  const rig = toyRig(({ clock }) => ({ deaf: source((signal) => clock.sleep(90_000, signal)) }));
  const run = rig.start('() -> deaf -> a');
  await rig.clock.advance(100);
  rig.clock.after(1000, () => run.abort());
  assert.equal((await run.stop()).kind, 'FeedFailed');
  assert.deepEqual(
    [(await run.end()).failure.kind, cancelled(rig)],
    ['Cancelled', ['deaf CANCELLED user']],
  );
});
