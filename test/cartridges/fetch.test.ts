import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { type OutgoingHttpHeaders, type RequestListener, type ServerResponse } from 'node:http';
import { test, type TestContext } from 'node:test';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';

import { listen } from '../support/http.js';
import { Stage } from '../support/stage.js';
import { eachFile, eachStep, latin1 } from './cases.js';

const FETCH = 'url -> fetch -> body';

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
    missing: [`${secret}/status/404?key=s3cret`, /status\/404\?key=… answered 404 Not Found/],
    busy: [`${secret}/status/503`, /503/],
    throttled: [`${secret}/status/429`, /429/],
    cut: [`${secret}/cut`, /cannot fetch/],
    endless: [`${secret}/loop`, /redirect count exceeded/],
    'another scheme': [`ftp://ann:s3cret@${host}/`, /not an http or https URL/],
    malformed: [`http://ann:s3cret/@${host}/`, /not an http or https URL/],
    'a slash in a password': [
      `http://${host.replace('127.0.0.1', 'localhost')}/status/404/s3cret@h/`,
      /^http:..…@h. answered/,
    ],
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

/** Serves each of these under its name, and answers with their URLs. */
async function serve(
  t: TestContext,
  pages: Record<string, [OutgoingHttpHeaders, Buffer, number?]>,
) {
  const { host } = await listen(t, ({ url = '' }, response) => {
    const [headers, body, status = 200] = pages[url.slice(1).split('?')[0]!]!;
    response.writeHead(status, headers).end(body);
  });
  return (name: string) => `http://${host}/${name}`;
}

test('a body is whole and decoded, or the stored file, or a failure', async (t) => {
  const hi = Buffer.from('hi');
  const stored = gzipSync(hi);
  const coded = (coding: string) => ({ 'content-encoding': coding });
  const at = await serve(t, {
    part: [{ 'content-range': 'bytes 0-1/9' }, hi, 206],
    all: [{ 'content-range': 'bytes 0-1/2' }, hi, 206],
    unknown: [coded('compress'), hi],
    zstd: [coded('zstd'), hi],
    none: [coded('identity'), hi],
    stacked: [coded('gzip, BR'), brotliCompressSync(stored)],
    inner: [coded('gzip, gzip'), gzipSync(stored.subarray(0, 12))],
    outer: [coded('gzip, gzip'), gzipSync(stored).subarray(0, -4)],
    transfer: [{ 'transfer-encoding': 'gzip, chunked' }, stored],
    'a.tar.gz': [coded('gzip'), stored],
    'twice.TGZ': [coded('gzip'), gzipSync(stored)],
    'plain.gz': [{}, stored],
    latest: [{ location: '/a.tar.gz' }, hi, 302],
    'moved.gz': [{ location: '/blob' }, hi, 302],
    blob: [coded('gzip'), stored],
    latin: [{ 'content-type': 'text/plain; charset=latin1' }, latin1('é')],
  });
  await eachFile(t, FETCH, {
    'a part': [at('part'), /answered 206 Partial Content/],
    'a part that is all': [at('all'), 'hi'],
    'an unknown coding': [at('unknown'), /coding `compress`, which cannot be decoded/],
    zstd: [at('zstd'), /coding `zstd`/],
    'no coding': [at('none'), 'hi'],
    stacked: [at('stacked'), 'hi'],
    'stacked, cut inside': [at('inner'), /unexpected end of file/],
    'stacked, cut outside': [at('outer'), /unexpected end of file/],
    'a transfer coding': [at('transfer'), 'hi'],
    'gz, stated as a coding': [at('a.tar.gz?v=1'), stored],
    'gz, compressed again': [at('twice.TGZ'), stored],
    'gz, as it is': [at('plain.gz'), stored],
    'gz, after a redirect': [at('latest'), stored],
    'gz, before a redirect': [at('moved.gz'), stored],
    'a saved page': [at('latin'), latin1('é')],
  });
});

