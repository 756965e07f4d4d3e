import assert from 'node:assert/strict';
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';

import {
  followItem,
  listValues,
  type Tried,
  triedValues,
  tryMachine,
  type TryRequest,
} from '../../src/ui/api/try.js';
import { Stage } from '../support/stage.js';
import { Served } from './served.js';

const MODULE = { 'capdag.toml': 'modules = ["caps.mjs"]\n' };

async function serve(t: TestContext, files: Record<string, string | Buffer> = {}) {
  const stage = new Stage(t);
  stage.write(files);
  const served = await (await Served.start(stage)).trusted();

  /** `sample` gives each input a text, or after `@` a path. */
  const requestOf = (text: string, sample: Record<string, string>, more = {}): TryRequest => ({
    path: 'm.machine',
    text,
    inputs: Object.entries(sample).map(([name, value]) =>
      value.startsWith('@')
        ? { name, kind: 'path', value: value.slice(1) }
        : { name, kind: 'text', value },
    ),
    ...more,
  });
  const attempt = async (text: string, sample = {}, more: Partial<TryRequest> = {}) =>
    looking(await served.call(tryMachine, requestOf(text, sample, more)));

  function looking(tried: Tried) {
    const { id } = tried;
    const list = (name: string, more = {}) => {
      const step = tried.steps.findIndex((each) => each.name === name);
      return served.call(listValues, { id, step, ...more });
    };
    /** By step, what became of the item of a step's nth value. `~` is shared, and `<` a source. */
    async function follow(name: string, nth: number) {
      const { id: value } = (await list(name)).values[nth]!;
      const { steps } = await served.call(followItem, { id, value });
      const story: Record<string, string> = {};
      for (const [at, { leftOut, failed, skipped, empty, unfinished }] of steps.entries()) {
        const { name } = tried.steps[at]!;
        const marked = (await list(name, { value })).values.filter(({ relation }) => relation);
        const marks = { own: '', shared: '~', source: '<' };
        const fates = Object.entries({ leftOut, failed, skipped, empty, unfinished });
        const parts = [
          ...marked.map(({ relation, preview }) => marks[relation!] + preview.trim()),
          ...fates.flatMap(([fate, count]) => (count > 0 ? `(${fate})` : [])),
        ];
        if (parts.length > 0) story[name] = parts.join(' ');
      }
      return story;
    }
    const previews = async (name: string) => (await list(name)).values.map((v) => v.preview);
    const ran = tried.steps.flatMap(({ name, alias, done, reused }) =>
      alias && done > reused ? name : [],
    );
    return { ...tried, list, follow, previews, ran };
  }
  return { stage, served, requestOf, attempt };
}

test('an item is followed through nested maps, filters and steps that collect it', async (t) => {
  const { attempt } = await serve(t, {
    'docs/a.txt': 'one two\nOne x\n',
    'docs/b.txt': 'x\ntwo\n',
  });
  const machine = `doc -> lines -> line
    line -> words -> word
    word -> upper -> loud
    (loud, pattern="O") -> grep -> kept
    (kept, sep="+") -> join -> joined
    kept -> collect -> all
    all -> sort -> sorted
    (sorted, n=2) -> take -> first
    first -> lower -> low
    low -> count -> n`;
  const tried = await attempt(machine, { doc: '@docs' });
  assert.deepEqual(tried.problems, []);
  const one = {
    ...{ doc: '<one two\nOne x', line: '<One x', word: 'One', loud: 'ONE', kept: 'ONE' },
    ...{ joined: 'ONE', all: 'ONE', sorted: 'ONE', first: 'ONE', low: 'one', n: '~2' },
  };
  assert.deepEqual(await tried.follow('word', 2), one);
  assert.deepEqual(await tried.follow('low', 1), one);
  assert.deepEqual(await tried.follow('word', 1), {
    ...{ doc: '<one two\nOne x', line: '<one two', word: 'two', loud: 'TWO', kept: 'TWO' },
    ...{ joined: '~ONE+TWO', all: 'TWO', sorted: 'TWO', first: '(leftOut)' },
  });
  assert.deepEqual(await tried.follow('line', 2), {
    ...{ doc: '<x\ntwo', line: 'x', word: 'x', loud: 'X', kept: '(leftOut)', joined: '' },
  });
  const labels = (await tried.list('sorted')).values.map(({ label }) => label);
  assert.deepEqual(labels, ['a.txt › 0 › 0', 'a.txt › 1 › 0', 'a.txt › 0 › 1', 'b.txt › 1 › 0']);
});

