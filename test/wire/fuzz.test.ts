import assert from 'node:assert/strict';
import { test } from 'node:test';

import { decode, encode } from 'cborg';

import { Failure } from '../../src/events/failure.js';
import { releaseAll } from '../../src/values/item.js';
import { SpoolFolder } from '../../src/values/spool-folder.js';
import { decodeFrame } from '../../src/wire/decode.js';
import { Link } from '../../src/wire/link.js';
import { OpaqueValue } from '../../src/wire/opaque-value.js';
import { LinkSession } from '../../src/wire/session.js';
import { DEFAULT_PROTOCOL } from '../../src/wire/protocol-options.js';
import { type Random, times } from '../simulation/random.js';
import { ManualClock } from '../async/manual-clock.js';
import { forSeeds } from '../support/seeds.js';
import { pack, type Raw, TEXT, TYPES, withLength } from './raw-peer.js';

const ID = Buffer.alloc(16, 7);
const hex = (digits: string) => Buffer.from(digits, 'hex');
const PACK = hex('610a62630a0000000100000002');
const BLAME = { code: 'X', attribution_class: 'input', message: 'no', capdag_kind: 'PeerFailed' };

/** Heads that promise more than any input holds, or that CBOR does not allow. */
const HEADS = [
  ...['5bffffffffffffffff', '7b7fffffffffffffff', '9bffffffffffffffff', 'bbffffffffffffffff'],
  ...['5affffffff', '9affffffff', 'baffffffff', '5f', '9f', 'bf', 'ff', 'c1', '1c', 'f8', 'f7'],
  ...['81'.repeat(300), 'a16161'.repeat(300), 'a1695f5f70726f746f5f5f'],
].map(hex);
const VALUES = [
  ...[null, true, 0, 1, -1, 0.5, NaN, 2 ** 32, 2n ** 64n - 1n, '', 'progress', '0', [], [[]], {}],
  ...[{ toString: 1 }, [{ toString: 1 }], Buffer.of(), ID, PACK, ...HEADS],
];

/** A request to this side, and the response to one of its own. */
function conversation(): Raw[] {
  const chunk = (payload: Uint8Array, more?: Raw) => ({
    ...{ type: 'CHUNK', streamId: '0', chunkIndex: 0, checksum: 0, payload, ...more },
  });
  const stream = () => [
    { type: 'STREAM_START', streamId: '0', mediaUrn: TEXT, isSequence: true },
    ...[chunk(encode('whole')), chunk(hex('4361')), chunk(hex('6263')), chunk(PACK, { packed: 2 })],
    ...[chunk(hex('82a1616101')), chunk(hex('6162')), chunk(hex('00'), { packed: 0 })],
    { type: 'STREAM_END', streamId: '0', chunkCount: 7 },
  ];
  const request = [{ type: 'REQ', cap: 'cap:x' }, ...stream(), { type: 'END' }];
  const response = [
    { type: 'CREDIT', credit: 1, meta: { credit_dir: 'request' } },
    { type: 'LOG', meta: { level: 'progress', progress: 0.5, message: '' } },
    ...stream(),
    { type: 'END', meta: { exit_code: 0 } },
  ];
  return [
    ...request.map((frame) => ({ ...frame, id: 1 })),
    ...response.map((frame) => ({ ...frame, id: ID })),
  ];
}

function disorder(frames: Raw[], random: Random): void {
  const at = random.below(frames.length);
  const frame = frames[at];
  const keyOf = (fields: Raw) => random.pick(...Object.keys(fields));
  const meta = { ...BLAME, ...frame.meta };
  random.pick(
    () => frames.splice(at, 1),
    () => frames.splice(at, 0, random.pick(...frames)),
    () => (frame.type = random.pick(...TYPES)),
    () => (frame[keyOf({ ...frame, packed: 0 })] = random.pick(undefined, ...VALUES)),
    () => (frame.payload = random.pick(...HEADS)),
    () => {
      frame.type = random.pick(frame.type, 'ERR', 'CANCEL', 'LOG');
      frame.meta = { ...meta, [keyOf(meta)]: random.pick(...VALUES) };
    },
  )();
}

