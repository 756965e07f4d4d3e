import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { withoutCredentials, withoutSecrets } from '../../src/events/credentials.js';
import { Stage } from '../support/stage.js';

const HIDDEN = {
  'http://user:hunter2@127.0.0.1/page': 'http://…@127.0.0.1/page',
  'http://hunter2@127.0.0.1/page': 'http://…@127.0.0.1/page',
  'http://user:a/b hunter2@127.0.0.1/page': 'http://…@127.0.0.1/page',
  'http://user:1234/hunter2@h:1/x': 'http://…@h:1/x',
  'http://user:12#hunter2@h/': 'http://…@h/',
  'http://ann@mail.example:hun/ter2@h/': 'http://…@h/',
  'user:hun/ter2@127.0.0.1/page': '…@127.0.0.1/page',
  'http://u:a\'hun"ter2@h/': 'http://…@h/',
  'http://u:a@b#hunter2@h/': 'http://…@h/',
  'http://u:p@ss#wo/rd@127.0.0.1/': 'http://…@127.0.0.1/',
  'http://u:hunter2@127.0.0.1/pad@1.2': 'http://…@1.2',
  'http://u:hunter2@h/?mail=a@hunter2': 'http://…',
  'http://user:hunter2-and-then-a-cut': 'http://…',
  'http://h/?id=5&X-Signature=hunter2&a[b]=c;d': 'http://h/?id=…&X-Signature=…&a[b]=…',
  'http://h/a?q=a b&k=hunter2': 'http://h/a?q=… b&k=…',
  'http://h/a?hunter2': 'http://h/a?…',
  'http://h/a?aHVudGVyMg==': 'http://h/a?…',
  'http://h/a?p=hun#ter2': 'http://h/a?p=…',
  'http://h/#access_token=hunter2': 'http://h/#access_token=…',
  'h.example/a?code=hunter2': 'h.example/a?code=…',
  '"GET /a?code=hunter2 HTTP/1.1" 200': '"GET /a?code=… HTTP/1.1" 200',
  'cannot get http://u:hunter2@h/?a=b: refused': 'cannot get http://…@h/?a=…: refused',
  '{"a":"http:\\/\\/u:hunter2@h\\/?k=v","b":"x@y"}': '{"a":"http:\\/\\/…@h\\/?k=…","b":"x@y"}',
  '{"user":"a","password":"hun\\"ter2\\\\","apiKey":7}': '{"user":"a","password":"…","apiKey":"…"}',
  '{"a":{"Auth": {"b":["}","hunter2"]}},"id":1}': '{"a":{"Auth": "…"},"id":1}',
  '{"id":1,"token":"hunte': '{"id":1,"token":"…"',
  '{"secrets":[{"a":"hunte': '{"secrets":"…"',
  '{\n  "token":\n    "hunter2"\n}': '{\n  "token":\n    "…"\n}',
  '"{\\"pwd\\":\\"hunter2\\",\\"id\\":1}" is bad': '"{\\"pwd\\":\\"…\\",\\"id\\":1}" is bad',
  '1,"{""token"":""hunter2""}"': '1,"{""token"":""…""}"',
  "{'password': \"it's hunter2\", 'id': 1}": "{'password': '…', 'id': 1}",
  'user=ann&password=hunter2&n=1': 'user=ann&password=…&n=…',
  'DB_PASSWORD="hunter 2" TOKEN=\'hunter2\' x': 'DB_PASSWORD="…" TOKEN=\'…\' x',
  'tool --password hunter2 --api-key "hunter 2" -v': 'tool --password … --api-key "…" -v',
  'sh -c "tool --db-password \\"hunter 2\\" x"': 'sh -c "tool --db-password \\"…\\" x"',
  "['tool', '--token', 'hunter2']": "['tool', '--token', '…']",
  'curl -u me:hunter2 -sU "me:hunter 2" --user=me:hunter2 h': 'curl -u … -sU "…" --user=… h',
  'curl -ume:hunter2 h': 'curl -u… h',
  'mysql -u me -phunter2 db': 'mysql -u me -p… db',
  'password = hunter 2\nuser = ann': 'password = …\nuser = ann',
  'token= "hunter2", n = 1': 'token= "…", n = 1',
  '[{"name":"password","value":"hunter2"},{"name":"n","value":1}]':
    '[{"name":"password","value":"…"},{"name":"n","value":1}]',
  '{"Value":"hun{ter}2","Name":"API_TOKEN"}': '{"Value":"…","Name":"API_TOKEN"}',
  'Authorization: Bearer hunter2': 'Authorization: …',
  'token \'x\', ..."hunter2",x}" is not valid JSON': 'token \'x\', "…" is not valid JSON',
};