test('values stay with their item when calls end out of order, fail or give nothing', async (t) => {
  const { attempt } = await serve(t, {
    ...MODULE,
    'caps.mjs': `
      const wait = (text) => new Promise((go) => setTimeout(go, (text.length * 7 + text.at(-1).charCodeAt()) % 5));
      export const parts = { out: { type: 'text', sequence: true }, async *run(text) {
        for (let at = 0; at < Number(text.at(-1)) % 4; at++) yield (await wait(text), text + '.' + at);
      } };
      export const moody = { out: { type: 'text', optional: true }, async run(text, _, call) {
        await wait(text);
        call.log('info', 'saw ' + text);
        if (/[37]\\.1$/.test(text)) throw new Error('no ' + text);
        return /6\\.0$/.test(text) ? undefined : text + 'm';
      } };
      export const pair = { args: { other: { required: true } }, run: (text, { other }) => text + '&' + other };
      export const total = { args: { of: { required: true } }, run: (text, { of }) => text + '/' + of };`,
  });
  const machine = `n -> parts -> part
    part -> moody -> mood
    (mood, other=part) -> pair -> both
    (both, pattern="2\\\\.1", invert=true) -> grep -> kept
    kept -> collect -> all
    (all, descending=true) -> sort -> sorted
    sorted -> count -> size
    (sorted, of=size) -> total -> last
    (mood, of=size) -> total -> again`;
  const numbers = Array.from({ length: 24 }, (_, at) => `#${at + 10}`);
  // The second time, what is reused and what is made come in another order.
  for (const given of [numbers.filter((_, at) => at % 3 === 0), numbers]) {
    const tried = await attempt(machine, { n: given.join('\n') }, { lines: true });
    assert.deepEqual(tried.problems, []);
    const [size] = await tried.previews('size');
    for (const [at, part] of (await tried.previews('part')).entries()) {
      const start = { n: `<${part.slice(0, 3)}`, part };
      const both = `${part}m&${part}`;
      const later = { size: `~${size}`, last: `${both}/${size}`, again: `${part}m/${size}` };
      const story = await tried.follow('part', at);
      if (/[37]\.1$/.test(part)) assert.deepEqual(story, { ...start, mood: '(failed)' });
      else if (/6\.0$/.test(part))
        assert.deepEqual(story, { ...start, mood: '(empty)', both: '(skipped)' });
      else if (/2\.1$/.test(part)) {
        const rest = { kept: '(leftOut)', size: `<${size}`, again: later.again };
        assert.deepEqual(story, { ...start, mood: `${part}m`, both, ...rest });
      } else {
        const kept = { both, kept: both, all: both, sorted: both };
        assert.deepEqual(story, { ...start, mood: `${part}m`, ...kept, ...later });
      }
    }
    const failed = (await tried.list('mood')).calls.filter(({ failure }) => failure);
    assert.ok(failed.length > 0);
    for (const { item, failure, printed } of failed) {
      assert.ok(failure!.message.includes(`no ${item!.preview}`));
      assert.deepEqual(printed, [`saw ${item!.preview}`]);
    }
  }
});

test('partners in a zip stay together past a dropped item, with values too large for memory', async (t) => {
  const { attempt } = await serve(t, {
    ...MODULE,
    'caps.mjs': `export const pad = (text) => { if (text === 'b') throw new Error('no'); return text.padEnd(200_000); };
      export const pair = { args: { other: { required: true } }, run: (text, { other }) => text.trim() + other };`,
    'in/1.txt': 'a\nb\n',
    'in/2.txt': 'c\nd\n',
  });
  const machine = `left -> pad -> wide
    wide -> collect -> all
    right -> words -> word
    (all, other=word) -> pair -> both
    (input=both, input=word) -> merge -> merged
    left -> identity -> copy`;
  const tried = await attempt(machine, { left: '@in', right: '1 2 3 4' }, { lines: true });
  assert.deepEqual(tried.problems, []);
  const { wide, all, ...story } = await tried.follow('left', 2);
  assert.match(`${wide}${all}`, /^c +…c +…$/);
  const partner = { right: '<1 2 3 4', word: '<3' };
  assert.deepEqual(story, { left: 'c', copy: 'c', ...partner, both: 'c3', merged: 'c3' });
  assert.equal((await tried.follow('word', 3)).left, '<d');
  assert.equal((await tried.follow('word', 1)).both, undefined);
});

