import assert from 'node:assert/strict';
import { test } from 'node:test';

import { bucketOf } from '../../src/values/buckets.js';
import { PUPPET, Stage } from '../support/stage.js';

const CAPS = `
import { appendFileSync, existsSync, watch, writeFileSync } from 'node:fs';
const seen = new Map();
export const shout = (text) => text.toUpperCase();
export const pid = (text) => text + ' ' + process.pid;
export const jitter = async (text) => (await new Promise((go) => setTimeout(go, text.length % 3)), text);
export const nth = {
  in: 'json',
  out: 'json',
  async run({ user, n }) {
    const count = seen.get(user) ?? 0;
    await new Promise(setImmediate);
    seen.set(user, count + 1);
    return [user, n, count];
  },
};
const tried = new Set();
export const shaky = {
  ...nth,
  run(row) {
    if (row.n % 20 !== 0 || tried.has(row.n)) return nth.run(row);
    tried.add(row.n);
    throw new Error('try again');
  },
};
export const diesOnce = {
  in: 'json',
  async run({ n }) {
    if (n === 2 && !existsSync('died')) writeFileSync('died', ''), process.exit(1);
    if (n === 2) await new Promise((go) => setTimeout(go, 500));
    appendFileSync('order', n + '\\n');
    return n;
  },
};
export const fatal = (text) => (text === '700' && process.kill(process.pid, 'SIGKILL'), text);
/** It is still under way when the item after the fatal one is served. */
export async function* source() {
  yield* ['700', 'a', 'b'];
  while (!existsSync('served b')) await new Promise((go) => setTimeout(go, 10));
  yield 'c';
}
export const note = (text) => (writeFileSync('served ' + fatal(text), ''), text);
export const append = { args: { list: [{ n: 0 }] }, run: (_, { list }) => list.push(0) + list[0].n++ };
/** Computes until two processes are at it together. */
export function meet(text) {
  writeFileSync('here ' + text, '');
  while (!existsSync('here a') || !existsSync('here b'));
  return text;
}
/** Waits, without computing, until many calls are under way. */
let waiting = [];
export const crowd = (text) =>
  new Promise((go) => waiting.push(() => go(text)) >= 8 && waiting.forEach((each) => each()));
/** Waits only briefly, and says how many calls were under way. */
let napping = 0;
export const nap = () => (napping++, new Promise((go) => setTimeout(() => go(napping--), 10)));
`;
const numbers = (count) => Array.from({ length: count }, (_, n) => `${n}\n`).join('');
const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');

function farm(t, machine, settings, piped, ...args) {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS, 'd.toml': settings });
  const flags = ['--lines', '--module', 'caps.mjs', '--deploy', 'd.toml', ...args];
  return stage.run(machine, flags, { stdin: { piped } });
}

for (const extensions of ['on', 'off']) {
  test(`workers keep the order, with extensions ${extensions}`, async (t) => {
    const stage = new Stage(t);
    stage.write({ 'caps.mjs': CAPS });
    const piped = numbers(extensions === 'on' ? 20_000 : 500).replaceAll('1', 'one');
    const options = { stdin: { piped }, env: { CAPDAG_EXTENSIONS: extensions } };
    const flags = ['--lines', '--module', 'caps.mjs', '--workers', '3'];
    (await stage.run('l -> shout -> s', flags, options)).gave(piped.toUpperCase());
  });
}

test('on demand, a worker that computes is not given all the items', async (t) => {
  (await farm(t, 'l -> meet -> out', '[steps.meet]\nworkers = 2', 'a\nb\n')).gave('a\nb\n');
});

test('a function that waits is not held to one item for each worker', async (t) => {
  (await farm(t, 'l -> crowd -> out', '[steps."*"]\nworkers = 2', numbers(60))).gave(numbers(60));
});

test('nor is one that waits only briefly', async (t) => {
  const run = await farm(t, 'l -> nap -> out', '[steps.nap]\nworkers = 2', numbers(300));
  assert.ok(Math.max(...run.stdout.split('\n').map(Number)) > 2, run.stderr);
});

test('round robin deals in the order of the items, whichever is ready first', async (t) => {
  const settings = '[steps.out]\nworkers = 3\nemit = "round_robin"';
  const run = await farm(t, 'l -> jitter -> j\nj -> pid -> out', settings, numbers(300));
  const pids = run.stdout.match(/ \d+/g);
  assert.equal(new Set(pids).size, 3);
  assert.deepEqual(
    pids,
    Array.from({ length: 300 }, (_, n) => pids[n % 3]),
  );
});

