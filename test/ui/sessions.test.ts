import assert from 'node:assert/strict';
import { once } from 'node:events';
import { truncateSync } from 'node:fs';
import { request } from 'node:http';
import { userInfo } from 'node:os';
import { describe, test } from 'node:test';

import { serve } from '@hono/node-server';

import { deferred } from '../../src/async/waiting.js';
import { endpoint } from '../../src/ui/api/endpoint.js';
import { setTrust, signOut } from '../../src/ui/api/session.js';
import * as api from '../../src/ui/api/users.js';
import { download, projectFiles } from '../../src/ui/api/viewer.js';
import { appOf } from '../../src/ui/server/app.js';
import { Project } from '../../src/ui/server/project.js';
import { route } from '../../src/ui/server/route.js';
import { Site } from '../../src/ui/server/site.js';
import { Stage } from '../support/stage.js';
import { attempt, bearer, PASSWORD, roleOf, sessionOf, user } from './accounts.js';
import { Served } from './served.js';

async function servedWith(t, roles: Record<string, api.AccountRole>) {
  const stage = new Stage(t);
  const served = await Served.start(stage);
  for (const [name, role] of Object.entries(roles))
    await served.call(api.addUser, { name, role, password: PASSWORD });
  return { stage, served };
}

describe('sessions', { concurrency: 2 }, () => {
  test('one outlasts the server, and ends by signing out or a new password', async (t) => {
    const { stage, served: first } = await servedWith(t, { analyst: 'viewer' });
    const [mine, other] = [await sessionOf(first, 'analyst'), await sessionOf(first, 'analyst')];
    first.running.signal('SIGKILL');
    const served = await Served.start(stage);
    const change = async (current) =>
      (await served.ask(api.changePassword, { current, password: 'another one' }, bearer(mine)))
        .status;
    assert.deepEqual([await change('wrong'), await roleOf(served, other)], [401, 'viewer']);
    assert.deepEqual([await change(PASSWORD), await roleOf(served, other)], [200, 401]);
    assert.equal(await roleOf(served, mine), 'viewer');
    await served.ask(signOut, {}, bearer(mine));
    assert.equal(await roleOf(served, mine), 401);
  });

  test('an open request is cut off when its caller loses the right to it', async (t) => {
    const { stage, served } = await servedWith(t, { analyst: 'member' });
    const headers = {
      ...bearer(await sessionOf(served, 'analyst')),
      'content-type': 'application/json',
      expect: '100-continue',
    };
    const open = request(served.origin + setTrust.path, { method: 'POST', headers });
    const ending = new Promise((resolve) => open.on('error', resolve).on('response', resolve));
    await new Promise((resolve) => open.on('continue', resolve));
    await user(stage, 'role analyst viewer');
    assert.match(String(await ending), /socket hang up/);
  });

  test('a download, and a link to one, end with the session that asked for them', async (t) => {
    const { stage, served } = await servedWith(t, { analyst: 'member' });
    stage.write({ 'large.bin': '' });
    truncateSync(stage.path('large.bin'), 2 ** 40);
    const headers = bearer(await sessionOf(served, 'analyst'));
    const link = async () => {
      const { text } = await served.ask(projectFiles.ticket, { id: 'large.bin' }, headers);
      return `${served.origin}${download.path}?ticket=${JSON.parse(text)}`;
    };
    const [begun, unused] = [await fetch(await link()), await link()];
    assert.equal(begun.status, 200);
    await served.ask(signOut, {}, headers);
    assert.equal((await fetch(unused)).status, 404);
    await assert.rejects(begun.body!.pipeTo(new WritableStream()), /terminated/);
  });

  test("nobody reaches another's tokens, not even under the same name", async (t) => {
    const owner = userInfo().username;
    const { served } = await servedWith(t, { [owner]: 'viewer', analyst: 'viewer' });
    const [theirs, mine] = [await sessionOf(served, owner), await sessionOf(served, 'analyst')];
    const users = await served.call(api.listUsers, {});
    assert.doesNotMatch(JSON.stringify(users), /[\da-f]{64}/);
    const { id } = users[0].tokens[0];
    assert.equal((await served.ask(api.revokeOwnToken, { id }, bearer(mine))).status, 400);
    assert.equal((await served.ask(api.createToken, { label: '' })).status, 400);
    assert.equal(await roleOf(served, theirs), 'viewer');
    await served.call(api.revokeToken, { name: owner, id });
    assert.equal(await roleOf(served, theirs), 401);
  });

  test('the page keeps the last admin', async (t) => {
    const { served } = await servedWith(t, { ops: 'admin', lead: 'admin' });
    await served.call(api.removeUser, { name: 'lead' });
    assert.match((await served.ask(api.removeUser, { name: 'ops' })).text, /last admin/);
    const demoted = await served.ask(api.setRole, { name: 'ops', role: 'member' });
    assert.match(demoted.text, /last admin/);
    assert.equal((await served.call(api.listUsers, {}))[0].role, 'admin');
  });

  test('guesses are throttled, and known and unknown names get the same answers', async (t) => {
    const { served } = await servedWith(t, { ops: 'admin', analyst: 'viewer' });
    const guess = async (name) => {
      // Without a stated proxy, this header is not believed.
      const guesses = [1, 2, 3, 4, 5, 6, 7].map((n) =>
        attempt(served, name, 'wrong', { 'x-forwarded-for': `192.0.2.${n}` }),
      );
      const answers = await Promise.all(guesses);
      return answers.map(({ status, text }) => `${status} ${text.replace(/\d+/, 'N')}`).sort();
    };
    const known = await guess('ops');
    const { status, headers } = await attempt(served, 'ops');
    assert.ok(status === 429 && headers['retry-after'] <= 30);
    assert.equal(known.map((each) => each.slice(0, 3)).join(' '), '401 401 401 401 401 429 429');
    assert.deepEqual(await guess('nobody'), known);
    await sessionOf(served, 'analyst');
  });
});

test('a stream ends with its token, and its handler is told', async (t) => {
  const stage = new Stage(t);
  await user(stage, 'add monitor --no-password');
  const headers = bearer(await user(stage, 'token monitor'));
  process.env.CAPDAG_HOME = stage.env.CAPDAG_HOME;
  const told = deferred();
  const feed = endpoint('GET', '/api/feed', { role: 'viewer' })({});
  const endless = route(feed, async function* (_, { signal }) {
    yield 'first';
    await once(signal, 'abort');
    told.resolve();
  });
  const app = appOf([endless], new Project(stage.dir), new Site({}, true), assert.ifError);
  const server = serve({
    fetch: app.fetch,
    hostname: '127.0.0.1',
    port: 0,
    overrideGlobalObjects: false,
  });
  t.after(() => server.close());
  await once(server, 'listening');
  const { body } = await fetch(`http://127.0.0.1:${server.address().port}${feed.path}`, {
    headers,
  });
  const reader = body!.getReader();
  assert.equal(Buffer.from((await reader.read()).value).toString(), '"first"\n');
  await user(stage, 'remove monitor');
  await assert.rejects(reader.read());
  await told.promise;
});
