import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { patternCompiler } from '../../cartridges/common/pattern.js';
import { parseMachine } from '../../src/notation/parse.js';
import { Stage } from '../support/stage.js';

const FILES = {
  'top.machine': 'doc -> upper -> loud',
  'notes/monday.txt': 'The cat saw the dog\n',
  't.csv': 'city\nOslo\n',
  'log.gz': '',
  'a.png': '',
  'totals.csv': 'city,n\nOslo,1\nTotal,1\n',
  'nested.json': '[{"a":{"b":1},"c":2}]',
  'caps.mjs': 'export const city = (row) => row.city.trim();',
  'needy.mjs': "import 'absent-package';",
  'caps.rb': '',
  'capdag.toml': `[commands]
    piped.run = ["cat", "|", "uniq"]
    braces.run = ["cat", "{}"]
    script.run = ["sh", "-c", "echo '{}' '|' >&2; exit 1"]
    search.run = ["grep", "absent"]
    draw = { run = ["true"], out = "png" }`,
};

/** A line, its exit status, and what it must be told. */
const MISTAKES: [string, number, ...string[]][] = [
  ['run top notes', 2, 'did you mean top.machine?'],
  ['run top.machine notes/mondy.txt', 2, 'did you mean notes/monday.txt?'],
  ['run top.machine "some text"', 2, '--input NAME=TEXT'],
  ['run top.machine "http://127.0.0.1/?a"', 2, 'a URL is text'],
  ['run top.machine "~/*.txt"', 2, '$HOME'],
  ['run upper', 2, "'[x -> upper -> y]'"],
  ['run notes/monday.txt top.machine', 1, 'the machine comes first'],
  ['run top.machine notes -o t.csv', 1, 'not a folder', 'redirect stdout'],
  ['run top.machine notes --size 3', 2, '--arg size=VALUE'],
  ['run top.machine notes --retries 3', 2, '{retry=3}'],
  ['run "[(a, pattern=cat) -> grep -> b]" t.csv', 2, 'pattern="cat"'],
  ['run "[a -> lower -> text][txet -> upper -> b]"', 2, 'did you mean `text`?'],
  ['run "[a -> sed -> b]" t.csv', 1, '`replace`', 'capdag.toml', '--module'],
  ['run [a', 2, 'put it in quotes'],
  ['run caps.mjs t.csv', 1, '--module caps.mjs'],
  ['run "[(a, invert=True) -> grep -> b]" t.csv', 2, 'the constant is true'],
  ['run "[i machine \\"top.machine\\"][a -> i -> b]" t.csv', 1, '`doc=a`'],
  ['run "[a -> city -> b]" t.csv --module caps.mjs', 1, "in: 'json'"],
  ['run "[a -> csv-rows -> r][r -> city -> b]" t.csv --module caps.mjs', 1, "in: 'json'"],
  ['run top.machine t.csv --module needy.mjs', 1, 'npm install'],
  ['run top.machine t.csv --module caps.rb', 1, 'any other program a command'],
  ['run "[a -> replace -> b]" t.csv --arg pattern="(O)" --arg with="\\1"', 0, 'write $1'],
  [`run '[(a, pattern="\\bOslo") -> replace -> b]' t.csv`, 1, 'backspace', '"\\\\b"'],
  [`run '[(a, pattern="a\\|b") -> replace -> b]' t.csv`, 1, 'a pattern here has no backslash'],
  ['run "[a -> csv-rows -> b]" totals.csv', 1, '"Total" on line 3', 'totals="drop"'],
  ['run "[a -> json-rows -> r][r -> sort -> b]" nested.json --arg by=a.x', 1, 'such as "a.b"'],
  ['run "[a -> json-rows -> r][r -> group -> b]" nested.json --arg by=a,c', 1, 'takes just one'],
  ['run "[a -> to-csv -> b]" t.csv', 1, '`csv-rows`'],
  ['run top.machine log.gz', 1, '`gunzip`'],
  ['run top.machine a.png', 1, 'leave it out', '--from'],
  ['run "[a -> piped -> b]" t.csv', 1, 'no shell reads the command, so |'],
  ['run "[a -> braces -> b]" t.csv', 1, 'the placeholders are {input}'],
  ['run "[a -> search -> b]" t.csv', 1, 'when nothing matches'],
  ['run "[a -> draw -> b]" t.csv', 0, 'printed nothing', '{output}'],
  ['run top.machine --input doc=t.csv', 0, '--input doc=@t.csv'],
  ['run "[a -> count -> n]" < t.csv', 0, 'all of `a` as one item', '--lines'],
  ['run "[a -> count -> n]" t.csv', 0, 'a -> csv-rows -> each'],
];

