import assert from 'node:assert/strict';
import { test } from 'node:test';

import { encode } from 'cborg';

import { EXTENSIONS } from '../../src/caps/extensions.js';
import { DEFAULT_PROTOCOL } from '../../src/wire/protocol-options.js';
import { idle } from '../async/manual-clock.js';
import { json, LIMITS, TEXT } from '../wire/raw-peer.js';
import { type PuppetProcess, Puppet } from './puppet.js';
import { failureOf, inProcess, openRig } from './rig.js';

const MACHINE = 'a -> f -> b';

test('the order is HELLO, identity, POLICY, requests; a stranger gets plain frames', async (t) => {
  const puppet = new Puppet();
  const running = openRig(t, [puppet], { network: 'offline' }).run(MACHINE, { a: 'x' });
  const child = await puppet.started();
  const request = await child.accept();
  request.stream('y').succeed();
  assert.deepEqual(await running, { b: ['y'] });
  const sequence = 'REQ 0,STREAM_START 1,CHUNK 2,STREAM_END 3,END 4';
  const sent = child.frames.filter(({ type }) => type !== 'CREDIT');
  assert.equal(
    sent.map(({ type, seq }) => `${type} ${seq}`).join(),
    `HELLO 0,${sequence},POLICY 0,${sequence}`,
  );
  const [hello, check, start, nonce] = sent;
  assert.deepEqual({ ...hello?.meta, ...LIMITS }, hello?.meta);
  assert.deepEqual(
    [check?.cap, check?.routingId, start?.streamId, start?.mediaUrn, nonce?.checksum],
    ['cap:effect=none', 0, 'identity-verify', 'media:', 0x89079b86e57ae3b0n],
  );
  assert.deepEqual(sent[6]?.meta, { network: 'offline' });
  const [req, label] = request.got();
  assert.deepEqual(
    [req?.cap, req?.contentType, req?.payload.length],
    [puppet.urnOf('f'), 'application/cbor', 0],
  );
  assert.deepEqual(
    [label?.mediaUrn, request.values(), request.got('END')[0]?.meta],
    [TEXT, ['x'], undefined],
  );
});

test('with extensions off, none are offered, and none taken', async (t) => {
  const puppet = new Puppet();
  const rig = openRig(t, [puppet], { protocol: { ...DEFAULT_PROTOCOL, extensions: new Set() } });
  const running = rig.run(MACHINE, { a: 'x' });
  const child = await puppet.started({ capdag_extensions: EXTENSIONS });
  assert.deepEqual(child.frames[0]?.meta, LIMITS);
  (await child.accept()).start().chunk('y', { checksum: 0 });
  assert.match((await failureOf(running)).message, /checksum/);
});

test('a cartridge with another version of the extensions gets plain frames', async (t) => {
  const puppet = new Puppet();
  const running = openRig(t, [puppet]).run(MACHINE, { a: 'x' });
  const child = await puppet.started({ capdag_extensions: { packing: EXTENSIONS.packing + 1 } });
  (await child.accept()).start().chunk('y', { checksum: 0 });
  assert.match((await failureOf(running)).message, /checksum/);
});

test('a cartridge starts only when a step of its own runs, and once', async (t) => {
  const used = inProcess('used', { none: { out: { optional: true }, run() {} }, echo: String });
  const skipped = inProcess('skipped', { later: String });
  const { run } = openRig(t, [used, skipped]);
  assert.equal(used.launches, 0);
  assert.deepEqual(await run('a -> none -> n\nn -> later -> b', { a: 'x' }), {});
  assert.deepEqual(await run('a -> echo -> b', { a: ['x', 'y'] }), { b: ['x', 'y'] });
  assert.deepEqual([used.launches, skipped.launches], [1, 0]);
});

async function check(child: PuppetProcess) {
  await child.hello();
  return child.accept();
}

