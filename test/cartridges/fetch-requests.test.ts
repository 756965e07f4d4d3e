import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { describe, it, type TestContext } from 'node:test';

import { listen } from '../support/http.js';
import { Stage } from '../support/stage.js';
import { eachFile, recordsOf } from './cases.js';

const TOKEN = 'hunt/er+2';
const env = { TOKEN };
const SECRETS = { 'capdag.toml': 'secrets = ["TOKEN", "BASE"]' };

/** Notes each request. `/to/STATUS/URL` redirects, and any other is answered with its method and path. */
async function api(t: TestContext, answer?: (response: ServerResponse) => unknown) {
  const seen: { line: string; headers: IncomingHttpHeaders; body: Buffer }[] = [];
  const { host } = await listen(t, async (request, response) => {
    const { method, url = '', headers } = request;
    seen.push({ line: `${method} ${url}`, headers, body: await buffer(request) });
    const [, status, location] = /^\/to\/(\d+)\/(.*)/.exec(url) ?? [];
    if (status) response.writeHead(Number(status), { location }).end();
    else if (answer) answer(response);
    else response.end(`${method} ${url}`);
  });
  return { site: `http://${host}`, seen };
}

describe('fetch', { concurrency: 2 }, () => {
  it('keeps a field within its part of the URL or header', async (t) => {
    const { site } = await api(t);
    const url = `${site}/u/{value.id}?q={value.a.b}`;
    const row = (id: unknown, b: unknown = '') => JSON.stringify({ id, a: { b } });
    await eachFile(t, `(r, url="${url}", headers={"X-B": "{value.a.b}"}) -> fetch -> body`, {
      signs: [row('a/b?c#d é', 'x&y=+%'), 'GET /u/a%2Fb%3Fc%23d%20%C3%A9?q=x%26y%3D%2B%25'],
      long: ['{"id":12345678901234567890,"a":{"b":1.50}}', 'GET /u/12345678901234567890?q=1.50'],
      braces: [row('{env.HOME}'), 'GET /u/%7Benv.HOME%7D?q='],
      parent: [row('..'), /path would be "\.\."/],
      empty: [row(null), /path would be empty/],
      missing: ['{"a":{"b":1}}', /no field "id"/],
      text: ['hello', /not JSON/],
      'line break': [row(1, 'a\r\nX-C: d'), /header x-b would have a line break/],
    });
  });

  it('sends the input as the body, with its type', async (t) => {
    const { site, seen } = await api(t);
    const [stage, large] = [new Stage(t), randomBytes(3 << 20)];
    const files = { 'a.json': '{"n": 12345678901234567890}', 'b.txt': 'é\n', 'c.png': large };
    stage.write({ ...files, ...SECRETS });
    const run = await stage.run(
      `(a, url="{env.BASE}/a?key={env.TOKEN}", method="post", headers={"X-Key": "{env.TOKEN}", "X-N": 2}) -> fetch -> w
       (b, url="${site}/b/{value}", method="PATCH", headers={"X-B": "{value}"}) -> fetch -> x
       (c, url="${site}/to/307//c", method="PUT", headers={"Content-Type": "image/png"}) -> fetch -> y
       (a, url="${site}/d", method="DELETE") -> fetch -> z`,
      ['-o', 'out', ...Object.keys(files).flatMap((name) => ['--input', `${name[0]}=@${name}`])],
      { env: { TOKEN, BASE: `${site}/v1` } },
    );
    assert.equal(run.code, 0, run.stderr);
    const sent = (line: string, ...names: string[]) => {
      const { headers, body } = seen.find((each) => each.line === line)!;
      return [body.equals(large) || String(body), ...names.map((name) => headers[name])];
    };
    assert.deepEqual(sent('POST /v1/a?key=hunt%2Fer%2B2', 'content-type', 'x-key', 'x-n'), [
      files['a.json'],
      'application/json',
      TOKEN,
      '2',
    ]);
    assert.deepEqual(sent('PATCH /b/%C3%A9', 'content-type', 'x-b'), [
      'é\n',
      'text/plain; charset=utf-8',
      Buffer.from('é').toString('latin1'),
    ]);
    assert.deepEqual(sent('PUT /c', 'content-type', 'content-length'), [
      true,
      'image/png',
      String(large.length),
    ]);
    assert.deepEqual(sent('DELETE /d', 'content-type'), ['', undefined]);
  });

  it('sends no header on to another origin, nor back from there', async (t) => {
    const [own, other] = [await api(t), await api(t)];
    const to = (path: string) => JSON.stringify({ link: `${own.site}/to/${path}` });
    const machine = '(r, url="{value.link}", method="POST", headers={"X-Key": "k"}) -> fetch -> b';
    await eachFile(t, machine, {
      moved: [to('301//moved'), 'POST /moved'],
      found: [to('302//found'), 'GET /found'],
      result: [to('303//result'), 'GET /result'],
      away: [to(`308/${other.site}/to/307/${own.site}/back`), 'POST /back'],
      file: [to('302/file:///x'), /not an http or https URL/],
    });
    const keyAt = (path: string) =>
      own.seen.find(({ line }) => line.endsWith(` ${path}`))!.headers['x-key'];
    assert.deepEqual(['/moved', '/found', '/back'].map(keyAt), ['k', 'k', undefined]);
    assert.deepEqual(
      other.seen.map(({ headers }) => headers['x-key']),
      [undefined],
    );
  });

  it('leaves the braces of an argument that comes from a node', async (t) => {
    const { site, seen } = await api(t);
    const stage = new Stage(t);
    stage.write({ ...SECRETS, u: `${site}/?{env.TOKEN}`, 'h.json': '{"X-A": "{env.TOKEN}"}' });
    const args = ['--input', 'u=@u', '--input', 'h=@h.json'];
    const run = await stage.run('(input=u, url=u, headers=h) -> fetch -> b', args, { env });
    run.gave('GET /?{env.TOKEN}');
    assert.equal(seen[0]!.headers['x-a'], '{env.TOKEN}');
  });

  it('refuses wrong arguments before any request, all at once', async (t) => {
    const { site, seen } = await api(t);
    const stage = new Stage(t);
    stage.write(SECRETS);
    const wrong = {
      [`url="${site}/{id}"`]: /has \{id\}, which stands for nothing/,
      [`url="${site}/{env.HOME}"`]: /HOME is not among the secrets/,
      'headers={"A": "{env.TOKEN}"}': /TOKEN is not set/,
      'headers=["A: b"]': /must be a JSON object/,
      'headers={"A:": "b"}': /cannot be a header's name/,
      'headers={"Content-Length": 1}': /sets itself/,
      'method="GET /"': /must be an HTTP method/,
    };
    const steps = Object.keys(wrong).map((argument, at) => `(u, ${argument}) -> fetch -> b${at}`);
    const run = await stage.run(steps.join('\n'), ['--input', `u=${site}`, '--keep-going']);
    const errors = run.events('error');
    assert.deepEqual(
      [run.code, seen, errors.map(({ line }) => line)],
      [1, [], [1, 2, 3, 4, 5, 6, 7]],
    );
    Object.values(wrong).forEach((problem, at) => assert.match(errors[at].problem, problem));
    stage.write({ 'm.machine': steps[2]! });
    assert.equal((await stage.command(['check', 'm.machine'])).code, 0);
  });

  it('ends an attempt at timeout=, though the server keeps sending', async (t) => {
    const { site } = await api(t, (response) => {
      const drip = setInterval(() => response.write('.'), 20);
      response.on('close', () => clearInterval(drip));
    });
    const run = await eachFile(t, 'u -> fetch{timeout=0.2, retry=1, backoff=0} -> b', {
      endless: [site, /timed out after 0.2 s/],
    });
    assert.equal(run.events('retried').length, 1);
  });

  it('with resume=true asks again for another URL or another token, and only then', async (t) => {
    const { site, seen } = await api(t);
    const stage = new Stage(t);
    stage.write({ ...SECRETS, rows: recordsOf({ id: 1 }) });
    const machine =
      '(r, url="{env.BASE}/{value.id}", headers={"A": "{env.TOKEN}"}) -> fetch{resume=true} -> b';
    for (const [version, TOKEN] of [
      ['v1', 'first'],
      ['v1', 'first'],
      ['v1', 'second'],
      ['v2', 'second'],
    ]) {
      const options = { env: { TOKEN, BASE: `${site}/${version}` } };
      const run = await stage.run(machine, ['rows', '--resume'], options);
      run.gave(`GET /${version}/1`);
    }
    assert.deepEqual(
      seen.map(({ line }) => line),
      ['GET /v1/1', 'GET /v1/1', 'GET /v2/1'],
    );
  });
});
