import assert from 'node:assert/strict';
import { test } from 'node:test';

import { encode } from 'cborg';
import fc from 'fast-check';

import { Failure } from '../../src/events/failure.js';
import { systemClock } from '../../src/async/clock.js';
import { checksum } from '../../src/wire/checksum.js';
import { decodeFrame } from '../../src/wire/decode.js';
import { FrameEncoder } from '../../src/wire/encode.js';
import { type Frame, FrameType } from '../../src/wire/frame.js';
import { Link } from '../../src/wire/link.js';
import { DEFAULT_PROTOCOL } from '../../src/wire/protocol-options.js';
import { idle } from '../async/manual-clock.js';
import { fnv, pack, type Raw, withLength } from './raw-peer.js';

const SEEDED = { seed: 6, numRuns: 300 };
const bytes = (limits = {}) => fc.uint8Array(limits).map((each) => Buffer.from(each));
const edges = [23, 24, 255, 256, 65_535, 65_536, 2 ** 32 - 1, 2 ** 32];
const count = fc.oneof(fc.maxSafeNat(), fc.nat(300), fc.constantFrom(...edges));
const text = fc.string({ unit: 'grapheme', maxLength: 40 });
const uuid = bytes({ minLength: 16, maxLength: 16 }).map((each) => each.toString('latin1'));
const id = fc.oneof(count, uuid, fc.bigInt(2n ** 53n, 2n ** 64n - 1n));
const metaValue = fc.oneof(text, count, fc.boolean(), fc.uint8Array(), fc.constantFrom(0.5, 0.1));
// Large ones are written from where they lie.
const large = fc.integer({ min: 32_760, max: 70_000 }).map((size) => Buffer.alloc(size, size));
const payload = fc.oneof({ arbitrary: bytes({ maxLength: 300, size: 'max' }), weight: 20 }, large);
const frames = fc
  .record(
    {
      type: fc.constantFrom(...Object.values(FrameType)),
      ...{ id, seq: count, contentType: text, payload },
      meta: fc.record({ network: text, level: metaValue, ü: metaValue }, { noNullPrototype: true }),
      ...{ eof: fc.boolean(), cap: text, streamId: text, mediaUrn: text, routingId: id },
      ...{ chunkIndex: count, chunkCount: count, checksum: fc.bigInt(0n, 2n ** 64n - 1n) },
      ...{ isSequence: fc.boolean(), forceKill: fc.boolean(), unbounded: fc.boolean() },
      ...{ credit: count, output: text, packed: count },
    },
    { requiredKeys: ['type', 'id', 'seq'], noNullPrototype: true },
  )
  .map(({ output, ...frame }): Frame => {
    if (frame.type === FrameType.CHUNK) return { chunkIndex: 0, checksum: 0n, ...frame };
    if (frame.type === FrameType.CREDIT) return { credit: 1, ...frame };
    if (frame.type === FrameType.POLICY) return { meta: { network: 'full' }, ...frame };
    return frame.type === FrameType.STREAM_START && output ? { ...frame, output } : frame;
  });

function byOracle(frame: Frame) {
  const raw = (each: unknown) => (typeof each === 'string' ? Buffer.from(each, 'latin1') : each);
  return pack({ ...frame, id: raw(frame.id), routingId: raw(frame.routingId) });
}

function received(parts: Buffer[], maxFrame = DEFAULT_PROTOCOL.maxFrame) {
  const link = new Link({ write: () => true }, systemClock, { ...DEFAULT_PROTOCOL, maxFrame });
  const all: Frame[] = [];
  for (const part of parts) link.receive(part, (frame) => all.push(frame));
  return { all, inside: link.insideFrame };
}

test('frames are written byte for byte as cborg writes them', () => {
  const property = fc.property(fc.array(frames), (some) => {
    const encoder = new FrameEncoder();
    for (const frame of some) encoder.add(frame, Infinity);
    assert.deepEqual(Buffer.concat(encoder.take()), Buffer.concat(some.map(byOracle)));
  });
  fc.assert(property, SEEDED);
});

test('what cborg writes is read back', () => {
  const property = fc.property(frames, (frame) => {
    assert.deepEqual(decodeFrame(byOracle(frame), 4), frame);
  });
  fc.assert(property, SEEDED);
});

test('the checksum is FNV-1a, across pages of its memory too', () => {
  assert.equal(checksum(Buffer.from('4766626966616369', 'hex')), 0x89079b86e57ae3b0n);
  fc.assert(
    fc.property(bytes({ size: 'medium' }), (each) => checksum(each) === fnv(each)),
    SEEDED,
  );
  for (const size of [0, 65_535, 65_536, 65_537, 140_000]) {
    const long = Buffer.alloc(size + 3, 'seven \xff').subarray(3);
    assert.equal(checksum(long), fnv(long));
  }
});