describe("a newcomer's mistakes", { concurrency: 3 }, () => {
  for (const [line, code, ...words] of MISTAKES) {
    test(line, async (t) => {
      const stage = new Stage(t);
      stage.write(FILES);
      (await stage.shell(`capdag ${line}`).ended()).failed(code, ...words);
    });
  }

  test('habits from other languages are answered with the way to write it here', () => {
    const parse = (text: string) => parseMachine({ name: 'm', text });
    const compile = patternCompiler('pattern');
    const habits: [(text: string) => unknown, string, RegExp][] = [
      [parse, 'a => f => b', /an arrow is/],
      [parse, 'a → f → b', /an arrow is/],
      [parse, '(a, x=“y”) -> f -> b', /straight double quotes/],
      [parse, 'a -> grep{pattern="x"} -> b', /arguments go with the sources/],
      [parse, 'a -> grep "x" -> b', /arguments go with the sources/],
      [parse, 'a -> take n=5 -> b', /arguments go with the sources/],
      [compile, '*.txt', /write \.\*/],
      [compile, '[[:digit:]]', /write \\d/],
      [compile, '(?P<x>a)', /with no P/],
      [compile, '\\<a', /\\b/],
      [compile, '\\Aa', /\^ and \$/],
    ];
    for (const [read, text, hint] of habits) assert.throws(() => read(text), { hint }, text);
  });

  test('a feed that is not split is pointed out before it ends', async (t) => {
    const run = new Stage(t).start('a -> lower -> b\nb -> tally -> c', [], { stdin: 'open' });
    await run.stderrShows('add `b -> lines -> each`');
    run.closeStdin();
    await run.ended();
  });

  test('what is meant gets no advice', async (t) => {
    const stage = new Stage(t);
    stage.write(FILES);
    const run = await stage
      .shell(
        `capdag check "[a -> count -> n]"
         capdag check "[a -> count -> n]" notes
         capdag check "[a -> count -> n]" t.csv --lines
         capdag check "[a -> sha256 -> h][h -> join -> all]" t.csv
         echo | capdag check "[a -> lines -> l][l -> upper -> u][u -> join -> all]"
         capdag run "[a -> csv-rows -> b]" t.csv
         capdag run "[a -> script -> b]" t.csv`,
      )
      .ended();
    run.failed(1, 'sh exited with status 1');
    assert.doesNotMatch(run.stdout + run.stderr, /note:|hint:|warn/);
  });
});

test('a slip is shown where it is, with a remedy that can be followed', async (t) => {
  const stage = new Stage(t);
  const long = `${'n'.repeat(251)}.txt`;
  stage.write({ 'a.txt': 'a', [long]: 'b', 'top.machine': 'doc -> words -> w\nw -> count -> n' });
  const run = (machine, ...args) => stage.run(machine, [...args, '-o', 'out', '--force']);
  (await run('x -> upper -> größe', 'a.txt')).failed(1, 'letters a to z');
  (await run('x -> upper ->\ny -> lower -> z', 'a.txt')).failed(1, 'has no target', 'm.machine:1:');
  (await run('x -> upper -> y', 'a.txt', long)).failed(1, 'longer than 255 bytes');
  assert.deepEqual(stage.files(), {});
  stage.write({ 'b.txt': 'b' });
  const included = await run('top machine "top.machine"\n(doc=x) -> top -> y', 'a.txt', 'b.txt');
  included.failed(0, 'add `w -> collect -> all` to the machine that `top` stands for');
  stage.write({ 'top.machine': 'doc -> words -> w\nw -> collect -> all\nall -> count -> n' });
  (await stage.run('top machine "top.machine"\n(doc=x) -> top -> y', ['a.txt', 'b.txt'])).gave('2');
});

test('a step that takes all the lines shows the one that is not UTF-8', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'a.txt': Buffer.from('tea\ncaf\xe9\n', 'latin1') });
  const run = await stage.run('l -> tally -> o', ['--lines', 'a.txt']);
  run.failed(1, 'not UTF-8 text: "caf\ufffd"');
});

test('a defect in the report ends the command', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'defect.cjs': "process.uptime = () => { throw new Error('a defect'); };" });
  const env = { NODE_OPTIONS: '--require ./defect.cjs' };
  const { code, stderr } = await stage.run('a -> upper -> b', ['--input', 'a=x'], { env });
  assert.deepEqual([code, stderr.includes('a defect')], [1, true]);
});
