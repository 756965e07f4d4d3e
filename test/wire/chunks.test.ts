import assert from 'node:assert/strict';
import { test } from 'node:test';

import { decode, encode } from 'cborg';
import fc from 'fast-check';

import { ItemBatch } from '../../src/values/item-batch.js';
import { Item, releaseAll } from '../../src/values/item.js';
import { SpoolFolder } from '../../src/values/spool-folder.js';
import { Assembler } from '../../src/wire/assembler.js';
import { chunksOf as cut, isOpaque, unpack as itemsIn } from '../../src/wire/chunks.js';
import { withMarks } from '../../src/wire/marked-items.js';
import { DEFAULT_PROTOCOL } from '../../src/wire/protocol-options.js';
import { BOTH_WAYS, scratchFolder } from '../relay/rig.js';

const unpack = (payload: Buffer, count: number) =>
  itemsIn(payload, count).items.map(({ content }) => content as string | Buffer);
const chunksOf = (items, isSequence, protocol) => cut(ItemBatch.of(items), isSequence, protocol);
const SEEDED = { seed: 5, numRuns: 200 };
const bytes = fc.uint8Array({ maxLength: 300, size: 'max' }).map((each) => Buffer.from(each));
const content = fc.oneof(bytes, fc.string({ unit: 'binary' }), fc.string());
const maxChunk = fc.integer({ min: 1, max: 400 });

test('one value is cut into complete byte strings of at most max_chunk', () => {
  const property = fc.property(content, maxChunk, (value, maxChunk) => {
    const chunks = [
      ...chunksOf([new Item(value)], false, {
        ...DEFAULT_PROTOCOL,
        maxChunk,
        extensions: new Set(),
      }),
    ];
    const parts: Uint8Array[] = chunks.map(({ payload }) => decode(payload));
    assert.ok(parts.every(({ length }) => length <= maxChunk));
    assert.deepEqual(Buffer.concat(parts), Buffer.from(value));
  });
  fc.assert(property, SEEDED);
});

test('items whose sources keep changing share chunks, and keep their marks', () => {
  const marks = [{ path: 'a' }, { path: 'é\udce9' }, undefined, null, { path: 'é\udce9' }];
  const items = Array.from({ length: 500 }, (_, at) => {
    const capdag_source = marks[at % marks.length];
    return new Item(
      `${at}`,
      at,
      undefined,
      capdag_source === undefined ? undefined : { capdag_source },
    );
  });
  const chunks = [...chunksOf(items, true, { ...DEFAULT_PROTOCOL, maxChunk: 4000 })];
  assert.ok(chunks.length < 20);
  assert.ok(chunks.every(({ payload, meta }) => payload.length + encode(meta).length <= 4000));
  const back = chunks.flatMap(
    ({ payload, packed, meta }) => withMarks(itemsIn(payload, packed!), meta).items,
  );
  const shown = (item: Item) => [item.bytes().toString(), item.meta];
  assert.deepEqual(back.map(shown), items.map(shown));
});

test('with extensions, one value comes through in pieces of at most max_chunk', () => {
  const property = fc.property(content, maxChunk, (value, maxChunk) => {
    const chunks = [...chunksOf([new Item(value)], false, { ...DEFAULT_PROTOCOL, maxChunk })];
    const parts = chunks
      .flatMap(({ payload, packed }) =>
        packed === undefined ? [decode(payload)] : unpack(payload, packed),
      )
      .map((part) => Buffer.from(part));
    assert.ok(parts.every(({ length }) => length <= maxChunk));
    assert.deepEqual(Buffer.concat(parts), Buffer.from(value));
  });
  fc.assert(property, SEEDED);
});

test('in plain frames an item is encoded once, and begins a chunk that bears its meta', () => {
  const property = fc.property(fc.array(content), maxChunk, (values, maxChunk) => {
    const items = values.map((value, at) => new Item(value, at, undefined, { at }));
    const chunks = [
      ...chunksOf(items, true, { ...DEFAULT_PROTOCOL, maxChunk, extensions: new Set() }),
    ];
    const encoded: Buffer[][] = [];
    for (const { payload, meta } of chunks) {
      assert.ok(payload.length > 0 && payload.length <= maxChunk);
      if (meta) assert.equal(meta.at, encoded.push([]) - 1);
      encoded.at(-1)!.push(payload);
    }
    const expected = values.map((value) => Buffer.from(encode(Buffer.from(value))));
    assert.deepEqual(
      encoded.map((parts) => Buffer.concat(parts)),
      expected,
    );
  });
  fc.assert(property, SEEDED);
});

