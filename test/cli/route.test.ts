import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';

import { Shop } from '../registry/shop.js';
import { Stage } from '../support/stage.js';

const ROWS = '{"a":"1","b":"2"}\n';
const TABLE = 'a,b\n1,2\n';

/** A command that puts its name before its input. */
const command = (name: string, from: string, to: string, more = '') =>
  `[commands.${name}]\nrun = ["sed", "s/^/${name} /"]\nin = "${from}"\nout = "${to}"\n${more}\n`;

function stageWith(t: TestContext, ...commands: string[]) {
  const stage = new Stage(t);
  stage.write({ 't.csv': TABLE, 'r.jsonl': ROWS, 'd.pdf': 'doc\n' });
  if (commands.length > 0) stage.write({ 'capdag.toml': commands.join('') });
  const run = (line: string, piped?: string) =>
    stage.command(['run', ...line.split(' ')], piped ? { stdin: { piped } } : {});
  return { stage, run };
}

test('tables and records convert by their own readers, and the route is shown', async (t) => {
  const { stage, run } = stageWith(t);
  stage.write({ 'list.json': '[{"a":1},{"a":2}]', 't.tsv': 'a\tb\n1\t2\n' });
  const records = await run('t.csv --to json');
  records.gave(ROWS);
  assert.match(records.stderr, /^route: \[input -> csv-rows -> result\]\nnote: .*JSON Lines/);
  (await run('r.jsonl --to csv')).gave(TABLE);
  (await run('list.json --to csv')).gave('a\n1\n2\n');
  (await run('t.tsv --to csv')).gave(TABLE);
  (await run('--from csv --to jsonl', TABLE)).gave(ROWS);
  (await run('--to json', TABLE)).failed(2, 'type of stdin', '--from');
  const same = await run('t.csv --to csv');
  same.gave(TABLE);
  assert.match(same.stderr, /is csv already/);
});

test('--dry-run prints a machine that runs, and --json has it as an event', async (t) => {
  const { stage, run } = stageWith(t);
  const dry = await run('r.jsonl --to csv --dry-run');
  dry.gave('[input -> json-rows -> records][records -> to-csv -> result]\n');
  (await stage.run(dry.stdout, ['r.jsonl'])).gave(TABLE);
  const { stdout } = await run('r.jsonl --to csv --json -o out');
  const { type, notation } = JSON.parse(stdout.split('\n')[0]!);
  assert.deepEqual([type, notation], ['route', dry.stdout.trim()]);
  assert.deepEqual(stage.files(), { 'r.result.csv': TABLE });
  (await stage.command(['rerun', '-o', 'again'])).failed(0);
  assert.deepEqual(stage.files('again'), stage.files());
});

test('a folder is mapped, and collected for a cap that takes all', async (t) => {
  const bind = '[commands.bind]\nrun = ["cat", "{inputs}"]\nin = "jpg"\nout = "pdf"\n';
  const { stage, run } = stageWith(t, command('tojpg', 'png', 'jpg'), bind);
  stage.write({ 'in/a.png': 'a\n', 'in/sub/b.png': 'b\n', 'c.jpeg': 'c\n' });
  (await run('in --to jpg -o out')).failed(0);
  assert.deepEqual(stage.files(), { 'a.result.jpg': 'tojpg a\n', 'sub/b.result.jpg': 'tojpg b\n' });
  (await run('in --to pdf')).gave('tojpg a\ntojpg b\n');
  (await run('c.jpeg --to pdf')).gave('c\n');
});

test('the records of several files make one table on stdout, or one each in a folder', async (t) => {
  const { stage, run } = stageWith(t);
  stage.write({ 'in/a.jsonl': ROWS, 'in/b.jsonl': ROWS });
  (await run('in --to csv')).gave(`${TABLE}1,2\n`);
  (await run('in --to csv -o out')).failed(0);
  assert.deepEqual(stage.files(), { 'a.result.csv': TABLE, 'b.result.csv': TABLE });
});

test('tables that go to one place become one table, whatever their columns', async (t) => {
  const { stage, run } = stageWith(t);
  stage.write({ 'in/a.csv': TABLE, 'in/b.csv': 'b;c\r\n3;4', 'in/c.tsv': 'a\tc\n5\t6\n' });
  const all = 'a,b,c\n1,2,\n,3,4\n';
  (await run('in/a.csv in/b.csv --to csv')).gave(all);
  (await run('in --to csv -o out --name all.{ext}')).failed(0);
  assert.deepEqual(stage.files(), { 'all.csv': `${all}5,,6\n` });
  (await run('in --to csv -o each --name {stem}.csv')).failed(0);
  assert.deepEqual(Object.keys(stage.files('each')), ['a.csv', 'b.csv', 'c.csv']);
});