test('frames survive being cut at any byte, or at every byte', () => {
  const sent = fc.sample(frames, { seed: 1, numRuns: 3 });
  const whole = Buffer.concat(sent.map(byOracle));
  for (let at = 0; at <= whole.length; at++) {
    const parts = [whole.subarray(0, at), whole.subarray(at)];
    assert.deepEqual(received(parts), { all: sent, inside: false });
  }
  assert.deepEqual(received([...whole].map((byte) => Buffer.of(byte))).all, sent);
  assert.deepEqual(received([whole.subarray(0, -1)]), { all: sent.slice(0, 2), inside: true });
});

test('a damaged frame is either read or refused as a protocol error', () => {
  const property = fc.property(frames, fc.nat(), fc.nat(255), (frame, where, byte) => {
    const body = byOracle(frame).subarray(4);
    const at = where % body.length;
    assert.throws(() => decodeFrame(body, 0, at), { kind: 'ProtocolError' });
    body[at] = byte;
    try {
      decodeFrame(body);
    } catch (thrown) {
      assert.ok(thrown instanceof Failure && thrown.kind === 'ProtocolError', String(thrown));
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
});

test('unknown keys are passed over, and floats have any width', () => {
  const frame = decodeFrame(pack({ type: 'END', id: 1, len: 5, 77: [{ a: 1 }], cap: null }), 4);
  assert.deepEqual(frame, { type: FrameType.END, id: 1, seq: 0 });
  for (const half of ['f93800', 'fa3f000000', 'fb3fe0000000000000']) {
    assert.deepEqual(decodeFrame(Buffer.from(`a400060105020105a16170${half}`, 'hex')).meta, {
      p: 0.5,
    });
  }
});

test('a malformed frame is refused with its cause', () => {
  const frame = (fields: Raw) => pack({ type: 'END', id: 1, ...fields });
  const deep = Buffer.from(`a400060105020105a16170${'81'.repeat(200_000)}00`, 'hex');
  const cases: [Buffer, RegExp][] = [
    [frame({ version: undefined }), /lacks its version, type or id/],
    [frame({ id: undefined }), /lacks its version, type or id/],
    [frame({ type: 2 }), /unknown type 2/],
    [frame({ type: 16 }), /unknown type 16/],
    [frame({ id: Buffer.alloc(15) }), /key 2 .* 16 bytes or an unsigned integer/],
    [frame({ routingId: 'x' }), /key 13 /],
    [frame({ meta: [] }), /key 5 .* a map/],
    [frame({ payload: 'x' }), /key 6 .* byte string/],
    [frame({ type: 'CHUNK', checksum: 1 }), /CHUNK frame has no chunk_index/],
    [frame({ type: 'CHUNK', chunkIndex: 0 }), /CHUNK frame has no checksum/],
    [frame({ type: 'CHUNK', chunkIndex: 0, checksum: 0.5 }), /key 16 /],
    [frame({ type: 'CREDIT' }), /no credit/],
    [frame({ type: 'POLICY' }), /no network/],
    [frame({ output: 'media:' }), /END frame names an output/],
    [frame({ type: 'STREAM_START', output: 1 }), /key 21 .* text/],
    [withLength(encode([])), /not a map/],
    [withLength(Buffer.of()), /ends inside a value/],
    [withLength(Buffer.concat([frame({}).subarray(4), Buffer.of(0)])), /bytes after its map/],
    [withLength(deep), /nested too deeply/],
    [Buffer.from('00380001', 'hex'), /3670017 bytes is above the limit of 3670016/],
    [Buffer.from('Loading model\n'), /the text "Loading model" came where a frame was due/],
  ];
  for (const [bad, message] of cases)
    assert.throws(() => received([bad]), { kind: 'ProtocolError', message });
});

test('a frame above the limit is not written, and the others leave together', async () => {
  const writes: Buffer[] = [];
  const protocol = { ...DEFAULT_PROTOCOL, maxFrame: 100 };
  const link = new Link({ write: (each) => writes.push(each) > 0 }, systemClock, protocol);
  const frame = (size: number) => ({ type: FrameType.END, id: size, payload: Buffer.alloc(size) });
  link.send(frame(88 - 1));
  assert.throws(() => link.send(frame(88)), /101 bytes is above the limit of 100/);
  link.send(frame(1));
  await idle();
  assert.equal(writes.length, 1);
  assert.deepEqual(
    received(writes, 100).all.map((each) => each.id),
    [87, 1],
  );
});
