import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, test } from 'node:test';

import { getSession } from '../../src/ui/api/session.js';
import { getAccount } from '../../src/ui/api/users.js';
import { freePort } from '../deploy/relay.js';
import { certify } from '../support/certificate.js';
import { needs, needsNamespaces } from '../support/needs.js';
import { Stage } from '../support/stage.js';
import { bearer, PASSWORD, roleOf, sessionOf, user } from './accounts.js';
import { Served } from './served.js';

const PUBLIC = 'https://capdag.example';
const TLS = ['--tls-cert', 'cert.pem', '--tls-key', 'key.pem'];

describe('a shared host', { concurrency: 2 }, () => {
  test('it needs accounts, and TLS or a proxy', async (t) => {
    const stage = new Stage(t);
    // Were a refusal missing, this address could not be listened on.
    const ui = (...flags) => stage.command(['ui', '--host', '192.0.2.1', ...flags]);
    (await ui()).failed(2, 'not a loopback', 'capdag user add', '--tls-cert', '--proxy');
    (await ui('--proxy', PUBLIC)).failed(2, 'needs accounts');
    await user(stage, 'add ops --no-password');
    (await ui()).failed(2, 'needs TLS or a proxy');
    (await ui('--proxy', 'http://capdag.example')).failed(2, 'https address');
    (await ui('--proxy', `${PUBLIC}/page`)).failed(2, 'no path');
    (await ui('--tls-cert', 'cert.pem')).failed(2, 'both');
    stage.write({ 'cert.pem': '', 'key.pem': 'not a key' });
    (await ui(...TLS)).failed(2, 'cannot use cert.pem');
  });

  test('behind a proxy, the checks follow its address, and no token is printed', async (t) => {
    const [stage, port] = [new Stage(t), await freePort()];
    await user(stage, 'add ops');
    const running = stage.spawn(['ui', '--port', String(port), '--proxy', PUBLIC]);
    assert.equal(await running.line(), `${PUBLIC}/`);
    const served = new Served(running, `http://127.0.0.1:${port}`);
    const forwarded = { 'x-forwarded-for': '192.0.2.1, 192.0.2.2' };
    const signedIn = bearer(await sessionOf(served, 'ops', PASSWORD, forwarded));
    const { tokens } = JSON.parse((await served.ask(getAccount, {}, signedIn)).text);
    assert.equal(tokens[0].label, '192.0.2.2');
    for (const [status, headers] of [
      [200, { host: 'capdag.example', origin: PUBLIC }],
      [200, { origin: PUBLIC }],
      [403, { host: 'other.example' }],
      [403, { host: 'capdag.example', origin: 'http://capdag.example' }],
      [403, { origin: served.origin }],
    ] as const) {
      const answer = await served.ask(getSession, {}, { ...signedIn, ...headers });
      assert.equal(answer.status, status, JSON.stringify(headers));
    }
  });

  test('once there are accounts, a log gets no token', async (t) => {
    const stage = new Stage(t);
    await user(stage, 'add ops --no-password');
    const toFile = stage.shell('exec "$NODE" "$CAPDAG" ui --port 0 >log');
    await toFile.stderrShows('Sign in with an account');
    assert.match(stage.read('log'), /^http:\/\/127\.0\.0\.1:\d+\/\n$/);
  });

  test('a token that went to a log ends with the first account, for good', async (t) => {
    const stage = new Stage(t);
    const toFile = stage.shell('exec "$NODE" "$CAPDAG" ui --port 0 >log');
    assert.ok(await stage.eventually(() => toFile.stderr !== '' && stage.read('log') !== ''));
    const [logged, piped] = [
      new Served(toFile, stage.read('log').trim()),
      await Served.start(stage),
    ];
    const roles = () => Promise.all([logged, piped].map((each) => roleOf(each, each.token)));
    assert.deepEqual(await roles(), ['admin', 'admin']);
    await user(stage, 'add ops --no-password');
    assert.deepEqual(await roles(), [401, 'admin']);
    await user(stage, 'remove ops');
    assert.deepEqual(await roles(), [401, 'admin']);
  });

  test("once there are accounts, systemd's journal gets no token", needs('/proc'), async (t) => {
    const stage = new Stage(t);
    await user(stage, 'add ops --no-password');
    const line =
      'JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/1) exec "$NODE" "$CAPDAG" ui --port 0';
    assert.match(await stage.shell(line).line(), /:\d+\/$/);
  });

  const isolated = { skip: needsNamespaces().skip || needs('openssl', 'curl').skip };
  test(
    'with TLS it serves other hosts, under the names of its certificate',
    isolated,
    async (t) => {
      const stage = new Stage(t);
      certify(stage, 'DNS:*.wild.example,DNS:capdag.example,IP:192.0.2.1');
      await user(stage, 'add ops --no-password');
      const env = { TOKEN: await user(stage, 'token ops') };
      stage.write({
        'inside.sh': `ip link set lo up; ip address add 192.0.2.1/32 dev lo
        coproc { exec "$NODE" "$CAPDAG" ui --host 0.0.0.0 ${TLS.join(' ')}; }
        head -1 <&\${COPROC[0]}
        ask() {
          curl -so /dev/null -w '%{http_code} ' --cacert cert.pem --connect-to ::192.0.2.1: -H "Authorization: Bearer $TOKEN" "$@"
        }
        ask https://capdag.example:7420/api/session -H 'Origin: https://capdag.example:7420'
        ask https://192.0.2.1:7420/api/session
        ask https://capdag.example:7420/api/session -H 'Origin: http://capdag.example:7420'
        ask https://capdag.example:7420/api/session -H 'Host: other.example'
        ask http://capdag.example:7420/api/session
        kill $COPROC_PID; wait`,
      });
      const ended = await stage.shell('unshare -rn bash inside.sh', { env }).ended();
      ended.gave('https://capdag.example:7420/\n200 200 403 403 000 ');
    },
  );

  test(
    "systemd accepts the manual's unit, and its command serves",
    needs('systemd-analyze'),
    async (t) => {
      const stage = new Stage(t);
      const [, unit] = /^```ini\n(.*?)^```$/ms.exec(readFileSync('docs/shared-host.md', 'utf8'))!;
      stage.write({ 'page.service': unit });
      const verified = await stage.shell('systemd-analyze verify --man=no ./page.service').ended();
      assert.equal(verified.code, 0, verified.stderr);
      assert.doesNotMatch(verified.stderr, /page\.service/);
      await user(stage, 'add ops --no-password');
      const running = stage.spawn([
        .../(?<=capdag )ui .*/.exec(unit)![0].split(' '),
        '--port',
        '0',
      ]);
      assert.match(await running.line(), /^https:[^#]*$/);
      running.signal('SIGTERM');
      (await running.ended()).failed(0);
    },
  );
});