test('an argument applies to a table that has the type already, and --dry-run keeps it', async (t) => {
  const { stage, run } = stageWith(t);
  stage.write({ 'old.csv': Buffer.from('né\n1\n', 'latin1') });
  (await run('old.csv --to csv --arg encoding=latin1')).gave('né\n1\n');
  const dry = await run('old.csv --to csv --arg encoding=latin1 --dry-run');
  stage.write({ 'saved.machine': dry.stdout });
  (await run('saved.machine old.csv')).gave('né\n1\n');
  (await stage.command(['run', dry.stdout, 'old.csv'])).gave('né\n1\n');
});

test('several goals share their start', async (t) => {
  const caps = [command('read', 'pdf', 'txt'), command('say', 'text', 'wav')];
  const { stage, run } = stageWith(t, ...caps);
  const both = await run('d.pdf --to txt --to wav -o out');
  assert.equal(both.stderr.match(/-> read ->/g)?.length, 1);
  assert.deepEqual(stage.files(), { 'd.txt.txt': 'read doc\n', 'd.wav.wav': 'say read doc\n' });
});

test('--arg unlocks a cap, and a missing one is named', async (t) => {
  const { stage, run } = stageWith(t);
  stage.write({ 'app.log': 'n=1\nn=2\n' });
  (await run('app.log --to csv')).failed(1, 'no route', '`extract`', '--arg pattern=');
  (await run('app.log --to csv --arg pattern=n=(?<n>.)')).gave('n\n1\n2\n');
  (await run('t.csv --to json --arg delimeter=,')).failed(2, 'did you mean `delimiter`');
});

test('a tie gives lines to paste, or is a question whose answer is rerun', async (t) => {
  const { stage, run } = stageWith(t, command('one', 'pdf', 'txt'), command('two', 'pdf', 'txt'));
  const tie = await run('d.pdf --to=txt -q');
  tie.gave('', 2);
  const lines = tie.stderr.match(/capdag run .*/g)!;
  assert.equal(lines.length, 2);
  (await stage.shell(lines[1]!).ended()).gave('two doc\n');

  const asked = stage.terminal('capdag run d.pdf --to txt');
  await asked.until(() => asked.stdout.includes('Type the number'), 'the question');
  asked.send('7\n2\n');
  assert.match((await asked.ended()).stdout, /two doc/);
  (await stage.command(['rerun'])).gave('two doc\n');

  const declined = stage.terminal('capdag run d.pdf --to txt');
  await declined.until(() => declined.stdout.includes('Type the number'), 'the question');
  declined.send('\n');
  assert.equal((await declined.ended()).code, 2);
});

test('a result that merely conforms never runs unasked', async (t) => {
  const { stage, run } = stageWith(t);
  (await run('d.pdf --to text')).failed(1, 'no route from pdf to text', 'pdf can become: gz');
  stage.write({ 'capdag.toml': '[commands.size]\nrun = ["wc", "-c"]\n' });
  const guess = await run('d.pdf --to text');
  guess.gave('', 2);
  guess.failed(2, 'no cap says', "capdag run '[input -> size -> result]' d.pdf");
});

test('mistakes are named', async (t) => {
  const { stage, run } = stageWith(t);
  stage.write({ 'mixed/a.csv': TABLE, 'mixed/b.jsonl': ROWS, 't.tsv': 'a\tb\n1\t2\n', bare: '' });
  stage.write({ list: 't.csv\nr.jsonl\n', 'table.txt': TABLE });
  (await run('t.csv --to jsno')).failed(1, 'not a known type', 'did you mean `json`');
  (await run('t.csv --to a/b')).failed(2, '--to', 'is not a type');
  (await run('bare --to json')).failed(2, 'no extension', '--from');
  (await run('m.machine t.csv --to json')).failed(2, 'm.machine is one');
  const own = "run 'mixed/**/*.csv' --to json -o out";
  (await run('mixed --to json -o out')).failed(2, 'different types', own);
  (await run('--to json --files-from list')).failed(2, 'capdag run t.csv --to json\n');
  (await run('table.txt --to json')).failed(1, 'no route', '--from csv');
  (await run('t.csv t.tsv --to json')).gave(ROWS + ROWS);
});

test("the registry's caps are searched, and installed only by a run", async (t) => {
  const { stage } = await Shop.open(t);
  stage.write({ 'a.sketch': '' });
  const words = ['run', 'a.sketch', '--to', 'text'];
  (await stage.command([...words, '--offline'])).failed(1, 'no route');
  (await stage.command([...words, '--dry-run'])).gave('[input -> draw -> result]\n');
  const first = await stage.command(words);
  first.gave('drawn');
  assert.match(first.stderr, /# downloads draw/);
  (await stage.command([...words, '--offline', '--frozen'])).gave('drawn');
});
