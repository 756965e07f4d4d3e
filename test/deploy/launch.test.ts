import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { needs } from '../support/needs.js';
import { PUPPET } from '../support/stage.js';
import { Hosts, KEYED, SECRET } from './hosts.js';
import { freePort } from './relay.js';

const SSHD = '/usr/sbin/sshd';
const LAUNCH = ['launch', 'm.machine', '--deploy', 'd.toml', '--input', 'doc=hi'];

/** Starts an sshd of the test's own, and answers with an environment in which `ssh far` reaches it. */
async function startSshd(hosts: Hosts) {
  const [port, at] = [await freePort(), (name) => join(hosts.root, name)];
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', at('key')]);
  // Run by root, it insists on this folder, which its service would make.
  if (process.getuid() === 0) fs.mkdirSync('/run/sshd', { recursive: true });
  const server = `ListenAddress 127.0.0.1:${port}\nHostKey ${at('key')}\nAuthorizedKeysFile ${at('key.pub')}
    StrictModes no\nPidFile none\nPasswordAuthentication no\nUsePAM ${process.getuid() === 0 ? 'yes' : 'no'}
    SetEnv CAPDAG_HOME=${hosts.env.CAPDAG_HOME} TMPDIR=${hosts.tmp}\n`;
  const client = `Host far\nHostName 127.0.0.1\nPort ${port}\nIdentityFile ${at('key')}\nIdentityAgent none
    UserKnownHostsFile ${at('known')}\n`;
  fs.writeFileSync(at('known'), `[127.0.0.1]:${port} ${fs.readFileSync(at('key.pub'))}`);
  fs.writeFileSync(at('sshd_config'), server);
  fs.writeFileSync(at('ssh_config'), client);
  fs.mkdirSync(at('bin'));
  fs.writeFileSync(at('bin/ssh'), `#!/bin/sh\nexec /usr/bin/ssh -F ${at('ssh_config')} "$@"\n`, {
    mode: 0o755,
  });
  const sshd = hosts.shell(`exec env -u CAPDAG_HOME ${SSHD} -D -e -f ${at('sshd_config')}`);
  await sshd.stderrShows('Server listening');
  return { ...KEYED.env, PATH: `${at('bin')}:${process.env.PATH}` };
}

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
    needs(SSHD, '/usr/bin/ssh', 'ssh-keygen', '/proc'),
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
