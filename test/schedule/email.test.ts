import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { describe, it } from 'node:test';

import { SMTPServer } from 'smtp-server';

import { certify } from '../support/certificate.js';
import { needs } from '../support/needs.js';
import { Stage } from '../support/stage.js';

/** 127.0.0.1, in a form that capdag takes for another host. */
const OTHER = '[::ffff:127.0.0.1]';
const NO_TLS = { disabledCommands: ['STARTTLS'], allowInsecureAuth: true };
const CONFIG = `[schedules.job]
cron = "@daily"
machine = "[a -> upper -> b]"
args = ["--input", "a=x"]
notify = { on = ["completed"], email = ["ops@example.org"] }`;

describe('a login at the mail server', { ...needs('openssl'), concurrency: 2 }, () => {
  for (const [title, server, options, isTrusted, isSent] of [
    ['goes over smtps', `smtps://${OTHER}`, { secure: true }, true, true],
    ['goes over STARTTLS', `smtp://${OTHER}`, {}, true, true],
    [
      'goes to a local relay that asks for TLS, whatever its certificate',
      'smtp://127.0.0.1',
      {},
      false,
      true,
    ],
    ['is kept from a host with an unknown certificate', `smtp://${OTHER}`, {}, false, false],
    ['is kept from a host that has no TLS', `smtp://${OTHER}`, NO_TLS, true, false],
  ] as const) {
    it(title, { skip: !existsSync('/proc/net/if_inet6') && 'needs IPv6' }, async (t) => {
      const stage = new Stage(t);
      stage.write({ 'capdag.toml': CONFIG });
      certify(stage, 'IP:::ffff:127.0.0.1');
      const logins: boolean[] = [];
      const smtp = new SMTPServer({
        ...options,
        cert: stage.read('cert.pem'),
        key: stage.read('key.pem'),
        disableReverseLookup: true,
        onAuth({ username }, { secure }, done) {
          logins.push(secure);
          done(null, { user: username });
        },
        onData: (stream, _, done) => stream.on('end', done).resume(),
      }).on('error', () => {});
      await once(smtp.listen(0, '127.0.0.1'), 'listening');
      t.after(() => smtp.close());
      const { port } = smtp.server.address() as AddressInfo;
      const env = {
        CAPDAG_SMTP_URL: `${server.replace('//', '//ops:pass-word@')}:${port}`,
        ...(isTrusted && { NODE_EXTRA_CA_CERTS: stage.path('cert.pem') }),
      };
      const run = stage.spawn(['schedule', 'run', 'job'], { env });
      await run.stderrShows('job: email');
      assert.match(run.stderr, isSent ? /email sent/ : /not sent.*(certificate|STARTTLS)/);
      assert.deepEqual(logins, isSent ? [true] : []);
    });
  }
});
