import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

import { needs } from '../support/needs.js';
import { type Hosts, KEYED } from './hosts.js';
import { freePort } from './relay.js';

const SSHD = '/usr/sbin/sshd';

export const NEEDS_SSH = needs(SSHD, '/usr/bin/ssh', 'ssh-keygen', '/proc');

/** Starts an sshd of the test's own, and answers with an environment in which `ssh far` reaches it. */
export async function startSshd(hosts: Hosts) {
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
