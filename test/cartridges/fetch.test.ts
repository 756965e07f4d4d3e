import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { test, type TestContext } from 'node:test';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';

import { Stage } from '../support/stage.js';
import { eachFile } from './cases.js';

const FETCH = 'url -> fetch -> body';

async function listen(t: TestContext, answer: RequestListener) {
  const server = createServer(answer).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return { server, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

const site: RequestListener = ({ url = '', headers }, response) => {
  const [, route, rest] = url.split('?')[0]!.split('/');
  if (route === 'status') response.writeHead(Number(rest)).end('sorry');
  else if (route === 'to') response.writeHead(302, { location: `http://${rest}/login` }).end();
  else if (route === 'loop') response.writeHead(302, { location: url }).end();
  else if (route === 'login') response.end(atob(headers.authorization?.slice(6) ?? '') || 'nobody');
  else if (route === 'packed')
    response
      .setHeader('content-encoding', 'gzip')
      .end(gzipSync('hi').subarray(0, Number(rest ?? 99)));
  else if (route === 'br' || route === 'deflate') {
    const packed = (route === 'br' ? brotliCompressSync : deflateSync)('hi');
    response.setHeader('content-encoding', route).end(packed.subarray(0, Number(rest ?? 99)));
  } else if (route === 'void') response.writeHead(200, { 'content-encoding': 'gzip' }).end();
  else if (route === 'cut') response.write('half', () => response.destroy());
  else response.end('hello');
};

test('fetch gives bodies, and classes its failures', async (t) => {
  const [{ host }, other] = [await listen(t, site), await listen(t, site)];
  const secret = `http://ann:s3cret%40@${host}`;
  const run = await eachFile(t, FETCH, {
    plain: [`http://${host}/\n`, 'hello'],
    compressed: [`http://${host}/packed`, 'hi'],
    'compressed and empty': [`http://${host}/packed/0`, ''],
    'compressed, chunked and empty': [`http://${host}/void`, ''],
    'compressed and cut': [`http://${host}/packed/12`, /unexpected end of file/],
    'brotli, unasked': [`http://${host}/br`, 'hi'],
    'brotli, cut': [`http://${host}/br/4`, /unexpected end of file/],
    'deflate, unasked': [`http://${host}/deflate`, 'hi'],
    'deflate, cut': [`http://${host}/deflate/4`, /unexpected end of file/],
    'no content': [`http://${host}/status/204`, ''],
    'a login': [`${secret}/to/${host}`, 'ann:s3cret@'],
    'no login for another site': [`${secret}/to/${other.host}`, 'nobody'],
    missing: [`${secret}/status/404?key=s3cret`, /status\/404\?… answered 404 Not Found/],
    busy: [`${secret}/status/503`, /503/],
    throttled: [`${secret}/status/429`, /429/],
    cut: [`${secret}/cut`, /cannot fetch/],
    endless: [`${secret}/loop`, /redirect count exceeded/],
    'another scheme': [`ftp://ann:s3cret@${host}/`, /not an http or https URL/],
    malformed: [`http://ann:s3cret/@${host}/`, /not an http or https URL/],
    list: [`http://${host}/a\nhttp://${host}/b\n`, /several lines/],
  });
  const passing = run.events('dropped').filter((event) => event.class === 'environment');
  assert.deepEqual(passing.map(({ source }) => source).sort(), [
    'in/brotli, cut',
    'in/busy',
    'in/compressed and cut',
    'in/cut',
    'in/deflate, cut',
    'in/throttled',
  ]);
  assert.doesNotMatch(run.stderr + JSON.stringify(run.events()), /s3cret/);
});

test('a silent server times out, and a closed port may be retried', async (t) => {
  const silent = await listen(t, () => {});
  const closed = await listen(t, site);
  await once(closed.server.close(), 'close');
  const run = await eachFile(t, '(url, timeout=0.1) -> fetch -> body', {
    closed: [`http://${closed.host}/`, /ECONNREFUSED/],
    silent: [`http://${silent.host}/`, /timed out after 0.1 s/],
  });
  assert.deepEqual(
    new Set(run.events('dropped').map((event) => event.class)),
    new Set(['environment']),
  );
});

test('the proxy variables are honoured', async (t) => {
  const proxy = await listen(t, ({ url }, response) => response.end(`proxied ${url}`));
  const [far, near] = [await listen(t, site), await listen(t, site)];
  await eachFile(
    t,
    FETCH,
    {
      through: [`http://${far.host}/a`, `proxied http://${far.host}/a`],
      around: [`http://${near.host}/a`, 'hello'],
    },
    { env: { http_proxy: `http://${proxy.host}`, no_proxy: near.host } },
  );
});

test('a proxy that stalls times out too', async (t) => {
  const proxy = await listen(t, (_, response) => response.write('half'));
  const cases = { stalled: [`http://${proxy.host}/`, /timed out after 0.1 s/] };
  await eachFile(t, '(url, timeout=0.1) -> fetch -> body', cases, {
    env: { http_proxy: `http://${proxy.host}` },
  });
});

test('an offline run makes no request', async (t) => {
  let requests = 0;
  const { host } = await listen(t, (_, response) => response.end(String(++requests)));
  const run = await new Stage(t).run(FETCH, ['--input', `url=http://${host}/`, '--offline']);
  run.failed(1, 'offline');
  const [{ code, class: blame }] = run.events('error');
  assert.deepEqual([code, blame, requests], ['NETWORK_POLICY', 'user', 0]);
});

test('a body streams, and is let go when it is no longer wanted', async (t) => {
  const { host, server } = await listen(t, (_, response) => response.write('one\n'));
  const request = once(server, 'request');
  const machine = `${FETCH}\nbody -> lines -> l\n(l, n=2) -> take -> out`;
  const run = new Stage(t).start(machine, ['--input', `url=http://${host}/`]);
  assert.equal(await run.line(), 'one');
  (await request)[1].write('two\n');
  (await run.ended()).gave('one\ntwo\n');
});

test('sixteen are fetched at once', async (t) => {
  const waiting: ServerResponse[] = [];
  const { host } = await listen(t, (_, response) => {
    if (waiting.push(response) === 16) for (const each of waiting.splice(0)) each.end('x');
  });
  const stdin = { piped: `http://${host}/\n`.repeat(32) };
  (await new Stage(t).run(`${FETCH}\nbody -> count -> n`, ['--lines'], { stdin })).gave('32');
});
