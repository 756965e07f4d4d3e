import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { describe, test } from 'node:test';

import { PUPPET, Stage } from '../support/stage.js';
import { Hosts, KEYED, SECRET } from './hosts.js';
import { freePort } from './relay.js';
import { NEEDS_SSH, startSshd } from './sshd.js';

const LAUNCH = ['launch', 'm.machine', '--deploy', 'd.toml', '--input', 'doc=hi'];

describe('launch', { concurrency: 3 }, () => {
  test('it starts local groups with a secret of its own, and prefixes what they say', async (t) => {
    const hosts = new Hosts(t);
    hosts.write({
      'job/m.machine': 'doc -> tag -> one  one -> loud -> two',
      'job/capdag.toml': '[commands.loud]\nrun = ["tr", "a-z", "A-Z"]',
    });
    await hosts.deploy({ A: { nodes: ['one'] }, B: { nodes: ['two'] } });
    const words = [...LAUNCH.with(1, 'job/m.machine'), ...PUPPET];
    const run = await hosts.command(words);
    run.gave('NONE:HI');
    run.failed(0, '[A] Serving the group A', '[B] Serving the group B');

    await hosts.deploy({
      A: { nodes: ['one'], ssh: 'me@far', workdir: '/srv/app' },
      B: { nodes: ['two'] },
    });
    const dry = await hosts.command([...words, '--dry-run'], KEYED);
    assert.match(
      dry.stdout,
      /^\[A\] ssh .* me@far .*\/srv\/app.*--group A.*\n\[B\] .* serve .*--group B.*\n$/,
    );
    assert.ok(!dry.stdout.includes(SECRET));
  });

  test('a group reads no capdag.toml that its driver does not', async (t) => {
    const hosts = new Hosts(t);
    hosts.write({
      'job/m.machine': 'doc -> upper -> far',
      'capdag.toml': '[commands.upper]\nrun = ["echo", "of another project"]',
    });
    await hosts.deploy({ A: { nodes: ['far'] } });
    (await hosts.command(LAUNCH.with(1, 'job/m.machine'))).gave('HI');
  });

  test('a group that cannot start ends the launch, and the other groups', async (t) => {
    const hosts = new Hosts(t);
    hosts.write({ 'm.machine': 'doc -> upper -> far', 'there/capdag.toml': 'modles = []' });
    await hosts.deploy(
      { A: { nodes: ['far'] }, B: { nodes: ['far'], workdir: 'there' } },
      'connect_timeout = 600',
    );
    (await hosts.command([...LAUNCH, '-q'])).failed(
      1,
      'the group B at',
      'before it was serving',
      'modles',
    );
  });

  test(
    'over ssh, no command line has the secret, and nothing outlives the driver',
    NEEDS_SSH,
    async (t) => {
      const hosts = new Hosts(t);
      const env = await startSshd(hosts);
      const module = "it's `a` $(module).mjs";
      const caps = (name) => `export const where = (text) => text + '@${name}';
      export function spin() { console.log('spinning'); for (;;); }`;
      hosts.write({ [module]: caps('driver'), [`far; away/${module}`]: caps('far') });
      await hosts.deploy(
        { B: { nodes: ['far'], ssh: 'far', workdir: hosts.path('far; away') } },
        'reconnect_timeout = 600',
      );
      const launch = (cap) => {
        hosts.write({ 'm.machine': `doc -> ${cap} -> far` });
        return hosts.spawn([...LAUNCH, '--module', module], { env });
      };
      (await launch('where').ended()).gave('hi@far');

      const run = launch('spin');
      await run.stderrShows('[B] spinning');
      const lines = hosts.survivors().map((pid) => fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8'));
      assert.ok(lines.some((line) => line.includes('\0serve\0')));
      assert.ok(!lines.join().includes(SECRET));
      run.signal('SIGKILL');
      assert.ok(await hosts.eventually(() => hosts.survivors().length === 0));
    },
  );
});

test('a machine that cannot be read is the only error', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'd.toml': `[groups.G]\nendpoint = "127.0.0.1:${await freePort()}"` });
  const run = await stage.command(['launch', 'nosuch.machine', '--deploy', 'd.toml']);
  run.failed(2, 'nosuch.machine');
  assert.doesNotMatch(run.stderr, /\[G\]/);
});
