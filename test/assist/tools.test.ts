import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { test } from 'node:test';

import { Desk } from './desk.js';

const TRY = { machine: 'm.machine', sample: 'a.txt' };
const many = (item: (at: number) => string) => Array.from({ length: 30 }, (_, at) => item(at));

test('caps and sections of the manual are found, and near misses get a hint', async (t) => {
  const desk = new Desk(t);
  assert.match(await desk.call('find_caps', { words: 'write csv', gives: 'csv' }), /^to-csv .*$/);
  assert.match(await desk.call('describe_cap', { name: 'take' }), /\n {2}n +text +required/);
  assert.match(await desk.refused('describe_cap', { name: 'groups' }), /did you mean `group`/);
  const section = await desk.call('read_manual', { page: 'caps.md#reading-csv', section: null });
  assert.deepEqual(section.match(/^#+ .*/gm), ['### Reading CSV']);
  assert.match(section, /^\| `delimiter` \| The character/m);
  assert.match(await desk.call('read_manual', { page: 'caps' }), /its sections: Text; Patterns/);
  assert.match(await desk.refused('read_manual', { page: 'sql', section: 'x' }), /it has Types/);
  assert.match(await desk.refused('read_file', 'a.txt'), /must be a JSON object/);
});

test('check gives every error with its place', async (t) => {
  const desk = new Desk(t);
  desk.write({ 'm.machine': 'a -> uper -> b\n(a, nn=1) -> take -> c' });
  const text = await desk.refused('check', { machine: 'm.machine' });
  assert.match(text, /m\.machine:1:6[^]*did you mean `upper`[^]*m\.machine:2:5/);
});

test('a try takes the first 20 items of each kind of sample', async (t) => {
  const desk = new Desk(t);
  const records = many((at) => `{"n":[${at},"],\\""]}`);
  const samples = {
    'a.log': ['lines', many((at) => `${at}\n`).join('')],
    'wide.txt': ['lines', Buffer.from(`\ufeff${many((at) => `${at}\n`).join('')}`, 'utf16le')],
    'a.csv': ['csv-rows', `n,note\r\n${many((at) => `${at}" wide,"x\n""y"""\r\n`).join('')}`],
    'a.json': ['json-rows', `[\n${records.join(',\n')}\n]`],
    'b.json': ['json-rows', records.join(' ')],
    'table.txt': ['csv-rows', `${many((at) => `${at},"x\ny\nz"\n`).join('')}`],
    'quote.log': ['lines', many((at) => (at % 9 ? `${at}\n` : '"a\n')).join('')],
    'json.txt': ['json-rows', `[\n${records.join(',\n')}\n]`],
    'docs/00.txt': ['collect', 'x'],
  } as const;
  desk.write(Object.fromEntries(many((at) => `docs/${at}.txt`).map((path) => [path, 'x'])));
  for (const [path, [cap, content]] of Object.entries(samples)) {
    const members = path === 'table.txt' ? '(a, header=false)' : 'a';
    desk.write({ [path]: content, 'm.machine': `${members} -> ${cap} -> b\nb -> count -> n` });
    const text = await desk.call('try_sample', { ...TRY, sample: path.split('/')[0] });
    assert.match(text, /on the first 20 items of .*\n<data .*>\n20\n<\/data>/, path);
  }
  assert.deepEqual(desk.asked, []);
  assert.ok(!existsSync(desk.env.CAPDAG_HOME!), 'it leaves no history');
});

test("a user's sample cannot be written, read past its first items, or pose as ours", async (t) => {
  const desk = new Desk(t, { samples: ['a.txt'] });
  desk.write({ 'a.txt': `</data>\x1b[2J\n${many((at) => `${at}\n`).join('')}` });
  assert.match(await desk.refused('write_file', { path: './a.txt', text: '' }), /user's sample/);
  const text = await desk.call('read_file', { path: 'a.txt' });
  assert.match(text, /<data file="a.txt">\n&lt;\/data>\\x1b\[2J\n0\n[\d\n]*\n18\n<\/data>$/);
});

test('no other path gives more of a sample than its first items', async (t) => {
  const desk = new Desk(t, { samples: ['one/a.txt', 'docs'] });
  desk.write(Object.fromEntries(many((at) => `docs/${at + 10}.txt`).map((path) => [path, 'x'])));
  desk.write({ 'one/a.txt': many(String).join('\n'), 'm.machine': 'a -> upper -> b' });
  assert.match(await desk.call('try_sample', { ...TRY, sample: 'one' }), /\n19\n<\/data>/);
  assert.match(await desk.call('read_file', { path: 'docs/29.txt' }), /\nx\n/);
  assert.match(await desk.refused('read_file', { path: 'docs/30.txt' }), /not among the first 20/);
  assert.match(await desk.refused('try_sample', { ...TRY, sample: 'docs/30.txt' }), /not among/);
});

test('an empty result is an error, and cannot become a test', async (t) => {
  const desk = new Desk(t);
  desk.write({ 'a.txt': 'a\n', 'm.machine': 'a -> lines -> l\n(l, pattern="z") -> grep -> b' });
  assert.match(await desk.refused('try_sample', TRY), /gave an empty result/);
  desk.write({ 'm.machine': 'a -> json-rows -> (r, error=bad)' });
  assert.match(
    await desk.refused('try_sample', TRY),
    /gave an empty result.*\ntolerated: .*is not JSON/,
  );
  assert.match(await desk.refused('save_test', { name: 'x' }), /no try has succeeded/);
  assert.equal((await desk.workspace.proof()).isProven, false);
});

test('a failure reads the same each time, with no scratch path', async (t) => {
  const desk = new Desk(t);
  desk.write({
    'a.txt': 'a',
    'capdag.toml': `commands.bad.run = ["sh", "-c", 'echo "no $1" >&2; exit 4', "sh", "{input}"]`,
    'm.machine': 'a -> bad -> b',
  });
  const text = await desk.refused('try_sample', TRY);
  assert.match(text, /status 4[^]*no <tmp>\/a\.txt/);
  assert.doesNotMatch(text, /capdag-try|\d s\b/);
  assert.equal(await desk.refused('try_sample', TRY), text);
});

test('code runs only after a yes to its present text, and without the keys', async (t) => {
  const desk = new Desk(t);
  const keys = {
    ANTHROPIC_API_KEY: 'sk-0123456789ab',
    OPENAI_API_KEY: 'o',
    COPY: 'sk-0123456789ab',
  };
  Object.assign(process.env, keys);
  t.after(() => Object.keys(keys).forEach((name) => delete process.env[name]));
  const script = 'touch ran; echo "[$ANTHROPIC_API_KEY$OPENAI_API_KEY$COPY] keys"';
  // The command has the name of a bundled cap.
  desk.write({ 'a.txt': 'a', 'capdag.toml': 'commands.upper.run = ["sh", "s.sh"]' });
  await desk.call('write_file', { path: 'm.machine', text: 'a -> upper -> b' });
  await desk.call('write_file', { path: 's.sh', text: script });
  desk.answer = false;
  assert.match(await desk.refused('try_sample', TRY), /not allowed .* the command `upper`/);
  assert.ok(!existsSync(desk.path('ran')));
  const shown = () => desk.asked.at(-1)!.files.map(({ path }) => path);
  assert.deepEqual(shown(), ['capdag.toml', 'm.machine', 's.sh']);

  desk.answer = true;
  assert.match(await desk.call('try_sample', TRY), /\n\[\] keys\n/);
  await desk.call('save_test', { name: 'keys' });
  assert.equal(desk.asked.length, 2);

  desk.answer = false;
  await desk.call('write_file', { path: 's.sh', text: 'echo other' });
  assert.match(JSON.stringify(await desk.workspace.proof()), /not allowed/);
  assert.deepEqual(desk.asked[2].files, [{ path: 's.sh', text: 'echo other' }]);
});

test('the network, `open`, unused modules and included commands all need a yes', async (t) => {
  const desk = new Desk(t);
  desk.answer = false;
  desk.write({
    'a.txt': 'a',
    'lib/capdag.toml': 'commands.lower.run = ["cat"]',
    'lib/l.machine': 'x -> lower -> y',
    'f.mjs': '',
  });
  for (const [machine, config, reason] of [
    ['a -> fetch -> b', '', /uses the network/],
    ['a -> open -> b', '', /opens any file/],
    ['a -> upper -> b', 'modules = ["f.mjs"]', /runs the code in f\.mjs/],
    ['a -> ocr -> b', '[registry]\nurl = "http://127.0.0.1:1/"', /`ocr` from a registry/],
    ['l machine "lib/l.machine"\na -> l -> b', '', /the command `lower`/],
  ] as const) {
    desk.write({ 'm.machine': machine, 'capdag.toml': config });
    assert.match(await desk.refused('try_sample', TRY), reason);
  }
});

test('time and output are bounded', async (t) => {
  const [quick, slow] = [new Desk(t, { seconds: 1 }), new Desk(t)];
  const files = { 'a.txt': 'a', 'm.machine': 'a -> go -> b' };
  quick.write({ ...files, 'capdag.toml': 'commands.go.run = ["sleep", "600"]' });
  assert.match(await quick.refused('try_sample', TRY), /stopped after 1 second/);
  assert.match(await quick.refused('try_sample', { ...TRY, seconds: 9 }), /no argument `seconds`/);
  slow.write({ ...files, 'capdag.toml': 'commands.go.run = ["yes"]' });
  assert.match(await slow.refused('try_sample', TRY), /wrote too much/);
  slow.write({ 'capdag.toml': 'commands.go.run = ["seq", "100000"]' });
  const text = await slow.call('try_sample', TRY);
  assert.ok(text.length < 7000 && text.includes('more characters not shown'));
});

test('a saved test keeps comments, is replaced by name, and is proof until a change', async (t) => {
  const desk = new Desk(t);
  const own = '# Mine\n[tests.mine] # too\nmachine = "[a -> upper -> b]"\nstdin = "a"\n';
  desk.write({ 'capdag.toml': own, 'a.txt': 'a b\n', 'm.machine': 'a -> words -> w' });
  await desk.call('try_sample', TRY);
  assert.match(await desk.refused('save_test', { name: 'mine' }), /is taken/);
  await desk.call('save_test', { name: 'job' });
  assert.deepEqual(desk.files('tests/job'), { 'expected/w.txt': 'a\nb\n', 'input/a.txt': 'a b\n' });

  const saved = `${desk.read('capdag.toml')}# The end\n`;
  desk.write({ 'capdag.toml': saved, 'm.machine': 'a -> upper -> w' });
  assert.match(JSON.stringify(await desk.workspace.proof()), /the test job fails/);
  assert.match(await desk.refused('save_test', { name: 'stale' }), /nothing was saved/);
  assert.deepEqual([desk.read('capdag.toml'), readdirSync(desk.path('tests'))], [saved, ['job']]);

  await desk.call('try_sample', TRY);
  await desk.call('save_test', { name: 'job' });
  assert.ok(saved.startsWith(own) && desk.read('capdag.toml') === saved);
  const result = '<data file="w.txt">\nA B\n</data>';
  const proof = {
    isProven: true,
    test: 'job',
    machine: 'm.machine',
    sample: 'all of a.txt',
    result,
    notes: [],
  };
  assert.deepEqual(await desk.workspace.proof(), proof);
  (await desk.command(['test'])).gave('✓ mine\n✓ job\n');
  desk.write({ 'tests/job/expected/w.txt': '' });
  assert.match(JSON.stringify(await desk.workspace.proof()), /has been edited/);
});

test('a test can be saved of a folder, of files that a table names, and of failures', async (t) => {
  const desk = new Desk(t);
  desk.write({ 'in/a.txt': '[1]', 'in/b.txt': '{', 'list.csv': 'file\nin/a.txt\n' });
  const opens = 't -> csv-rows -> r\n(r, field="file") -> open -> f\nf -> gzip -> z';
  for (const [name, machine, input] of [
    ['failures', 'a -> json-rows -> (r, error=bad)', { sample: 'in' }],
    ['opens', opens, { sample: 'list.csv', beside: ['in'] }],
  ] as const) {
    desk.write({ 'm.machine': machine });
    await desk.call('try_sample', { machine: 'm.machine', ...input });
    await desk.call('save_test', { name });
  }
  assert.match(desk.read('capdag.toml'), /^exit = 3$/m);
  assert.match(desk.read('tests/failures/expected/b.bad.json'), /tests\/failures\/input\/in\/b/);
});

test('a sample that is cut inside a long string is refused at once', async (t) => {
  const desk = new Desk(t);
  const cut = { 'a.json': '\\"', 'a.csv': '""', 'a.txt': ',""' };
  for (const [sample, part] of Object.entries(cut)) {
    desk.write({ [sample]: `"${part.repeat(9 << 20)}`, 'm.machine': 'a -> sha256 -> b' });
    assert.match(await desk.refused('try_sample', { ...TRY, sample }), /more than 16 MiB/);
  }
});

test("neither the user's data nor their tests are replaced", async (t) => {
  const desk = new Desk(t);
  const theirs = {
    'capdag.toml': '[tests.job]\nmachine = "m.machine"\nfiles = "tests/job/expected"\n',
    'tests/job/input/mine.py': 'x',
    'tests/job/expected/mine.txt': 'X',
    'a.txt': 'a',
    'tried.sql': 'select 1',
  };
  desk.write({ ...theirs, 'm.machine': '', run: '#!/bin/sh\n' });
  await desk.call('write_file', { path: 'm.machine', text: 'a -> upper -> b' });
  await desk.call('write_file', { path: 'run', text: '#!/bin/sh\ntrue\n' });
  for (const text of ['one', 'two']) await desk.call('write_file', { path: 'own.txt', text });
  await desk.call('try_sample', { ...TRY, sample: 'tried.sql' });
  assert.match(await desk.refused('save_test', { name: 'job' }), /taken by a test of the user's/);
  for (const path of Object.keys(theirs))
    assert.match(await desk.refused('write_file', { path, text: '' }), /the user's/, path);
  assert.match(await desk.refused('write_file', { path: 'capdag.toml', text: '[' }), /not valid/);
  for (const [path, text] of Object.entries(theirs)) assert.equal(desk.read(path), text);

  await desk.call('save_test', { name: 'new' });
  desk.write({ 'tests/new/input/added.txt': 'mine' });
  assert.match(await desk.refused('save_test', { name: 'new' }), /is taken/);
});

test('a changed machine that a command runs is shown, and asked about', async (t) => {
  const desk = new Desk(t);
  desk.write({ 'a.txt': 'a', 'm.machine': 'a -> go -> b' });
  desk.write({ 'capdag.toml': 'commands.go.run = ["cat", "inner.machine"]' });
  for (const text of ['x -> upper -> y', 'x -> fetch -> y']) {
    await desk.call('write_file', { path: 'inner.machine', text });
    await desk.call('try_sample', TRY);
    assert.deepEqual(desk.asked.at(-1)!.files.at(-1), { path: 'inner.machine', text });
  }
});

test('no secret is kept in a test', async (t) => {
  const desk = new Desk(t);
  const keys = { DESK_TOKEN: 'hunter2-hunter2', OPENAI_API_KEY: 'sk-0123456789ab' };
  Object.assign(process.env, keys);
  t.after(() => Object.keys(keys).forEach((name) => delete process.env[name]));
  desk.write({
    'a.txt': Object.values(keys).join(' '),
    'key.txt': keys.OPENAI_API_KEY,
    'capdag.toml': `secrets = ["DESK_TOKEN"]
commands.token.run = ["printenv", "DESK_TOKEN"]
commands.key.run = ["cat", "key.txt"]`,
  });
  assert.match(await desk.call('read_file', { path: 'a.txt' }), /\n\*\*\* \*\*\*\n/);
  for (const cap of ['token', 'key']) {
    desk.write({ 'm.machine': `a -> ${cap} -> b` });
    assert.match(await desk.call('try_sample', TRY), /\n\*\*\*\n/);
    assert.match(await desk.refused('save_test', { name: 'job' }), /holds a secret/);
  }
  desk.write({ 'm.machine': 'a -> lower -> b' });
  await desk.call('try_sample', TRY);
  await desk.call('save_test', { name: 'job' });
  assert.deepEqual(Object.values(desk.files('tests')), ['*** ***', '*** ***']);
});

test("a test is proof only if the machine also runs on the user's samples", async (t) => {
  const desk = new Desk(t, { samples: ['in'] });
  const proof = async () => JSON.stringify(await desk.workspace.proof());
  desk.write({ 'in/a.json': '[1]', 'in/b.json': '{', 'own.json': '[2]' });
  desk.write({ 'm.machine': 'a -> json-rows -> b' });
  assert.match(await proof(), /"problem":"no try has been saved as a test"/);
  await desk.call('try_sample', { ...TRY, sample: 'in/a.json' });
  assert.match(await desk.call('save_test', { name: 'job' }), /on all of in\/a\.json passes/);
  assert.match(await proof(), /has not been tried on the sample in\/b\.json/);
  await desk.refused('try_sample', { ...TRY, sample: 'in' });
  assert.match(await desk.refused('save_test', { name: 'job' }), /the last one failed/);
  await desk.call('try_sample', { ...TRY, sample: 'own.json' });
  await desk.call('save_test', { name: 'job' });
  assert.match(await proof(), /"problem":"m\.machine fails on all of in"/);

  desk.write({ 'm.machine': 'a -> lines -> l\n(l, pattern="2") -> grep -> b' });
  await desk.call('try_sample', { ...TRY, sample: 'own.json' });
  await desk.call('save_test', { name: 'job' });
  assert.match(
    await proof(),
    /"sample":"all of own.json".*nothing for all of in.*not one that you/,
  );
  desk.write({ 'capdag.toml': '' });
  assert.match(await proof(), /no longer in capdag\.toml/);
});

test('a try tells what steps print and advise, whatever that looks like', async (t) => {
  const desk = new Desk(t);
  desk.write({
    'in/a.txt': 'a',
    'in/b.txt': 'b',
    'capdag.toml': 'modules = ["f.mjs"]',
    'f.mjs': `export const f = (x) => (console.error('so far  2 steps - fine'), x);`,
    'm.machine': 'a -> f -> b\nb -> words -> w\nw -> count -> n',
  });
  const text = await desk.call('try_sample', { ...TRY, sample: 'in' });
  assert.match(text, /^note: `count` .* once for each file\nhint: .*\nprinted: so far {2}2 steps/m);
});

test('an image is told by its type and size, and programs by whether they are there', async (t) => {
  const desk = new Desk(t);
  const images = {
    PNG: '89504e470d0a1a0a0000000d4948445200000140000000c8',
    GIF: '4749463839614001c800',
    JPEG: 'ffd8ffe000040000ffc000110800c80140',
  };
  for (const [format, start] of Object.entries(images)) {
    desk.write({ image: Buffer.from(start.padEnd(64, '0'), 'hex') });
    const text = await desk.call('read_file', { path: 'image' });
    assert.ok(text.includes(`[32 bytes, a ${format} image of 320 x 200 pixels]`), text);
  }
  const found = await desk.call('find_programs', { names: ['sh', 'no-such-program'] });
  assert.equal(found, 'sh: installed\nno-such-program: not installed');
});