test('a filter that `take` has ended early is not said to have left an item out', async (t) => {
  const { attempt } = await serve(t, {
    ...MODULE,
    'caps.mjs': `export const slow = (text) => new Promise((go) => setTimeout(go, text === 'a3' ? 50 : 0, text));`,
  });
  const machine = `x -> slow -> y
    y -> count -> n
    (y, pattern="a") -> grep -> kept
    (kept, n=1) -> take -> first`;
  const tried = await attempt(machine, { x: 'b1\na2\na3' }, { lines: true });
  assert.equal((await tried.follow('x', 0)).kept, '(leftOut)');
  assert.match((await tried.follow('x', 2)).kept!, /^(a3|\(unfinished\))$/);
});

test("a row of a table is followed, and a cap's own filter is not guessed at", async (t) => {
  const { attempt, served } = await serve(t, {
    ...MODULE,
    'caps.mjs': `export const last = { in: { type: 'json', sequence: true }, out: { type: 'json', sequence: true }, run: (all) => all.slice(-1) };`,
    'data/t.csv': 'id,n,file\na,1,x.txt\nb,5,y.txt\nc,5,x.txt\nd,9,x.txt\n',
    'data/x.txt': 'ex',
    'data/y.txt': 'why',
  });
  const machine = `table -> csv-rows -> row
    (row, field="n", above=2) -> where -> big
    (big, fields="n") -> pick -> only
    only -> last -> one
    (big, field="file") -> open -> file`;
  const tried = await attempt(machine, { table: '@data/t.csv' }, { items: 3 });
  assert.deepEqual(tried.notes, ['data/t.csv was cut after 3 items']);
  const { table, ...story } = await tried.follow('only', 0);
  const row = '{"id":"b","n":"5","file":"y.txt"}';
  assert.equal(table, '<id,n,file\na,1,x.txt\nb,5,y.txt\nc,5,x.txt');
  assert.deepEqual(story, { row, big: row, only: '{"n":"5"}', one: '~{"n":"5"}', file: 'why' });

  const look = (id: unknown) => served.call(triedValues.content, { id: `${tried.id}/${id}` });
  const { page } = await look((await tried.list('big')).table);
  assert.deepEqual(
    page!.rows.map(({ cells }) => cells[0]),
    ['b', 'c'],
  );
  assert.equal((await look((await tried.list('file')).values[0]!.id)).name, 'file.txt');
  assert.equal((await served.ask(triedValues.bytes, { id: `${tried.id}/../..` })).status, 404);
});

test('only changed steps run again, and nothing is left in the project or the home', async (t) => {
  const files = {
    'capdag.toml':
      'modules = ["caps.mjs"]\n[commands.tag]\nrun = ["sh", "tag.sh"]\nin = "text"\nout = "text"\n',
    'caps.mjs': 'export const mark = (text) => text + "!";',
    'tag.sh': 'sed "s/^/a:/"',
    'in.txt': 'x\ny\nz\n',
  };
  const { stage, served, attempt } = await serve(t, files);
  const machine = (to: string) =>
    `l -> upper -> u\nu -> mark -> m\nm -> tag -> g\n(g, pattern=":", with="${to}") -> replace -> r`;
  const again = (to: string, more = {}) =>
    attempt(machine(to), { l: '@in.txt' }, { lines: true, items: 2, ...more });
  assert.deepEqual((await again('-')).ran, ['u', 'm', 'g', 'r']);
  assert.deepEqual((await again('-')).ran, []);
  assert.deepEqual((await again('=')).ran, ['r']);
  stage.write({ 'tag.sh': (files['tag.sh'] = 'sed "s/^/b:/"') });
  assert.deepEqual((await again('=')).ran, ['g', 'r']);
  stage.write({ 'caps.mjs': (files['caps.mjs'] = 'export const mark = (text) => text + "?";') });
  const edited = await again('=');
  assert.deepEqual(edited.ran, ['m', 'g', 'r']);
  assert.deepEqual(
    (await edited.previews('r')).map((text) => text.trim()),
    ['b=X?', 'b=Y?'],
  );
  assert.deepEqual((await again('=', { isFresh: true })).ran, ['u', 'm', 'g', 'r']);

  served.running.ctrlC();
  await served.running.ended();
  assert.deepEqual(stage.files('.'), files);
  assert.deepEqual(readdirSync(stage.tmp), []);
  for (const name of ['history', 'results'])
    assert.ok(!existsSync(join(stage.env.CAPDAG_HOME!, name)), name);
});