test("a key's items reach one worker, one at a time and in order", async (t) => {
  const rows = Array.from({ length: 1500 }, (_, n) => ({ user: `u${n % 7}`, n }));
  const settings = '[steps.out]\nworkers = 3\nemit = "key"\nkey = "user"';
  const machine = 'l -> jitter -> j\nj -> json-rows -> r\nr -> collect -> all\nall -> nth -> out';
  const run = await farm(t, machine, settings, jsonLines(rows));
  run.gave(jsonLines(rows.map(({ user, n }) => [user, n, Math.floor(n / 7)])));
});

test('a key may be a dotted path', async (t) => {
  const rows = Array.from({ length: 40 }, (_, n) => ({ user: `u${n % 2}`, n, by: { id: n % 2 } }));
  const settings = '[steps.out]\nworkers = 3\nemit = "key"\nkey = "by.id"';
  const machine = 'l -> json-rows -> r\nr -> collect -> all\nall -> nth -> out';
  const run = await farm(t, machine, settings, jsonLines(rows));
  run.gave(jsonLines(rows.map(({ user, n }) => [user, n, Math.floor(n / 2)])));
});

test('an item that is tried again is not overtaken by those of its key', async (t) => {
  const rows = Array.from({ length: 60 }, (_, n) => ({ user: `u${n % 3}`, n }));
  const settings = '[steps.out]\nworkers = 2\nemit = "key"\nkey = "user"';
  const machine = 'l -> json-rows -> r\nr -> collect -> all\nall -> shaky{retry=1} -> out';
  const run = await farm(t, machine, settings, jsonLines(rows));
  run.gave(jsonLines(rows.map(({ user, n }) => [user, n, Math.floor(n / 3)])));
  assert.equal(run.events('retried').length, 3);
});

for (const extensions of ['on', 'off']) {
  test(`the death of a key's worker fails the run under any policy, with extensions ${extensions}`, async (t) => {
    const stage = new Stage(t);
    stage.write({
      'caps.mjs': CAPS,
      'd.toml': '[steps.out]\nworkers = 2\nemit = "key"\nkey = "user"',
      'rows.jsonl': jsonLines(Array.from({ length: 8 }, (_, n) => ({ user: 'u', n }))),
    });
    const flags = ['rows.jsonl', '--module', 'caps.mjs', '--deploy', 'd.toml', '--keep-going'];
    const env = { CAPDAG_EXTENSIONS: extensions };
    const run = await stage.run('f -> json-rows -> r\nr -> diesOnce{retry=2} -> out', flags, {
      env,
    });
    run.failed(1, 'the state of its keys is lost');
    assert.ok(numbers(2).startsWith(run.stdout), run.stdout);
  });
}

test("a key's worker that is killed between items is not replaced in silence", async (t) => {
  const stage = new Stage(t);
  stage.write({
    'caps.mjs': 'export const pid = () => process.pid;',
    'd.toml': '[steps.out]\nworkers = 2\nemit = "key"\nkey = "k"',
  });
  const flags = ['--lines', '--module', 'caps.mjs', '--deploy', 'd.toml', '--keep-going'];
  const run = stage.start('l -> pid -> out', flags, { stdin: 'open' });
  run.send('{"k":1}\n');
  const pid = Number(await run.line());
  process.kill(pid, 'SIGKILL');
  await stage.eventually(() => !stage.survivors().includes(pid));
  run.closeStdin('{"k":1}\n');
  (await run.ended()).failed(1, 'the state of its keys is lost');
});

test('a key that cannot be read is a failure like any other, under retry too', async (t) => {
  const settings = '[steps.out]\nworkers = 2\nemit = "key"\nkey = "k"';
  const deep = `{"k":${'['.repeat(20_000)}${']'.repeat(20_000)}}`;
  const run = await farm(
    t,
    'l -> shout{retry=1,on_error=absent} -> out',
    settings,
    `${deep}\n{"k":1}\n`,
  );
  assert.deepEqual([run.code, run.stdout], [3, '{"K":1}\n']);
});

