import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { gunzipSync } from 'node:zlib';

import { Stage } from '../support/stage.js';

const EVIL = `it's "$(touch x)" {}.txt`;

describe('each', { concurrency: 3 }, () => {
  test('the file is the last word, or {}; never stdin, and never an option', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a b.txt': '1\n2\n', '-d.txt': '', 'z.bin': 'z' });
    (await stage.command(['each', '*.txt', '--', 'wc', '-l'])).gave('0 ./-d.txt\n2 a b.txt\n');
    const tagged = await stage.command(['each', '.', '--tag', '--', 'cat', '-', '{}']);
    tagged.gave('./a b.txt\t1\n./a b.txt\t2\n./z.bin\tz\n');
    const packed = await stage.command(['each', '.', '--pipe', '--', 'gzip']);
    assert.equal(gunzipSync(packed.bytes).toString(), '1\n2\nz');
  });

  test('--ok-exit allows a status, and the hint for grep names it', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'ok\n', 'b.txt': 'E\n' });
    const grep = (...flags: string[]) => stage.command(['each', ...flags, '--', 'grep', 'E']);
    (await grep('a.txt')).failed(1, '--ok-exit 0,1');
    (await grep('*.txt', '--ok-exit', '0,1')).gave('E\n');
    (await grep('*.txt', '--ok-exit', '0,1', '-o', 'out', '--name', 'all.log')).failed(0);
    assert.deepEqual(stage.files(), { 'all.log': 'E\n' });
    (await grep('a.txt', '--ok-exit', '0,x')).failed(2, 'numbers from 0 to 255');
  });

  test('lines, their fields, and paths on stdin', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.txt': 'a' });
    const each = (piped, ...args) => stage.command(['each', ...args], { stdin: { piped } });
    const rows = '{"u":{"id":12345678901234567890}}\r\n';
    (await each(rows, '--', 'echo', 'n={value.u.id}')).gave('n=12345678901234567890\n');
    const refused = await each('x\n-rf\n', '--tag', '--keep-going', '--', 'echo', 'got');
    refused.gave('x\tgot x\n', 3);
    refused.failed(3, 'could take for an option');
    (await each('in/a.txt\n', '-o', 'out', '--name', '{stem}.c', '--', 'cat')).failed(0);
    assert.deepEqual(stage.files(), { 'a.c': 'a' });
    (await stage.command(['each', '--', 'false'])).gave('');
  });

  test("an item in a shell's script is never code, however it is quoted", async (t) => {
    const stage = new Stage(t);
    stage.write({ [`in/${EVIL}`]: 'text\n' });
    const script = `cat {}; echo "<{}>" '<{}>' "$(basename {})" \\"{source.ext}`;
    const run = await stage.command(['each', 'in', '--', 'sh', '-c', script]);
    run.gave(`text\n<in/${EVIL}> <in/${EVIL}> ${EVIL} "txt\n`);
    assert.deepEqual(Object.keys(stage.files('.')), [`in/${EVIL}`]);
  });

  test('an item keeps its text in every part of a script, and so does a secret', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'capdag.toml': 'secrets = ["KEY"]' });
    const script = [
      "# it's a comment",
      'echo {}',
      'cat <<END',
      `it's "{}" $(printf %s "{}")`,
      'END',
      'echo "`printf %s {}`"',
      'show() { echo {}; }; show other',
      'echo {env.KEY}',
    ].join('\n');
    const options = { stdin: { piped: 'a  *\n' }, env: { KEY: 'k;  ey' } };
    (await stage.command(['each', '--', 'sh', '-c', script], options)).gave(
      `a  *\nit's "a  *" a  *\na  *\na  *\nk;  ey\n`,
    );
  });

  test('a script is found behind a wrapper and among options, and nowhere else', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'show.sh': 'echo "$2"' });
    const stdin = { piped: '$(touch made) a\n' };
    for (const words of [
      ['env', 'A=1', 'sh', '-c', 'echo {}'],
      ['sh', '-c', '-e', '-o', 'nounset', 'echo {}'],
      ['sh', 'show.sh', '-c', '{}'],
    ])
      (await stage.command(['each', '--', ...words], { stdin })).gave(stdin.piped);
    assert.deepEqual(Object.keys(stage.files('.')), ['show.sh']);
  });

  test('an item that a script would read a second time, as code, is refused', async (t) => {
    const stage = new Stage(t);
    const stdin = { piped: '$(touch made)\n' };
    const each = (script) => stage.command(['each', '--', 'sh', '-c', script], { stdin });
    for (const script of [
      'eval "echo {}"',
      `if true; then eval 'echo a; echo "{}"'; fi`,
      'x=$(eval echo {})',
      "trap 'echo {}' EXIT",
      "echo | xargs /bin/sh -e -c 'echo {}'",
      'trap "rm -f {}.tmp" EXIT',
      `if ! A="a; b" 2>&1 > log sh -c {}; then :; fi`,
      'echo "$(/bin/sh -c {})"',
      'true && \\\n  timeout 5 sh -c {}',
      'function f { command sh -c {}; }',
      'xargs -P $(nproc) -n1 sh -c {}',
      'find . \\( -name a \\) -exec true \\; -exec sh -c {} \\;',
    ])
      (await each(script)).failed(2, 'would run {value} as code', 'in a variable');
    for (const script of [
      `export v={}; eval 'echo "$v"'`,
      'eval "$(echo a=1)" && echo {}',
      `sh -c 'echo "$1"' sh {}`,
      "trap ':' EXIT; : eval {}; echo {} # eval {}",
      'echo running sh -c {} | cut -c15-',
      'env true; grep -l sh -c {} 2>/dev/null; echo {}',
    ])
      (await each(script)).gave(stdin.piped);
    assert.deepEqual(stage.files('.'), {});
  });

  test("a shell's arithmetic takes numbers, and evaluates nothing else", async (t) => {
    const stage = new Stage(t);
    for (const shell of ['sh', 'bash']) {
      const words = ['each', '--keep-going', '--', shell, '-c', 'echo "$(((1 + {}) * 2))" {}'];
      const run = await stage.command(words, { stdin: { piped: '20\na[$(touch made)]\n' } });
      run.gave('42 20\n', 3);
      run.failed(3, 'is not a whole number');
    }
    for (const script of ['[[ {} -gt 1 ]] && echo yes', '(( {} > 1 )) && echo yes']) {
      const words = ['each', '--keep-going', '--', 'bash', '-c', script];
      (await stage.command(words, { stdin: { piped: '20\na[$(touch made)]\n' } })).gave('yes\n', 3);
    }
    assert.deepEqual(stage.files('.'), {});
  });

  test("a shell's own variables are left to it, and --name takes a line as the command does", async (t) => {
    const stage = new Stage(t);
    const stdin = { piped: '{"id":"a"}\n' };
    const script = 'output={value.id}; echo ${output}b';
    const words = ['each', '-o', 'out', '--name', '{value.id}.txt', '--', 'sh', '-c', script];
    (await stage.command(words, { stdin })).failed(0);
    const plain = ['each', '-o', 'out', '--name', '{}.txt', '--', 'echo'];
    (await stage.command(plain, { stdin: { piped: 'c\n' } })).failed(0);
    assert.deepEqual(stage.files(), { 'a.txt': 'ab\n', 'c.txt': 'c\n' });
  });

  test('-j raises the calls at once above the number of cores', async (t) => {
    const stage = new Stage(t);
    const meet = 'touch at{}; until [ $(ls | wc -l) = 9 ]; do sleep 0.02; done; echo {}';
    const piped = '1\n2\n3\n4\n5\n6\n7\n8\n9\n';
    (await stage.command(['each', '-j', '9', '--', 'sh', '-c', meet], { stdin: { piped } })).gave(
      piped,
    );
  });

  test('what --dry-run prints runs to the same results', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/sub/a b.txt': 'a' });
    const flags = ['in', '-o', 'out', '--name', '{dir}/{stem}.bak'];
    const dry = await stage.command(['each', ...flags, '--dry-run', '--', 'cp', '{}', '{output}']);
    const [commands, machine, config] = dry.stdout.split('\n\n');
    assert.equal(commands, "cp 'in/sub/a b.txt' 'out/sub/a b.bak'");
    assert.deepEqual(stage.files(), {});
    stage.write({ 'capdag.toml': config });
    (await stage.run(machine, flags)).failed(0);
    assert.deepEqual(stage.files(), { 'sub/a b.bak': 'a' });
  });

  test('--resume notices a changed file', async (t) => {
    const stage = new Stage(t);
    const each = () => stage.command(['each', 'in', '--resume', '--', 'cat']);
    stage.write({ 'in/a': 'a\n', 'in/b': 'b\n' });
    (await each()).gave('a\nb\n');
    stage.write({ 'in/b': 'c\n' });
    const again = await each();
    again.gave('a\nc\n');
    again.failed(0, '1 reused');
  });

  test('--resume notices a change in what an input script imports, and in --depends', async (t) => {
    const stage = new Stage(t);
    const each = () =>
      stage.command(['each', 't/?.cjs', '--resume', '--depends', 'ref', '--', 'node', '{}']);
    stage.write({ 't/a.cjs': "require('./lib.cjs')", 't/b.cjs': 'console.log(0)', ref: '' });
    stage.write({ 't/lib.cjs': 'console.log(1)' });
    (await each()).gave('1\n0\n');
    stage.write({ 't/lib.cjs': 'console.log(2)' });
    const again = await each();
    again.gave('2\n0\n');
    again.failed(0, '1 reused');
    stage.write({ ref: 'new' });
    assert.doesNotMatch((await each()).stderr, /reused/);
  });

  test('Ctrl-C starts no further command', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a': '', 'in/b': '' });
    const run = stage.spawn([
      'each',
      '-v',
      '-j1',
      'in',
      '--',
      'sh',
      '-c',
      'echo began {} >&2; sleep 60',
    ]);
    await run.stderrShows('began');
    run.ctrlC();
    await run.ended();
    assert.deepEqual([run.code, run.stderr.match(/began/g).length], [130, 1]);
  });

  test("the folder's secrets are masked, included ones too, and as code quotes them", async (t) => {
    const stage = new Stage(t);
    stage.write({ 'capdag.toml': 'include = ["ops.toml"]', 'ops.toml': 'secrets = ["PIN"]' });
    const script = ['python3', '-c', 'import os; raise ValueError([os.environ["PIN"]])'];
    const options = { env: { PIN: `p\\a's"12345` }, stdin: { piped: 'x' } };
    (await stage.command(['each', '--', ...script], options)).failed(1, "ValueError: ['***']");
  });

  test('mistakes say what to write', async (t) => {
    const stage = new Stage(t);
    for (const [args, advice] of [
      [['.', 'wc', '-l'], 'come after --'],
      [['.', '--', 'wc -l {} | sort'], 'sh -c'],
      [['.', '--', 'wc -l'], 'each of its words stand apart'],
      [['.', '--', 'cp', '{}', '{/.}.bak'], '{source.stem}'],
      [['.', '--', 'sh', '-c', "cat <<'E'\n{}\nE"], 'write <<END'],
      [['.', '--', 'cp', '{}', 'out/{stem}.bak'], 'write {source.stem}'],
      [['.', '--', 'sh', '-c', 'cat {} > {name}.bak'], 'write {source.name}'],
    ] as const) {
      (await stage.command(['each', ...args])).failed(2, advice);
    }
  });

  test('a mistake is told of the command line, and not of the files made from it', async (t) => {
    const stage = new Stage(t);
    for (const [args, exit, ...words] of [
      ['. -- no-such-program', 1, 'error: the program no-such-program is not on the PATH'],
      ['. --dry-run -- echo {source.nam}', 2, 'error: the command has {source.nam}'],
      ['. --pipe -- cat {inputs}', 2, 'error: --pipe cannot'],
      ['. --retry 1.5 --rate 0 -- echo', 2, 'error: --retry must be', '`--retry 2`'],
      ['--name {}/{nope} -- echo', 2, 'the name {}/{nope} has'],
    ] as const) {
      const run = await stage.command(['each', ...args.split(' ')]);
      run.failed(exit, ...words);
      assert.doesNotMatch(run.stderr, /capdag\.toml|<inline>|commands\./);
    }
  });
});