const PLAIN = [
  'http://127.0.0.1:80/a@b',
  'http://[::1]:80/u/@bob',
  'https://h.example/@bob/post#part-2',
  '{"url":"http://h:8080","mail":"a@b","author":"ann"}',
  'GET http://h:8080/a from a@b',
  'connect to http://h:80: refused',
  'mailto:a@b',
  'is it? no',
  'docker run -u 1000:1000 x; sort -u a; tool --url http://h/ --password-file p --token -v',
  '--password is required if token == 1',
  'no regular expression: "a(?=b)(?<x"',
  'cannot read "keys.txt": no such file',
  'Unexpected token: sorted(rows, key=len)',
];

test('logins, query values and secret fields are hidden, and nothing else', () => {
  const cases = [...Object.entries(HIDDEN), ...PLAIN.map((text) => [text, text])];
  assert.deepEqual(
    cases.map(([text]) => withoutSecrets(text)),
    cases.map(([, shown]) => shown),
  );
  // A cartridge's message is read again by each host on its way.
  for (const [, shown] of cases) assert.equal(withoutSecrets(shown), shown);
});

test('no order of delimiters shows a piece of a password or of a query value', () => {
  const pieces = fc.array(fc.constantFrom('987', 'ZZ', ...'/#@?:=.&'), { maxLength: 7 });
  const texts = pieces.map((each) => each.join(''));
  const property = fc.property(texts, texts, (password, value) => {
    const url = `https://user:${password}@host:1/a?q=${value.replaceAll('&', '')}`;
    for (const text of [url, JSON.stringify({ url }), `cannot get ${url}, sorry`]) {
      assert.doesNotMatch(withoutSecrets(text), /987|ZZ/);
    }
    assert.doesNotMatch(withoutCredentials(`url = "${url}"`), /987|ZZ/);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test('a secret in an item reaches no message, event or trace', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'caps.mjs': 'export const echo = (text) => { throw new Error(`cannot use ${text}`); };',
    'capdag.toml': `[commands.tool]\nrun = ["sh", "-c", 'echo "bad: $1" >&2; exit 1', "sh", "{value}", "--password", "hunter2"]`,
  });
  const items = [
    `http://user:1234/hunter2${'x'.repeat(80)}@127.0.0.1:1/x`,
    'http://127.0.0.1:1/?q=hunter2',
    '[{"id":1,"login":{"password":"hunter2"}}]',
    '{"id":1,"password":"hunter2",x}',
  ];
  const steps = ['l -> echo', 'l -> tool', '(l, field="a", value="b") -> set', 'l -> json-rows'];
  const machine = steps.map((step, at) => `${step}{on_error=absent} -> out${at}`).join('\n');
  const flags = ['--lines', '--module', 'caps.mjs', '-o', 'out', '--trace', 't'];
  const run = await stage.run(machine, [...flags, '--trace-frames', 'f'], {
    stdin: { piped: items.join('\n') },
  });
  const told = run.events('tolerated');
  assert.equal(told.length, 15, run.stderr);
  assert.ok(told.some(({ message }) => message === 'cannot use http://127.0.0.1:1/?q=…'));
  const records = JSON.stringify(run.events()) + stage.read('t') + stage.read('f');
  assert.doesNotMatch(run.stderr + records, /hunter2/);

  const misplaced = await stage.run('l -> upper -> u', ['http://me:hunter2@h/?q=hunter2']);
  misplaced.failed(2, 'there is no file http://…@h/?q=…');
});
