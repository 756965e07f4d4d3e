import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { test } from 'node:test';

import { systemClock } from '../../src/async/clock.js';
import { deferred } from '../../src/async/waiting.js';
import { NEEDS_TERMINAL } from '../support/needs.js';
import { sha256, Shop } from './shop.js';

const BINARY = '/b/toy-1.0.0';

function endless(response: ServerResponse) {
  const source = new Readable({ read: () => source.push(Buffer.alloc(1 << 16, ' ')) });
  source.pipe(response);
}

const redirect = (location: string) => (response: ServerResponse) =>
  response.writeHead(302, { location }).end();

const cutShort = (body: string) => (response: ServerResponse) =>
  response
    .writeHead(200, { 'content-length': body.length })
    .write(body.slice(0, 20), () => response.destroy());

test('a binary that is not the published one is never installed', async (t) => {
  const shop = await Shop.open(t);
  const [real, fake] = [shop.launcher(), shop.launcher('6.6.6')];
  for (const [route, ...words] of [
    [fake, 'digest differs', sha256(real), sha256(fake)],
    [real.slice(0, 20), 'size differs'],
    [cutShort(real), 'cut short after 20 bytes'],
    [endless, `past the size of ${real.length} bytes`],
    [(response: ServerResponse) => response.writeHead(404).end(), 'not found'],
  ] as const) {
    shop.routes.set(BINARY, route);
    const { kind, finerKind } = await shop.refuses(...words);
    assert.equal(kind, 'CartridgeDownloadFailed');
    if (route === fake) assert.equal(finerKind, 'DigestMismatch');
  }
});

test('a manifest that is too large, or no JSON, is refused', async (t) => {
  const shop = await Shop.open(t);
  shop.routes.set('/v2/manifest', endless);
  const { kind, finerKind } = await shop.refuses('too large', '16 MiB');
  assert.deepEqual([kind, finerKind], ['FabricRegistryError', 'LimitExceeded']);
  shop.routes.set('/v2/manifest', '<html>');
  await shop.refuses('/v2/manifest is not JSON');
});

test('a server that hangs, drips or redirects without end is given up', async (t) => {
  const shop = await Shop.open(t);
  const drip = (response: ServerResponse) => {
    const timer = setInterval(() => response.write(' '), 20);
    response.on('close', () => clearInterval(timer));
  };
  const neverDone = (response: ServerResponse) => drip(response.writeHead(302, { location: '/x' }));
  shop.configure('timeout = 0.1');
  for (const route of [() => {}, drip, neverDone]) {
    shop.routes.set('/f/manifest/latest.json', route);
    await shop.refuses('timed out', 'latest.json');
  }
});

test('a passing fault is retried, a lasting one only so often, and a refusal not at all', async (t) => {
  const shop = await Shop.open(t);
  const status = (code: number) => (response: ServerResponse) =>
    response.writeHead(code, { 'retry-after': 0.001 }).end();
  for (const [code, tries] of [
    [503, 4],
    [403, 1],
  ] as const) {
    shop.routes.set(BINARY, status(code));
    await shop.refuses(`answered ${code}`);
    assert.equal(shop.asked().filter((path) => path === BINARY).length, tries);
  }
  const faults = [status(503), cutShort(shop.launcher())];
  shop.routes.set(BINARY, (response) =>
    (faults.shift() ?? (() => response.end(shop.launcher())))(response),
  );
  await shop.install();
  assert.deepEqual([faults, fs.readdirSync(shop.installRoot)], [[], ['toy']]);
});

test('the wait that a server asks for is kept in full, announced, and no stall', async (t) => {
  const shop = await Shop.open(t);
  const answers = [60];
  shop.routes.set(BINARY, (response) =>
    answers.length > 0
      ? response.writeHead(429, { 'retry-after': answers.shift() }).end()
      : response.end(shop.launcher()),
  );
  const waits: number[] = [];
  const after = t.mock.method(systemClock, 'after', (ms, then) => {
    waits.push(ms);
    setImmediate(then);
    return () => {};
  });
  await shop.install();
  assert.deepEqual(waits, [60_000]);
  after.mock.restore();

  fs.rmSync(shop.installRoot, { recursive: true });
  answers.push(86_400, 200);
  await shop.fails({}, 'answered 429', 'asks to wait 86400 s', 'limit on a wait is 300 s');
  const run = shop.stage.start('doc -> shout -> u', ['--input', 'doc=hi']);
  await run.stderrShows('asks to wait 200 s; waiting');
  run.signal('SIGTERM');
  assert.equal((await run.ended()).stdout, '');
});

test('a proxy needs no scheme, is left out for a range, and may ask for a login', async (t) => {
  const [shop, proxy] = [await Shop.open(t), await Shop.open(t)];
  proxy.routes.set('/f/manifest/latest.json', (response) => response.writeHead(407).end());
  const http_proxy = proxy.base.slice('http://'.length);
  shop.refused(await shop.shout([], { env: { http_proxy } }), 'the proxy answered 407', 'a login');
  (await shop.shout([], { env: { http_proxy, no_proxy: '127.0.0.0/8' } })).gave('HI 1.0.0');
});

