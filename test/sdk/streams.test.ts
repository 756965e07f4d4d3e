import assert from 'node:assert/strict';
import { test } from 'node:test';

import { encode } from 'cborg';

import { cap, CapError } from '../../src/sdk/index.js';
import { deferred } from '../../src/async/waiting.js';
import { idle } from '../async/manual-clock.js';
import { bytesOf, fnv, type RawRequest, TEXT } from '../wire/raw-peer.js';
import { argument, greeted } from './raw-host.js';

const STREAM = { sequence: true, streaming: true };
const echo = (text: string) => text;
const tag = cap<string, { by: string }>({
  in: STREAM,
  out: STREAM,
  args: { by: '-' },
  start: ({ by }, call) => ({ item: (item) => call.emit(by + item) }),
});
const credits = (request: RawRequest) =>
  request.got('CREDIT').reduce((sum, { credit }) => sum + credit, 0);

test('a value may come as bytes, text, other CBOR or no chunk; an empty one leaves as none', async (t) => {
  const { call } = greeted(t, {
    echo,
    hex: cap<Buffer>({ in: 'bytes', run: (bytes) => bytes.toString('hex') }),
  });
  const mixed = call('echo').start().chunk(encode('é')).chunk('a').chunk('').finish().end();
  const other = call('hex')
    .start({ mediaUrn: 'media:' })
    .chunk(encode([1]))
    .finish()
    .end();
  const empty = call('echo').start().finish().end();
  await idle();
  assert.deepEqual([mixed.values(), other.values()], [['éa'], ['8101']]);
  assert.deepEqual(
    empty.got().map(({ type }) => type),
    ['STREAM_START', 'STREAM_END', 'END'],
  );
});

test('output keeps to max_chunk and waits for credit', async (t) => {
  const { call } = greeted(t, { echo }, { max_chunk: 2, initial_credit: 2 });
  const request = call('echo').stream('abcdefghij').end();
  const sent = async () => (await idle(), request.values().join(' '));
  assert.equal(await sent(), 'ab cd');
  request.grant('response', 5, 'no such stream').grant('request', 5);
  assert.equal(await sent(), 'ab cd');
  request.grant('response', 1);
  assert.equal(await sent(), 'ab cd ef');
  request.grant('response', 9, request.got('STREAM_START')[0]?.streamId);
  assert.equal(await request.ending(), 'END');
  assert.equal(request.got('STREAM_END')[0]?.chunkCount, 5);
  for (const [at, { chunkIndex, checksum, payload }] of request.got('CHUNK').entries()) {
    assert.deepEqual([chunkIndex, BigInt(checksum)], [at, fnv(payload)]);
  }
});

test('input is credited as it is consumed, and fragments at once', async (t) => {
  const gate = deferred();
  const slow = cap({ in: STREAM, out: 'void', start: () => ({ item: () => gate.promise }) });
  const request = greeted(t, { slow }, { initial_credit: 2 })
    .call('slow')
    .start({ isSequence: true });
  for (const byte of bytesOf('abcde')) await request.chunk(Buffer.of(byte)).next('CREDIT');
  request.chunk('x').chunk('y');
  await idle();
  assert.equal(credits(request), 6);
  gate.resolve();
  await idle();
  assert.equal(credits(request), 8);
  assert.ok(
    request.got('CREDIT').every((f) => f.streamId === 's' && f.meta.credit_dir === 'request'),
  );
});

test('a request that breaks the protocol fails alone, with the cause', async (t) => {
  const { call } = greeted(t, { echo, tag }, { initial_credit: 2 });
  const list = () => call('tag').stream('+', argument('by')).start({ isSequence: true });
  const cases: [RawRequest, RegExp][] = [
    [call('echo').start().chunk('x', { checksum: 1 }), /does not match its checksum/],
    [call('echo').start().chunk('a').chunk('b').chunk('c'), /CREDIT_VIOLATION/],
    [call('echo').start({ output: TEXT }), /names an output/],
    [
      call('echo').start({ unbounded: true }),
      /unbounded stream came for an input that is read whole/,
    ],
    [call('echo').stream(['x']), /a sequence came for one value/],
    [call('echo').start().chunk(Buffer.of(0x42, 1)), /not one whole CBOR value/],
    [call('echo').chunk('x'), /not open/],
    [call('echo').start().start(), /started twice/],
    [call('echo').start().end(), /END came while the stream .* was open/],
    [call('echo').end(), /main input is missing/],
    [call('echo').stream('x').stream('y', argument('other')).end(), /no argument takes/],
    [call('tag').stream('x').end(), /one value came for a sequence/],
    [
      call('tag')
        .stream('+', argument('by'))
        .stream('*', { ...argument('by'), streamId: '2' })
        .stream([])
        .end(),
      /came twice/,
    ],
    [list().chunk(Buffer.of(0x42, 1)).finish(), /ended inside an item/],
  ];
  for (const [request, cause] of cases) assert.match(await request.ending(), cause);
  assert.equal(await call('echo').stream('x').end().ending(), 'END');
});