test('a step that takes text gets it from the declared charset', async (t) => {
  const typed = (type: string) => ({ 'content-type': type });
  const japan = Buffer.from('93fa967b', 'hex');
  const at = await serve(t, {
    latin: [typed('text/plain; charset="ISO-8859-1"'), latin1('café \x80')],
    long: [
      typed('text/plain;charset=shift_jis'),
      Buffer.concat([latin1('a'), ...Array(5e4).fill(japan)]),
    ],
    meta: [typed('text/html'), Buffer.concat([latin1('<meta charset=sjis>'), japan])],
    xml: [typed('application/rss+xml'), latin1('<?xml version="1.0" encoding="latin1"?>é')],
    bom: [typed('text/csv; charset=latin1'), Buffer.from('\ufeffé')],
    odd: [typed('text/plain; charset=utf8mb4'), Buffer.from('é')],
    wrong: [typed('text/plain; charset=shift_jis'), japan.subarray(0, 3)],
    silent: [typed('text/plain'), latin1('é')],
    'log.gz': [{ 'content-encoding': 'gzip' }, gzipSync('hi')],
  });
  await eachFile(t, `${FETCH}\nbody -> lower -> text`, {
    'Latin-1': [at('latin'), 'café €'],
    'Shift_JIS in many pieces': [at('long'), `a${'日本'.repeat(5e4)}`],
    'in the page': [at('meta'), '<meta charset=utf-8>日本'],
    'in XML': [at('xml'), '<?xml version="1.0" encoding="utf-8"?>é'],
    'a BOM outranks it': [at('bom'), '\ufeffé'],
    'an unknown one': [at('odd'), 'é'],
    'a false one': [at('wrong'), /is not Shift_JIS text/],
    'not declared': [at('silent'), /not UTF-8/],
    compressed: [at('log.gz'), 'hi'],
  });
});

test('each kind of reader gets what it needs of a page', async (t) => {
  const table = latin1('name\né\n');
  const at = await serve(t, {
    declared: [{ 'content-type': 'text/csv; charset=latin1' }, table],
    silent: [{}, table],
  });
  const fetches = ['a', 'b', 'c', 'd', 'e'].map((node) => `url -> fetch -> ${node}`);
  const machine = `${fetches.join('\n')}\n(bare, encoding="latin1") -> fetch -> f\ne -> identity -> g`;
  const row = '{"name":"é"}\n';
  await eachStep(
    t,
    { url: at('declared'), bare: at('silent') },
    machine,
    {
      digest: ['a -> sha256', createHash('sha256').update(table).digest('hex')],
      table: ['b -> csv-rows', row],
      'told its encoding': ['(c, encoding="latin1") -> csv-rows', row],
      'told by --arg': ['d -> csv-rows', row],
      'passed on': ['g -> csv-rows', row],
      'fetch is told': ['f -> csv-rows', row],
    },
    { args: ['--arg', 'case3.encoding=latin1'] },
  );
  const both = `${FETCH}\nbody -> sha256 -> sum\nbody -> upper -> text`;
  const run = await new Stage(t).run(both, ['--input', `url=${at('declared')}`, '-o', 'out']);
  run.failed(1, 'is windows-1252 text', 'a `fetch` step of its own');
});

test('Retry-After reaches the host, in seconds or as a date', async (t) => {
  const none = Buffer.alloc(0);
  const dates = { date: new Date(0).toUTCString(), 'retry-after': new Date(9e6).toUTCString() };
  const at = await serve(t, { a: [{ 'retry-after': '86400' }, none, 403], b: [dates, none, 503] });
  const run = await eachFile(t, 'url -> fetch{retry=1} -> body', {
    seconds: [at('a'), /403 Forbidden, and asks to wait 86400 s/],
    date: [at('b'), /asks to wait 9000 s/],
  });
  assert.deepEqual(run.events('retried'), []);
  assert.match(run.stderr, /not retried: the wait of \d+ s is over the limit/);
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
  const proxy = await listen(t, ({ url }, response) =>
    response.writeHead(url!.endsWith('/locked') ? 407 : 200).end(`proxied ${url}`),
  );
  proxy.server.on('connect', (_, socket) => socket.end('HTTP/1.1 407 Log in\r\n\r\n'));
  const [far, near] = [await listen(t, site), await listen(t, site)];
  await eachFile(
    t,
    FETCH,
    {
      through: [`http://${far.host}/a`, `proxied http://${far.host}/a`],
      locked: [`http://${far.host}/locked`, /the proxy answered 407: it needs a login/],
      tunnel: [`https://${far.host}/`, /the proxy answered 407: it needs a login/],
      around: [`http://${near.host}/a`, 'hello'],
    },
    { env: { http_proxy: proxy.host, no_proxy: `192.0.2.0/24,${near.host}` } },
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

test('with rate=, slow answers do not hold it to sixteen at once', async (t) => {
  const waiting: ServerResponse[] = [];
  const { host } = await listen(t, (_, response) => {
    if (waiting.push(response) === 40) for (const each of waiting) each.end('x');
  });
  const stdin = { piped: `http://${host}/\n`.repeat(40) };
  const machine = 'url -> fetch{rate=200} -> body\nbody -> count -> n';
  (await new Stage(t).run(machine, ['--lines'], { stdin })).gave('40');
});

test('sixteen are fetched at once', async (t) => {
  const waiting: ServerResponse[] = [];
  const { host } = await listen(t, (_, response) => {
    if (waiting.push(response) === 16) for (const each of waiting.splice(0)) each.end('x');
  });
  const stdin = { piped: `http://${host}/\n`.repeat(32) };
  (await new Stage(t).run(`${FETCH}\nbody -> count -> n`, ['--lines'], { stdin })).gave('32');
});
