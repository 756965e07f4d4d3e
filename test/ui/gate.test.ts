import assert from 'node:assert/strict';
import { test } from 'node:test';

import { getSession, getSignIn, redeemCode, signIn } from '../../src/ui/api/session.js';
import { download } from '../../src/ui/api/viewer.js';
import { Project } from '../../src/ui/server/project.js';
import { routesOf } from '../../src/ui/server/routes.js';
import { Stage } from '../support/stage.js';
import { Served } from './served.js';

const endpoints = routesOf(new Project('/nowhere')).map(({ endpoint }) => endpoint);
const OPEN = [redeemCode, getSignIn, signIn, download];

test('every route checks the token, the Host, the Origin, trust and its body', async (t) => {
  const served = await Served.start(new Stage(t));
  const kindOf = async (method, path, headers, body = '{}') => {
    const { text } = await served.send(method, path, method === 'GET' ? '' : body, headers);
    return `${path}: ${JSON.parse(text).kind}`;
  };
  for (const endpoint of endpoints) {
    const { method, path, needsTrust } = endpoint;
    for (const headers of [
      { host: 'rebound.example' },
      { host: '127.0.0.1.rebound.example' },
      { origin: 'http://127.0.0.1:1' },
      { origin: 'null' },
    ])
      assert.equal(await kindOf(method, path, headers), `${path}: Forbidden`);
    for (const authorization of OPEN.includes(endpoint) ? [] : [undefined, 'Bearer wrong']) {
      assert.equal(await kindOf(method, path, { authorization }), `${path}: NotSignedIn`);
      assert.equal((await served.send('HEAD', path, '', { authorization })).status, 401);
    }
    if (needsTrust) assert.equal(await kindOf(method, path, {}), `${path}: NotTrusted`);
  }
  await served.trusted();
  for (const { method, path, maxBytes = 64 << 10 } of endpoints) {
    if (method === 'GET') continue;
    assert.equal(await kindOf(method, path, { 'content-type': 'text/plain' }), `${path}: NotJson`);
    assert.equal(await kindOf(method, path, {}, '{'), `${path}: Usage`);
    const large = { 'content-length': String(maxBytes + 1) };
    assert.equal(await kindOf(method, path, large), `${path}: TooLarge`);
  }
});

test('without the token there is only the page itself', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'secret.txt': 'hidden words' });
  const served = await Served.start(stage);
  const get = (path) => served.send('GET', path, '', { authorization: undefined });
  const page = await get('/');
  assert.match(page.headers['content-security-policy'], /script-src 'self';/);
  assert.equal((await get('/secret.txt')).text, page.text);
  assert.equal((await get('/assets/..%2f..%2fpackage.json')).status, 404);
  assert.equal((await get('/api/unknown')).status, 401);
  assert.equal((await get('/%61pi/session')).status, 401);
});

test('trust outlasts the server, and its token does not', async (t) => {
  const stage = new Stage(t);
  const first = await Served.start(stage);
  assert.equal((await first.call(getSession, {})).isTrusted, false);
  await first.trusted();
  first.running.ctrlC();
  (await first.running.ended()).failed(0);
  const second = await Served.start(stage);
  assert.equal((await second.call(getSession, {})).isTrusted, true);
  const old = { authorization: `Bearer ${first.token}` };
  assert.equal((await second.ask(getSession, {}, old)).status, 401);
});

test('the browser is started with a code that works once', async (t) => {
  const stage = new Stage(t);
  stage.write({ browser: '#!/bin/sh\necho "$1" >opened.tmp; mv opened.tmp opened\n' });
  const line = 'chmod +x browser; BROWSER=./browser capdag ui --port 0';
  const running = stage.terminal(line);
  assert.ok(await stage.eventually(() => stage.files('.').opened));
  const { origin, hash } = new URL(stage.read('opened'));
  const redeem = () =>
    fetch(origin + redeemCode.path, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ code: hash.replace('#code=', '') }),
    });
  const { token } = await (await redeem()).json();
  assert.ok(running.stdout.includes(`${origin}/#token=${token}`));
  assert.equal((await redeem()).status, 401);
  running.send('\x03');
  await running.ended();
});