function damaged(bytes: Buffer, random: Random): Buffer {
  const at = random.below(bytes.length);
  const noise = Buffer.from(times(random.pick(0, 1, 1, 30), () => random.below(256)));
  const patch = random.pick(noise, random.pick(...HEADS));
  return Buffer.concat([bytes.subarray(0, at), patch, bytes.subarray(at + random.below(3))]);
}

/** All that a session makes of these reads, in order. */
function heard(reads: Buffer[]): string[] {
  const log: string[] = [];
  const fail = (failure: unknown) => {
    assert.ok(failure instanceof Failure && failure.kind !== 'HostError', String(failure));
    log.push(failure.kind);
  };
  const failures: Failure[] = [];
  const clock = Object.assign(new ManualClock(), { soon: () => {} });
  const link = new Link({ write: () => true }, clock, DEFAULT_PROTOCOL);
  const session = new LinkSession(link, new SpoolFolder(), {
    serve: ({ scope }) => scope.onCancel((reason) => failures.push(scope.failure ?? reason)),
    control: ({ type }) => log.push(TYPES[type]),
  });
  session.newId = () => ID.toString('latin1');
  const request = session.request({ cap: 'cap:x' });
  request.onFailure = (failure) => failures.push(failure);
  request.onEnd = () => log.push('answered');
  request.onStream = (stream) =>
    stream.divert(({ items }) => {
      log.push(...items.map((item) => item.bytes().toString('hex')));
      releaseAll(items);
    });
  try {
    for (const bytes of reads) session.receive(bytes);
  } catch (thrown) {
    assert.equal(thrown.kind, 'ProtocolError', thrown.stack);
    log.push('link lost');
  }
  failures.forEach(fail);
  return log;
}

test('an ERR is read whatever it gives as its kind', () => {
  for (const kind of VALUES) {
    const refusal = pack({ type: 'ERR', id: ID, meta: { ...BLAME, capdag_kind: kind } });
    assert.deepEqual(heard([refusal]), ['CartridgeExecutionFailed']);
  }
});

test('random bytes are a frame or a protocol error, and a value if cborg finds them one', () => {
  const orRefused = (read: () => unknown) => {
    try {
      return read();
    } catch (thrown) {
      assert.equal(thrown.kind, 'ProtocolError', thrown.stack);
    }
  };
  forSeeds(2000, (random) => {
    // Low counts make whole values likely.
    const byte = () => random.pick(random.below(256), (random.below(8) << 5) | random.below(3));
    const bytes = Buffer.from(times(1 + random.below(8), byte));
    orRefused(() => decodeFrame(bytes));
    orRefused(() => decodeFrame(Buffer.concat([hex('a4000601050201'), bytes])));
    const value = orRefused(() => new OpaqueValue().add(bytes));
    try {
      decode(bytes, { useMaps: true });
    } catch {
      return 'no value';
    }
    assert.deepEqual(value, bytes);
    return 'a value';
  });
});

test('a disordered or damaged conversation ends as the protocol says, however it is cut', (t) => {
  assert.equal(heard(conversation().map(pack)).at(-1), 'answered');
  const outcomes = forSeeds(400, (random) => {
    const frames = conversation();
    times(random.below(4), () => disorder(frames, random));
    const packed = frames.map(pack);
    const at = random.below(packed.length);
    if (random.chance(0.3)) packed[at] = withLength(damaged(packed[at].subarray(4), random));
    if (random.chance(0.1)) packed[at] = damaged(packed[at], random);
    const whole = Buffer.concat(packed);
    const reads: Buffer[] = [];
    const most = random.pick(2, 8, 200);
    for (let from = 0; from < whole.length; from += reads.at(-1)!.length) {
      reads.push(whole.subarray(from, from + 1 + random.below(most)));
    }
    const log = heard([whole]);
    assert.deepEqual(heard(reads), log);
    return log.find((entry) => /[g-z]/i.test(entry)) ?? 'waiting';
  });
  t.diagnostic(JSON.stringify(outcomes));
});