test('a command that fails shows what it printed for that item, without secrets', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'capdag.toml': `secrets = ["TOKEN"]\n[commands.check]\nin = "text"\nout = "text"
      run = ["sh", "-c", 'read -r x; echo "checking $x with $TOKEN" >&2; [ "$x" != b ] && echo ok']`,
  });
  const served = await Served.start(stage, [], { env: { TOKEN: 'very-secret-words' } });
  const inputs = [{ name: 'x', kind: 'text' as const, value: 'a\nb\nc' }];
  const request = { path: 'm.machine', text: 'x -> check -> y', inputs, lines: true };
  const { id, steps } = await (await served.trusted()).call(tryMachine, request);
  assert.deepEqual([steps[1]!.done, steps[1]!.failed], [2, 1]);
  const { calls } = await served.call(listValues, { id, step: 1, value: 1 });
  assert.deepEqual(
    calls.map(({ item }) => item!.preview),
    ['b'],
  );
  assert.match(calls[0]!.printed.join(), /^checking b with /);
  assert.ok(!JSON.stringify(calls).includes('very-secret-words'));
});

test('a try ends on a live source, at its limits, and when its client leaves', async (t) => {
  const { stage, served, requestOf, attempt } = await serve(t, {
    ...MODULE,
    'caps.mjs': `import { writeFileSync } from 'node:fs';
      const sequence = { type: 'text', sequence: true, streaming: true };
      export const ticks = { in: 'void', out: sequence, async *run() {
        for (let at = 0; ; at++) yield (await new Promise((go) => setTimeout(go, 5)), 't' + at);
      } };
      export const flood = { out: sequence, *run() { for (;;) yield 'x'; } };
      export const hang = (text) => text === 'a' ? text : new Promise(() => {
        writeFileSync('pid', String(process.pid));
        setInterval(() => {}, 1000);
      });`,
  });
  const live = await attempt(
    '() -> ticks -> t\nt -> upper -> u\nu -> count -> n',
    {},
    { items: 3 },
  );
  assert.deepEqual([live.problems, live.notes], [[], ['the live source was stopped']]);
  assert.deepEqual(await live.follow('t', 2), { t: 't2', u: 'T2', n: `~${live.steps[0]!.values}` });

  const flooded = await attempt('x -> flood -> y\n(y, n=1000000) -> take -> z', { x: 'a' });
  assert.match(flooded.problems[0]!.message, /made more than 100,000 values/);

  const hanging = requestOf('x -> hang -> y', { x: 'a\nb' }, { lines: true });
  const leaving = new AbortController();
  const headers = { authorization: `Bearer ${served.token}`, 'content-type': 'application/json' };
  const asked = fetch(served.origin + tryMachine.path, {
    ...{ method: 'POST', headers, body: JSON.stringify(hanging), signal: leaving.signal },
  });
  assert.ok(await stage.eventually(() => stage.files('.').pid));
  leaving.abort();
  await assert.rejects(asked);
  assert.ok(await stage.eventually(() => !existsSync(`/proc/${stage.read('pid')}`)));

  const slow = await served.call(tryMachine, { ...hanging, seconds: 1 });
  assert.match(slow.problems[0]!.message, /took more than 1 second/);
});

test('open arguments can be given, and a bad machine or sample is explained', async (t) => {
  const { stage, served, requestOf, attempt } = await serve(t, { 'in/a.txt': 'a', '.env': 'K=1' });
  const args = [{ name: 'y.pattern', kind: 'text' as const, value: 'a' }];
  assert.deepEqual(
    await (await attempt('x -> replace -> y', { x: 'ab' }, { args })).previews('y'),
    ['b'],
  );
  const problemOf = async (text, sample) => (await attempt(text, sample)).problems[0]!.message;
  assert.match(await problemOf('x -> replace -> y', { x: 'ab' }), /pattern/);
  assert.match(await problemOf('x -> uper -> y', { x: 'ab' }), /uper/);
  assert.match(await problemOf('x -> upper -> y', {}), /has no value/);

  const outside = new Stage(t);
  outside.write({ 'a.txt': 'words' });
  symlinkSync(outside.path('a.txt'), stage.path('in/link.txt'));
  stage.fifo('pipe');
  assert.match(await problemOf('x -> upper -> y', { x: '@in/*.txt' }), /outside/);
  for (const path of ['.env', 'in/link.txt', '../a', 'pipe', 'missing', '']) {
    const { status } = await served.ask(
      tryMachine,
      requestOf('x -> upper -> y', { x: `@${path}` }),
    );
    assert.equal(status, 400, path);
  }
});