test('arguments may follow a bounded input of any length', async (t) => {
  const request = greeted(t, { tag }, { initial_credit: 8 })
    .call('tag')
    .start({ isSequence: true });
  for (let at = 0; at < 20; at++) await request.chunk(`${at}`).next('CREDIT');
  request.finish().stream('+', argument('by')).end();
  await request.next('STREAM_START');
  assert.equal(await request.grant('response', 20).ending(), 'END');
  assert.deepEqual(
    request.values(),
    [...Array(20).keys()].map((at) => `+${at}`),
  );
});

test('an argument that follows an unbounded input is never ignored, however late', async (t) => {
  const { call } = greeted(t, { tag });
  for (const [late, ending] of [
    ['+', /came after the items/],
    ['-', /^END$/],
  ] as const) {
    const request = call('tag').stream(['x'], { unbounded: true });
    await idle();
    assert.deepEqual(request.values(), ['-x']);
    assert.match(await request.stream(late, argument('by')).end().ending(), ending);
  }
});

test('a function may end before its input does', async (t) => {
  const first = cap({
    in: STREAM,
    start: (_, call) => ({ item: (item) => (call.enough(), call.emit(item)) }),
  });
  const request = greeted(t, { first }).call('first').start({ isSequence: true, unbounded: true });
  assert.deepEqual(
    [await request.chunk('a').chunk('b').ending(), request.values()],
    ['END', ['a']],
  );
});

test('outputs are labelled and named; unwritten ones are empty, or absent if optional', async (t) => {
  const outputs = { copy: 'same', list: { sequence: true }, maybe: { optional: true } };
  const many = cap({
    outputs,
    run: (text, _, call) => call.emit(text, 'copy')?.then(() => text) ?? text,
  });
  const { call } = greeted(t, { many, tag, sink: { out: 'void', run() {} } });
  const starts = async (request: RawRequest) => {
    assert.equal(await request.end().ending(), 'END');
    return request
      .got('STREAM_START')
      .map((f) => [f.output, f.mediaUrn, f.isSequence, f.unbounded]);
  };
  assert.deepEqual(await starts(call('many').stream('x')), [
    [`${TEXT};output=copy`, TEXT, false, undefined],
    [undefined, TEXT, false, undefined],
    [`${TEXT};output=list`, `${TEXT};output=list`, true, undefined],
  ]);
  assert.deepEqual(await starts(call('sink').stream('x')), []);
  assert.deepEqual(await starts(call('discard').stream('x', { mediaUrn: 'media:' })), []);
  const endless = call('tag').stream(['x'], { unbounded: true });
  assert.deepEqual(await starts(endless), [[undefined, TEXT, true, true]]);
  assert.equal(endless.got('STREAM_END')[0]?.chunkCount, undefined);
});

test('a failure keeps its code and class, and any other is HANDLER_ERROR', async (t) => {
  const { call } = greeted(t, {
    meant: () => Promise.reject(new CapError('no room', { code: 'FULL', class: 'resource' })),
    slip: () => Promise.reject(new TypeError('oops')),
    blank: () => Promise.reject(new Error()),
  });
  const ending = (alias: string) => call(alias).stream('').end().ending();
  assert.equal(await ending('meant'), 'FULL resource: no room');
  assert.match(
    await ending('slip'),
    /^HANDLER_ERROR internal: TypeError: oops\nthrown from .*streams/,
  );
  assert.match(await ending('blank'), /^HANDLER_ERROR internal: \S/);
});