for (const [how, protocol] of BOTH_WAYS) {
  test(`items come through chunks of any size, in memory or on disk, ${how}`, (t) => {
    const folder = new SpoolFolder(undefined, 400, scratchFolder(t));
    const halves = fc.constantFrom('a\ud83d', '\ude00b', '€'.repeat(9));
    const values = fc.array(fc.oneof(content, halves));
    const property = fc.property(values, maxChunk, (sent, maxChunk) => {
      const assembler = new Assembler(folder);
      const chunks = [
        ...chunksOf(
          sent.map((each) => new Item(each)),
          true,
          { ...protocol, maxChunk },
        ),
      ];
      assert.ok(chunks.every(({ payload }) => payload.length <= maxChunk));
      const items = chunks.flatMap(({ payload, meta, packed }) =>
        packed
          ? unpack(payload, packed).map((each) => new Item(each))
          : (assembler.add(payload, meta, 0) ?? []),
      );
      assert.deepEqual(
        items.map((item) => item.bytes()),
        sent.map((each) => Buffer.from(each)),
      );
      releaseAll(items);
    });
    fc.assert(property, SEEDED);
  });
}

test('a pack of wide characters keeps to max_chunk', () => {
  const items = Array.from({ length: 50 }, () => new Item('€'.repeat(9)));
  const chunks = [...chunksOf(items, true, { ...DEFAULT_PROTOCOL, maxChunk: 300 })];
  assert.ok(chunks.length < items.length && chunks.every(({ payload }) => payload.length <= 300));
});

test('halves of a character in neighbouring items stay apart', () => {
  const [chunk] = chunksOf(
    'a😀'.split('').map((half) => new Item(half)),
    true,
    DEFAULT_PROTOCOL,
  );
  assert.deepEqual(unpack(chunk!.payload, 3).map(String), ['a', '\ufffd', '\ufffd']);
});

test('a value that is no string is put together and passed on undecoded', () => {
  const assembler = new Assembler(new SpoolFolder());
  const whole = Buffer.from(encode({ a: [1, 'two'] }));
  const items = [...whole].flatMap((byte) => assembler.add(Buffer.of(byte), undefined, 0) ?? []);
  assert.deepEqual(items.map(isOpaque), [true]);
  assert.deepEqual(
    [...chunksOf(items, true, DEFAULT_PROTOCOL)],
    [{ payload: whole, meta: undefined }],
  );
});

test('any such value ends at its last byte, however it is cut', () => {
  const unusual = ['c11a514b67b0', '9f019f02ff8103ff', 'bf61619fffff', '5f41614162ff', '829fff01'];
  const values = fc.oneof(
    fc.array(fc.jsonValue()).map((each) => Buffer.from(encode(each))),
    fc.constantFrom(...unusual).map((digits) => Buffer.from(digits, 'hex')),
  );
  const property = fc.property(values, fc.integer({ min: 1, max: 12 }), (whole, size) => {
    const assembler = new Assembler(new SpoolFolder());
    for (let at = 0; at < whole.length; at += size) {
      const item = assembler.add(whole.subarray(at, at + size), undefined, 0);
      assert.deepEqual(item?.bytes(), at + size < whole.length ? undefined : whole);
    }
  });
  fc.assert(property, SEEDED);
});

test('one that is broken, or promises too much, is refused with no wait for more', () => {
  for (const [digits, message] of [
    ['0102', /more than one/],
    ['811c', /not CBOR/],
    ['ff', /not CBOR/],
    ['9f81ff', /not CBOR/],
    ['9affffffff', /nor a small CBOR value/],
    ['815bffffffffffffffff', /nor a small CBOR value/],
  ] as const) {
    const add = () =>
      new Assembler(new SpoolFolder()).add(Buffer.from(digits, 'hex'), undefined, 0);
    assert.throws(add, { kind: 'ProtocolError', message });
  }
});

test('a chunk with two values, or a pack whose table lies, is refused', () => {
  const two = Buffer.from('41614162', 'hex');
  assert.throws(() => new Assembler(new SpoolFolder()).add(two, undefined, 0), /more than one/);
  assert.throws(() => unpack(Buffer.alloc(3), 2 ** 40), /do not add up/);
  for (const digits of ['610a00000002', '616100000001', '0a0a00000000']) {
    assert.throws(() => unpack(Buffer.from(digits, 'hex'), 1), /do not add up/);
  }
});
