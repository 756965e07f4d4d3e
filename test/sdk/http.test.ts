import assert from 'node:assert/strict';
import { test } from 'node:test';

import { proxyFor, retryAfterOf } from '../../src/sdk/index.js';

test('a proxy needs no scheme', () => {
  const through = (env, url = 'https://a.example/') => proxyFor(new URL(url), env)?.href;
  assert.equal(through({ http_proxy: 'p.example:3128' }), 'http://p.example:3128/');
  assert.equal(through({ HTTPS_PROXY: 'me:pw@p.example' }), 'http://me:pw@p.example:1080/');
  assert.equal(through({ https_proxy: 'p.example:80' }), 'http://p.example/');
  assert.equal(through({ https_proxy: 'p.example:1' }, 'http://a.example/'), undefined);
  assert.throws(() => through({ https_proxy: 'ftp://me:pw@p' }), /^Failure: `https_proxy` is not/);
});

test('no_proxy takes domains, ports, addresses and ranges', () => {
  for (const [no_proxy, direct, proxied] of [
    ['*', 'a.example', undefined],
    ['b.example, .A.example', 'x.a.example.', 'xa.example'],
    ['*.a.example', 'a.example', 'a.example.org'],
    ['a.example:80', 'a.example', 'a.example:81'],
    ['192.0.2.0/25', '192.0.2.127:81', '192.0.2.128'],
    ['2.1,192.0.2.0/33,192.0.2.0/,192.0.2.2', '192.0.2.2', '192.0.2.1'],
    ['0.0.0.0/0', '192.0.2.1', 'a.example'],
    ['::1', '[::1]:81', '[::2]'],
    ['[::1]:81', '[::1]:81', '[::1]:82'],
    ['2001:db8::/32', '[2001:db8:1::1]', '[2001:db9::1]'],
  ]) {
    const env = { http_proxy: 'p.example:1', no_proxy };
    assert.equal(proxyFor(new URL(`http://${direct}`), env), undefined, no_proxy);
    if (proxied) assert.ok(proxyFor(new URL(`http://${proxied}`), env), no_proxy);
  }
});

test("Retry-After is seconds, or a date on the server's clock", () => {
  process.env.TZ = 'Asia/Tokyo';
  const date = 'Sun, 06 Nov 1994 08:49:30 GMT';
  for (const [stated, seconds] of [
    ['120', 120],
    ['Sun, 06 Nov 1994 08:49:37 GMT', 7],
    ['Sunday, 06-Nov-94 08:49:37 GMT', 7],
    ['Sun Nov  6 08:49:37 1994', 7],
    ['Sun, 06 Nov 1994 08:00:00 GMT', 0],
    ['-5', undefined],
    ['soon', undefined],
  ] as const) {
    assert.equal(retryAfterOf(new Headers({ date, 'retry-after': stated })), seconds, stated);
  }
  assert.equal(retryAfterOf(new Headers({ date })), undefined);
  assert.ok(retryAfterOf(new Headers({ 'retry-after': 'Fri, 31 Dec 9999 23:59:59 GMT' }))! > 1e9);
});