const other = json(new Puppet({ g: {} }).manifest.definition);
const deep = Buffer.from('['.repeat(200_000) + ']'.repeat(200_000));
const BAD_STARTS: [string, (child: PuppetProcess) => unknown, RegExp][] = [
  ['another version', (child) => child.hello({ version: 4 }), /version 4, not 6/],
  [
    'a limit of 0',
    (child) => child.hello({ initial_credit: 0 }),
    /positive integer for initial_credit/,
  ],
  [
    'a max_frame that no request fits',
    (child) => child.hello({ max_frame: 10 }),
    /above the limit of 10/,
  ],
  ['no manifest', (child) => child.hello({ manifest: undefined }), /manifest is missing/],
  ['no pools', (child) => child.hello({ pools: undefined }), /pools is missing/],
  [
    'a manifest that is not JSON',
    (child) => child.hello({ manifest: Buffer.from('{') }),
    /not JSON/,
  ],
  ['an unsound manifest', (child) => child.hello({ manifest: json({ name: 'p' }) }), /version/],
  ['a manifest nested without end', (child) => child.hello({ manifest: deep }), /manifest/],
  ['other caps than it had', (child) => child.hello({ manifest: other }), /no longer serves/],
  ['a banner', (child) => child.write(Buffer.from('Welcome!\n')), /the text "Welcome!"/],
  ['an exit', (child) => child.exit('exited with status 1'), /exited with status 1/],
  ['a wrong echo', async (child) => (await check(child)).stream('other').succeed(), /did not echo/],
  ['no echo', async (child) => (await check(child)).succeed(), /did not echo/],
  [
    'an ERR for identity',
    async (child) => {
      const meta = { code: 'BROKEN', attribution_class: 'internal', message: 'it was ended by me' };
      (await check(child)).send('ERR', { meta });
    },
    /could not start: it was ended by me/,
  ],
  ['silence', (child) => child.next('HELLO'), /did not say HELLO within 15 s/],
  ['silence after HELLO', check, /did not answer the identity check within 15 s/],
];

for (const [what, play, cause] of BAD_STARTS) {
  test(`${what} at the start retires the cartridge`, async (t) => {
    const puppet = new Puppet();
    const { run, clock } = openRig(t, [puppet]);
    const running = run(MACHINE, { a: 'x' });
    await play(await puppet.spawned());
    await clock.advance(15_000);
    const again = run(MACHINE, { a: 'x' });
    await idle();
    assert.deepEqual([puppet.children.length, clock.timers.size], [1, 0]);
    for (const failure of [await failureOf(running), await failureOf(again)]) {
      assert.match(failure.message, /^the cartridge puppet /);
      assert.match(failure.message, cause);
      assert.deepEqual([failure.class, failure.step], ['environment', 'b']);
    }
  });
}

test('LOG and CREDIT may come in the identity check, and the echo in pieces', async (t) => {
  const puppet = new Puppet();
  const running = openRig(t, [puppet]).run(MACHINE, { a: 'x' });
  const child = await puppet.spawned();
  const echo = (await check(child)).log('info').grant('request', 1).start({ mediaUrn: 'media:' });
  child.send({ type: 'HEARTBEAT', id: 5 });
  echo
    .chunk('fbi')
    .chunk(encode(Buffer.from('faci')))
    .finish()
    .succeed();
  (await child.accept()).stream('y').succeed();
  assert.deepEqual(await running, { b: ['y'] });
});

test('one that is killed as it starts is started again, and fails no work', async (t) => {
  const puppet = new Puppet();
  const running = openRig(t, [puppet]).run(MACHINE, { a: 'x' });
  (await puppet.spawned()).exit('was ended by SIGKILL');
  (await (await puppet.started()).accept()).stream('y').succeed();
  assert.deepEqual(await running, { b: ['y'] });
});

test('one that is killed at three starts in a row is given up', async (t) => {
  const puppet = new Puppet();
  const { run } = openRig(t, [puppet]);
  const first = failureOf(run(MACHINE, { a: 'x' }));
  for (let start = 0; start < 3; start++) (await puppet.spawned()).exit('was ended by SIGSEGV');
  assert.match((await first).message, /SIGSEGV/);
  assert.match((await failureOf(run(MACHINE, { a: 'x' }))).message, /SIGSEGV/);
  assert.equal(puppet.children.length, 3);
});
