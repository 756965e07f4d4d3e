import assert from 'node:assert/strict';
import { test } from 'node:test';

import { idle } from '../async/manual-clock.js';
import { type RawRequest, TEXT } from '../wire/raw-peer.js';
import { requested } from './puppet.js';
import { failureOf } from './rig.js';

const [SIDE, COPY] = [`${TEXT};output=side`, `${TEXT};output=copy`];
const side = { streamId: 'side', output: SIDE, mediaUrn: SIDE };
const copy = { streamId: 'copy', output: COPY };
const caps = {
  f: { outputs: { side: {}, copy: { type: 'same', optional: true } } },
  same: { out: 'same' },
  list: { out: { sequence: true } },
  sink: { out: 'void' },
};
const WRONG = { mediaUrn: 'media:ext=png', isSequence: true, unbounded: true };

const CASES: [string, string, (request: RawRequest) => unknown, string, RegExp][] = [
  [
    'an undeclared output, before all else',
    'f',
    (it) => it.start({ ...WRONG, output: 'media:x' }),
    'Output',
    /declares no output media:x/,
  ],
  [
    'the main output by name',
    'f',
    (it) => it.start({ output: TEXT }),
    'Output',
    /as a further one/,
  ],
  [
    'a second stream',
    'f',
    (it) => it.stream('x').start({ ...WRONG, streamId: '2' }),
    'Output',
    /second stream/,
  ],
  ['a stream from a sink', 'sink', (it) => it.start(), 'Output', /declares no output/],
  [
    'a wrong label, before the shape',
    'f',
    (it) => it.start(WRONG),
    'Effect',
    /came as media:ext=png/,
  ],
  ['a label that is no URN', 'f', (it) => it.start({ mediaUrn: '?' }), 'Effect', /came as \?/],
  [
    'a narrower label under effect=none',
    'same',
    (it) => it.start({ mediaUrn: `${TEXT};x` }),
    'Effect',
    /came as/,
  ],
  [
    'a wrong label on a further output',
    'f',
    (it) => it.start({ ...side, ...WRONG }),
    'Output',
    /`side` came as/,
  ],
  [
    'a carried input under its own URN',
    'f',
    (it) => it.start({ ...copy, mediaUrn: COPY }),
    'Output',
    /`copy` came as/,
  ],
  [
    'a sequence for one value',
    'f',
    (it) => it.start({ isSequence: true }),
    'Stream',
    /came as a sequence/,
  ],
  [
    'one value for a sequence',
    'list',
    (it) => it.start({ isSequence: false }),
    'Stream',
    /came as one value/,
  ],
  [
    'an unbounded stream',
    'f',
    (it) => it.start({ ...side, unbounded: true }),
    'Stream',
    /came unbounded/,
  ],
  [
    'END without the main output',
    'f',
    (it) => it.stream('x', side).succeed(),
    'Output',
    /without its output `output`/,
  ],
  [
    'END without an output that nobody reads',
    'f',
    (it) => it.stream('x').succeed(),
    'Output',
    /without its output `side`/,
  ],
];

for (const [what, alias, play, contract, cause] of CASES) {
  test(`the audit refuses ${what}`, async (t) => {
    const machine = `a -> ${alias} -> ${alias === 'sink' ? '()' : 'b'}`;
    const { request, running } = await requested(t, { caps, machine });
    play(request);
    const failure = await failureOf(running);
    assert.deepEqual([failure.kind, failure.class], [`${contract}ContractViolation`, 'internal']);
    assert.match(failure.message, cause);
  });
}

test('outputs may interleave, be narrower than declared, and list their tags in any order', async (t) => {
  const { request, running } = await requested(t, {
    caps,
    machine: 'a -> f -> (b, side=s, copy=c)',
  });
  request
    .start({ mediaUrn: `${TEXT};ext=md` })
    .start({ ...side, output: 'media:output=side;enc=utf8' });
  request.chunk('1').chunk('2', { streamId: 'side' }).stream('3', copy).chunk('4');
  request.finish('side').finish().succeed();
  assert.deepEqual(await running, { b: ['14'], s: ['2'], c: ['3'] });
});

test('a hop is relabelled after the audit, and a failed audit reaches no reader', async (t) => {
  const chain = { caps: { f: {}, g: {} }, machine: 'a -> f -> m\nm -> g -> b' };
  const good = await requested(t, chain);
  good.request.stream('x', { mediaUrn: `${TEXT};ext=md` }).succeed();
  assert.equal((await (await good.child.accept()).next('STREAM_START')).mediaUrn, TEXT);

  const bad = await requested(t, chain);
  bad.request.stream('x', { mediaUrn: 'media:ext=png' }).succeed();
  const { kind, step } = await failureOf(bad.running);
  await idle();
  assert.deepEqual([kind, step], ['EffectContractViolation', 'm']);
  assert.deepEqual(
    (await bad.child.accept()).got().map(({ type }) => type),
    ['REQ', 'CANCEL'],
  );
});
