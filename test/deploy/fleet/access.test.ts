import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';

import { MessageCipher } from '../../../src/deploy/fleet/cipher.js';
import { Nats } from '../../support/nats.js';
import { needs } from '../../support/needs.js';
import { Fleet } from './fleet.js';

const HOLD = 'l -> hold -> h';

test('a message decrypts only with its key, in its run and context, and unchanged', () => {
  const key = randomBytes(32);
  const encrypted = new MessageCipher(key, 'run').encrypt('job.1', { id: 1 });
  assert.deepEqual(new MessageCipher(key, 'run').decrypt('job.1', encrypted), { id: 1 });
  assert.equal(new MessageCipher(randomBytes(32), 'run').decrypt('job.1', encrypted), undefined);
  assert.equal(new MessageCipher(key, 'other').decrypt('job.1', encrypted), undefined);
  assert.equal(new MessageCipher(key, 'run').decrypt('job.2', encrypted), undefined);
  for (const at of encrypted.keys()) {
    const changed = encrypted.map((byte, index) => byte ^ Number(index === at));
    for (const bytes of [changed, encrypted.subarray(0, at)]) {
      assert.equal(new MessageCipher(key, 'run').decrypt('job.1', bytes), undefined);
    }
  }
});

describe('getting in at a fleet', { ...needs('nats-server'), concurrency: 2 }, () => {
  test('a wrong secret runs nothing and says so, and does not spoil a run that has workers', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['hold'] });
    const stranger = await fleet.worker({ CAPDAG_SECRET: 'a secret of its very own' });
    const refused = await fleet.map(HOLD, ['*a']).ended();
    refused.failed(1, 'a worker of the group F', 'refused the secret');
    assert.equal(refused.events('error')[0].kind, 'SecretRefused');
    assert.doesNotMatch(refused.stderr + stranger.stderr, /holding/);
    await stranger.stderrShows('a driver with another secret was refused');

    const run = fleet.map(HOLD, ['*a']);
    await fleet.worker();
    await run.stderrShows('holding *a at 1');
    await fleet.worker({}, []);
    await run.stderrShows('it has no cap `hold`; going on without it');
    fleet.release('*a');
    (await run.ended()).gave('*a!\n');
  });

  test(
    'a password and TLS work, and no message holds the password',
    needs('openssl'),
    async (t) => {
      const fleet = new Fleet(t, { nodes: ['hold'] });
      const [cert, key] = [fleet.path('cert.pem'), fleet.path('key.pem')];
      const request =
        'req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
      execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key], {
        stdio: 'ignore',
      });
      const tls = ['--tlsverify', '--tlscert', cert, '--tlskey', key, '--tlscacert', cert];
      const { address } = await new Nats(t, [
        '-js',
        '--user',
        'me',
        '--pass',
        'hush@1',
        ...tls,
      ]).start();
      const files = 'tls_ca = "cert.pem"\ntls_cert = "cert.pem"\ntls_key = "key.pem"';
      const attempt = async (password: string, more: string) => {
        fleet.deploy(`tls://me:${password}@${address}`, more);
        const run = await fleet.map(HOLD, ['a'], ['-vv']).ended();
        assert.doesNotMatch(run.stderr + JSON.stringify(run.events()), /hush/);
        return run;
      };
      assert.match((await attempt('hush-2', files)).stderr, /refused the credentials/);
      assert.match((await attempt('hush%401', '')).stderr, /self-signed certificate/);
      fleet.deploy(`tls://me:hush%401@${address}`, files);
      assert.doesNotMatch((await fleet.worker()).stderr, /hush/);
      (await attempt('hush%401', files)).gave('a!\n');
    },
  );

  test('a broker without JetStream, or without TLS, is named as the cause', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['upper'], flags: [] });
    (await fleet.map('l -> upper -> u', ['a']).ended()).failed(1, 'has no JetStream', '-js');
    fleet.deploy(`tls://${fleet.nats.address}`);
    (await fleet.map('l -> upper -> u', ['a']).ended()).failed(1, 'does not offer TLS');
  });
});
