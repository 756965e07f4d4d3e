import assert from 'node:assert/strict';
import { test } from 'node:test';

import { withoutSecrets } from '../../src/events/credentials.js';
import { declareSecrets, masked } from '../../src/events/secrets.js';
import { Tail } from '../../src/process/tail.js';
import { listen } from '../support/http.js';
import { Stage } from '../support/stage.js';

const WORD = 'hunter2 "zebra"/é';
const KEY = 'line-alpha\nline-omega\n';
Object.assign(process.env, { WORD, KEY, EMPTY: '' });
declareSecrets(['WORD', 'KEY', 'EMPTY', 'UNSET']);

test('a secret is masked however it is spelt', () => {
  assert.deepEqual(
    [WORD, JSON.stringify(WORD), encodeURIComponent(WORD), 'a line-omega b', 'other'].map(masked),
    ['***', '"***"', '***', 'a *** b', 'other'],
  );
  for (const user of ['a:', 'an:', 'ann:'])
    assert.match(masked(Buffer.from(user + WORD).toString('base64')), /^.{2,6}\*{3}.{0,4}$/);
});

test('a cut leaves no more than three characters of a secret', () => {
  for (let kept = 4; kept < WORD.length - 1; kept++) {
    assert.equal(withoutSecrets(`a ${WORD}`, 2 + kept), 'a ***');
    const tail = new Tail();
    tail.add(Buffer.from(`${WORD}\n${'x'.repeat(4094 - kept)}`));
    assert.equal(tail.lines()[0], '***');
  }
});

test('a run shows a secret only in its results', async (t) => {
  const TOKEN = `hunter2-${'z'.repeat(90)}`;
  const { host } = await listen(t, (_, response) => response.writeHead(403).end());
  const stage = new Stage(t);
  stage.write({
    'capdag.toml': `secrets = ["TOKEN"]
      modules = ["caps.mjs"]
      commands.leak.run = ["sh", "leak.sh"]`,
    'leak.sh': 'printf hunt >&2; echo "${TOKEN#hunt}" >&2; echo "$TOKEN"; exit 1',
    'caps.mjs': `export function shout(text, _, call) {
      console.log('printed', text);
      call.log('warn', 'logged ' + text);
      throw new Error('thrown ' + text);
    }`,
  });
  const run = await stage.run(
    `l -> leak{on_error=absent} -> a
     l -> shout{on_error=absent} -> b
     (l, url="http://${host}/{env.TOKEN}/x") -> fetch{on_error=absent} -> c
     l -> fetch{on_error=absent} -> d
     l -> lower -> kept`,
    ['--lines', '-vv', '-o', 'out', '--trace', 'trace', '--trace-frames', 'frames'],
    { env: { TOKEN }, stdin: { piped: `${TOKEN}\n` } },
  );
  const records = [JSON.stringify(run.events()), stage.read('trace'), stage.read('frames')];
  assert.doesNotMatch([run.stderr, ...records].join('\n'), /hunter2/);
  for (const said of [
    'printed ***',
    'logged ***',
    'thrown ***',
    '/***/x answered 403',
    '"***" is not',
  ])
    assert.ok(run.stderr.includes(said), `${said} in ${run.stderr}`);
  assert.deepEqual([run.code, stage.read('out/m.kept.txt')], [3, `${TOKEN}\n`]);
});

test('secrets are names, not values', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'capdag.toml': 'secrets = ["$TOKEN"]' });
  (await stage.run('a -> upper -> b', ['--input', 'a=x'])).failed(
    1,
    'names of environment variables',
  );
});