test('an item without the key fails by itself', async (t) => {
  const settings = '[steps.out]\nworkers = 2\nemit = "key"\nkey = "user"';
  const piped = '{"user":"a","n":0}\n{"n":1}\n';
  const run = await farm(
    t,
    'l -> json-rows -> r\nr -> collect -> all\nall -> nth -> out',
    settings,
    piped,
    '--keep-going',
  );
  run.gave('["a",0,0]\n', 3);
  assert.equal(run.events('dropped')[0].code, 'MISSING_KEY');
});

test('with one worker more, a key either stays or goes to the new one', () => {
  const keys = Array.from({ length: 2000 }, (_, n) => `key ${n}`);
  const moved = keys.filter((key) => bucketOf(key, 4) !== bucketOf(key, 5));
  assert.ok(moved.every((key) => bucketOf(key, 5) === 4));
  assert.ok(moved.length > 320 && moved.length < 480, `${moved.length} of 2000 moved`);
});

test('keys that are equal objects go to one worker', () => {
  for (let n = 0; n < 20; n++) assert.equal(bucketOf({ n, m: 1 }, 8), bucketOf({ m: 1, n }, 8));
});

test('first_come passes results on as they finish', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'd.toml': '[steps.out]\ncollect = "first_come"' });
  const run = stage.start('l -> hold -> out', ['--lines', '--deploy', 'd.toml', ...PUPPET], {
    stdin: { piped: 'a\nb\n' },
  });
  stage.release('b');
  assert.equal(await run.line(), 'b');
  stage.release('a');
  (await run.ended()).gave('b\na\n');
});

test('first_come is refused where results are zipped, even after a second map', async (t) => {
  const machine =
    'l -> shout -> s\ns -> collect -> all\nall -> tag -> g\n(g, other=l) -> pair -> p';
  const run = await farm(t, machine, '[steps.s]\ncollect = "first_come"', 'a\n', ...PUPPET);
  run.failed(1, 'first_come', 'm.machine:4');
});

test("a worker's death drops only the item that caused it", async (t) => {
  const run = await farm(
    t,
    'l -> fatal -> out',
    '[steps.out]\nworkers = 2',
    numbers(1500),
    '--keep-going',
  );
  run.gave(numbers(1500).replace('\n700\n', '\n'), 3);
  assert.deepEqual(
    run.events('dropped').map(({ item }) => item),
    [700],
  );
});

test("a worker's death spares a step of the same module that is not farmed", async (t) => {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS, 'd.toml': '[steps.out]\nworkers = 2\nemit = "round_robin"' });
  const flags = ['--input', 'd=x', '--module', 'caps.mjs', '--deploy', 'd.toml', '--keep-going'];
  (await stage.run('d -> source -> s\ns -> note -> out', flags)).gave('a\nb\nc\n', 3);
});

test('a key is found in a file that starts with a BOM', async (t) => {
  const stage = new Stage(t);
  const settings = '[steps.out]\nworkers = 2\nemit = "key"\nkey = "user"';
  stage.write({ 'caps.mjs': CAPS, 'd.toml': settings, 'in/a.json': '\ufeff{"user":"a","n":1}' });
  const flags = ['in', '--module', 'caps.mjs', '--deploy', 'd.toml', '-o', 'o'];
  const run = await stage.run('r -> nth -> out', flags);
  assert.equal(run.code, 0, run.stderr);
  assert.deepEqual(JSON.parse(stage.read('o/a.out.json')), ['a', 1, 0]);
});

test('no item of a batch sees what another did to an argument', async (t) => {
  (await farm(t, 'l -> append -> out', '[steps.out]', numbers(500))).gave('2\n'.repeat(500));
  const large = `list=${JSON.stringify(Array.from({ length: 600 }, () => ({ n: 0 })))}`;
  const run = await farm(t, 'l -> append -> out', '[steps.out]', numbers(500), '--arg', large);
  run.failed(1, 'not extensible');
});

test('a mistake in [steps] is named, with its line', async (t) => {
  const mistakes = {
    '[steps.uot]\nworkers = 2': ['matches no step', 'did you mean `out`'],
    '[steps.out]\nwrokers = 2': ['d.toml:2', 'workers'],
    '[steps.out]\nemit = "round-robin"': ['round_robin'],
    '[steps.out]\nemit = "key"': ['key = "FIELD"'],
    '[steps.out]\nworkers = 9999': ['at most 256'],
  };
  const runs = Object.entries(mistakes).map(async ([settings, words]) => {
    (await farm(t, 'l -> shout -> out', settings, '')).failed(1, ...words);
  });
  await Promise.all(runs);
});
