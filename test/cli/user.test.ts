import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';

import { NEEDS_TERMINAL } from '../support/needs.js';
import { Stage } from '../support/stage.js';
import { attempt, PASSWORD, roleOf, sessionOf, storeOf, user } from '../ui/accounts.js';
import { Served } from '../ui/served.js';

const recordsOf = (text: string) => text.split('\n').map((line) => JSON.parse(line));

describe('capdag user', { concurrency: 2 }, () => {
  test('each change counts at once in a running server, and no secret is stored', async (t) => {
    const stage = new Stage(t);
    const served = await Served.start(stage);
    assert.equal(await user(stage, 'list'), '');
    await user(stage, 'add Analyst --role member', `\ufeff${PASSWORD}\r\nmore`);
    const session = await sessionOf(served, 'analyst');
    const token = await user(stage, 'token analyst --label reports');
    assert.equal(await roleOf(served, token), 'member');
    assert.match(await user(stage, 'list'), /^Analyst +member +\d{4}-.* 1 +1$/m);

    const stored = readFileSync(storeOf(stage), 'utf8');
    for (const secret of [PASSWORD, session, token]) assert.ok(!stored.includes(secret));
    assert.equal(statSync(storeOf(stage)).mode & 0o777, 0o600);

    await user(stage, 'role analyst viewer');
    assert.equal(await roleOf(served, session), 'viewer');
    await user(stage, 'password analyst', 'cafe\u0301 au lait');
    assert.deepEqual([await roleOf(served, session), await roleOf(served, token)], [401, 'viewer']);
    assert.equal((await attempt(served, 'analyst')).status, 401);

    const [{ id, label }] = recordsOf(await user(stage, 'token analyst --list --json'));
    assert.equal(label, 'reports');
    const later = await sessionOf(served, 'analyst', 'caf\u00e9 au lait');
    await user(stage, `token analyst --revoke ${id}`);
    assert.deepEqual([await roleOf(served, later), await roleOf(served, token)], ['viewer', 401]);
    await user(stage, 'remove analyst');
    assert.equal(await roleOf(served, later), 401);
  });

  test('a mistake is named, and changes nothing', async (t) => {
    const stage = new Stage(t);
    await user(stage, 'add ops --no-password');
    const before = readFileSync(storeOf(stage), 'utf8');
    for (const [line, message] of [
      ['capdag user add OPS', 'there is a user ops already'],
      ["capdag user add 'a b'", 'a name is'],
      ['capdag user add analyst', 'no password was given'],
      ['capdag user add analyst <<< short', 'at least 8'],
      ["capdag user add analyst < <(yes | tr -d '\\n')", 'at most 1024'],
      ["printf 'caf\\xe9 au lait' | capdag user password ops", 'not UTF-8'],
      ['capdag user add analyst --role owner', 'viewer, member, admin'],
      ['capdag user add analyst --password=secret', "'--password=…'\nhint: a password is asked"],
      ['capdag user token analyst', 'there is no user analyst'],
      ['capdag user token ops --revoke 1', 'no session or API token'],
    ])
      (await stage.shell(line).ended()).failed(2, message);
    assert.equal(readFileSync(storeOf(stage), 'utf8'), before);
  });

  test('a terminal asks twice, and shows no password', NEEDS_TERMINAL, async (t) => {
    const stage = new Stage(t);
    const type = async (keys: string) => {
      const running = stage.terminal('capdag user add ops');
      await running.until(() => running.stdout.includes('Password for ops: '), 'the question');
      running.send(keys);
      await running.ended();
      assert.ok(!running.stdout.includes('horse'), running.stdout);
      return running.code;
    };
    assert.equal(await type('horse\x03'), 130);
    assert.equal(await type(`${PASSWORD}\rother horse\r`), 2);
    assert.equal(await type(`${PASSWORD}x\x7f\r${PASSWORD}\r`), 0);
    await sessionOf(await Served.start(stage), 'ops');
  });

  test('writers at the same time lose nothing', async (t) => {
    const stage = new Stage(t);
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    await Promise.all(names.map((name) => user(stage, `add ${name} --no-password`)));
    const listed = recordsOf(await user(stage, 'list --json')).map(({ name }) => name);
    assert.deepEqual(listed.sort(), names);
  });

  test('a damaged or newer store lets no account in, and is left as it is', async (t) => {
    const stage = new Stage(t);
    await user(stage, 'add ops --no-password');
    const [token, served] = [await user(stage, 'token ops'), await Served.start(stage)];
    const good = readFileSync(storeOf(stage), 'utf8');
    for (const [text, message] of [
      ['', 'is damaged'],
      [good.replace('"viewer"', '"owner"'), 'is damaged'],
      [good.replace('"format": 1', '"format": 2'), 'newer capdag'],
    ]) {
      writeFileSync(storeOf(stage), text);
      assert.equal(await roleOf(served, token), 503);
      (await stage.command(['user', 'remove', 'ops'])).failed(1, message);
      (await stage.command(['ui', '--port', '0'])).failed(1, message);
      assert.equal(readFileSync(storeOf(stage), 'utf8'), text);
    }
  });
});