test('redirects that lead nowhere are named as such', async (t) => {
  const shop = await Shop.open(t);
  shop.routes.set(BINARY, redirect('/there')).set('/there', redirect('/there'));
  await shop.refuses('it redirects in a circle');
  shop.routes.set('/there', (response) => redirect(`?${shop.requests.length}`)(response));
  await shop.refuses('it redirects more than 10 times');
});

test('plain http goes to loopback only, redirects included', async (t) => {
  const shop = await Shop.open(t);
  // Every request goes to this test's server as a proxy, so none could leave even with no guard.
  const proxied = { env: { http_proxy: shop.base } };
  const outside = 'http://registry.invalid';

  shop.configure('', outside);
  shop.refused(await shop.shout([], proxied), '`registry.url` must be a URL', 'http on loopback');
  shop.configure();
  shop.publish().url = `${outside}${BINARY}`;
  shop.refused(await shop.shout([], proxied), `${outside}${BINARY} is refused`);
  shop.publish();
  shop.routes.set(BINARY, redirect(`${outside}/moved`));
  shop.refused(await shop.shout([], proxied), `redirects to ${outside}`);
  shop.routes.set(BINARY, redirect(`file://${shop.stage.root}/moved`));
  shop.refused(await shop.shout([], proxied), 'redirects to what is not an http or https URL');

  shop.routes.set(BINARY, redirect('/moved')).set('/moved', shop.launcher());
  (await shop.shout([], proxied)).gave('HI 1.0.0');
  assert.deepEqual(
    shop.requests.filter(({ url }) => !url!.startsWith(`${shop.base}/`)).map(({ url }) => url),
    [],
  );
});

test('plain http takes no proxy that may be on another host', async (t) => {
  const [shop, proxy] = [await Shop.open(t), await Shop.open(t)];
  shop.publish();
  // This spelling reaches the test's server, but is not taken for loopback.
  const http_proxy = proxy.base.replace('127.0.0.1', '[::ffff:127.0.0.1]');
  (await shop.shout([], { env: { http_proxy } })).gave('HI 1.0.0');
  assert.deepEqual(proxy.requests, []);
});

test('credentials go to their own server, and reach no message or file', async (t) => {
  const [shop, mirror] = [await Shop.open(t), await Shop.open(t)];
  const { stage } = shop;
  const secret = shop.base.replace('//', '//me:hunter2@');
  const events = ['--events', stage.path('events'), '-vv'];
  const said: string[] = [];

  for (const toml of [
    `[registry]\nurl = "${secret.replace('http', 'ftp')}/v2/manifest?key=hunter2"`,
    `[registry]\nurl = "${secret}/v2/manifest`,
    shop.table('', `${shop.base}/hunter2@127.0.0.1:1`.replace('127.0.0.1', 'localhost')),
    `[registry]\nurl = "me:hunter2@host/v2/manifest"`,
    `[registry]\nurl = "${secret}/none?key=hunter2"\nfabric = "${secret}/f?key=hunter2"`,
  ]) {
    stage.write({ 'capdag.toml': toml });
    const run = await shop.shout(events);
    assert.equal(run.code, 1, run.stderr);
    said.push(run.stderr);
  }
  const mistyped = await shop.shout([`--fabrc=${secret}/f?key=hunter2`]);
  assert.equal(mistyped.code, 2, mistyped.stderr);
  said.push(mistyped.stderr);
  shop.configure('', secret);
  shop.asked();
  mirror.routes.set('/moved', shop.launcher());
  shop.routes.set(BINARY, redirect(`${mirror.base}/moved`));
  const run = await shop.shout(events);
  run.gave('HI 1.0.0');
  const logins = (each: Shop) => [
    ...new Set(each.requests.map(({ headers }) => headers.authorization)),
  ];
  assert.deepEqual([logins(shop), logins(mirror)], [[`Basic ${btoa('me:hunter2')}`], [undefined]]);
  const kept = [stage.read('events'), stage.read('capdag.lock'), stage.files('../home')];
  assert.doesNotMatch(JSON.stringify([said, run.stderr, kept]), /hunter2/);
});

test('a kill in mid-install leaves nothing, and first runs side by side all succeed', async (t) => {
  const shop = await Shop.open(t);
  const begun = deferred();
  shop.routes.set(BINARY, (response) => response.write('#!/bin', () => begun.resolve()));
  const victim = shop.stage.start('doc -> shout -> u', ['--input', 'doc=hi']);
  await begun.promise;
  victim.signal('SIGKILL');
  assert.ok(await shop.stage.eventually(() => fs.readdirSync(shop.installRoot).length === 0));

  // No download ends before all have begun, so the installs meet.
  const waiting: ServerResponse[] = [];
  shop.routes.set(BINARY, (response) => {
    if (waiting.push(response) === 3) for (const each of waiting) each.end(shop.launcher());
  });
  shop.configure('timeout = 100');
  for (const run of await Promise.all([1, 2, 3].map(() => shop.shout()))) run.gave('HI 1.0.0');
  assert.deepEqual(fs.readdirSync(shop.installRoot), ['toy']);
});

test('a terminal shows a bar while a download goes on', NEEDS_TERMINAL, async (t) => {
  const shop = await Shop.open(t);
  const run = await shop.stage.terminal('capdag cartridge install toy').ended();
  assert.match(run.stdout, /Downloading toy 1\.0\.0 \(\d+ B\)\r\n\r\[-+\] 0%/);
});
