import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { PUPPET, Stage } from '../support/stage.js';

const SAME = '[doc -> identity -> same]';

describe('the command line', { concurrency: 3 }, () => {
  test('help and the version go to stdout with status 0', async (t) => {
    const stage = new Stage(t);
    for (const [args, expected] of [
      [['--version'], /^\d+\.\d+\.\d+\n$/],
      [['run', '--help'], /--files-from/],
    ] as const) {
      const run = await stage.command([...args]);
      assert.equal(run.code, 0);
      assert.match(run.stdout, expected);
    }
  });

  test('a bad command or flag is status 2, with a suggestion', async (t) => {
    const stage = new Stage(t);
    const mistakes = {
      'Usage: capdag': [],
      'Did you mean run': ['rnu'],
      'Did you mean --force': ['run', SAME, '--froce'],
      'whole number above 0': ['run', SAME, '-j', '0'],
      'only once': ['run', SAME, '--files-from', 'a', '--files-from', 'b'],
      'cannot be stdout': ['run', SAME, '-o', '-'],
      'cannot be used with': ['-q', 'run', SAME, '-v'],
      '\\x1b': ['\x1b[2J'],
    };
    for (const [words, args] of Object.entries(mistakes))
      (await stage.command(args)).failed(2, words);
  });

  test('words after -- are inputs', async (t) => {
    const stage = new Stage(t);
    stage.write({ '--force': 'a file' });
    (await stage.command(['run', SAME, '--', '--force'])).gave('a file');
  });

  test('-j bounds the runs under way', async (t) => {
    const stage = new Stage(t);
    const run = stage.start('each -> hold -> h', ['--lines', '-j', '2', ...PUPPET], {
      stdin: { piped: 'a\nb\nc\nd\n' },
    });
    await run.stderrShows('holding b');
    stage.release('a');
    assert.equal(await run.line(), 'a');
    await run.stderrShows('holding c');
    assert.doesNotMatch(run.stderr, /holding d/);
    for (const text of 'bcd') stage.release(text);
    (await run.ended()).gave('a\nb\nc\nd\n');
  });
});

describe('check', { concurrency: 3 }, () => {
  const WORDS = 'doc -> words -> w\nw -> hold{retry=1} -> h\n(h, top=2) -> tally -> t';

  test('it shows the plan in the user’s names, and runs nothing', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'm.machine': WORDS });
    const run = await stage.command(['check', 'm.machine', '-o', 'out', ...PUPPET]);
    const shown = [
      'doc: media:enc=utf8',
      'map over each item of w',
      'w -> hold{retry=1} -> h',
      '(h, top=2) -> tally -> t',
      'served by text (bundled)',
      'ends because it gives an output',
      'to out/m.t.jsonl',
    ];
    for (const words of shown) assert.ok(run.stdout.includes(words), `${words} in\n${run.stdout}`);
    assert.deepEqual([run.code, run.stderr, Object.keys(stage.files('.'))], [0, '', ['m.machine']]);
    for (const flag of ['--explain', '--dry-run']) {
      (await stage.command(['run', flag, 'm.machine', '-o', 'out', ...PUPPET])).gave(run.stdout);
    }
  });

  test('it checks each of several machines', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'bad.machine': 'doc -> uper -> u', 'good.machine': 'l -> grep -> g' });
    const run = await stage.command(['check', 'bad.machine', 'good.machine']);
    run.failed(1, 'bad.machine:1:8');
    assert.match(run.stdout, /^good\.machine\n.*pattern \(required\)/s);
  });

  test('--json describes the machine', async (t) => {
    const run = await new Stage(t).command(['check', '[doc -> upper -> u]', '--json']);
    const [machine, finished] = run.stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.deepEqual(machine.inputs, [
      { name: 'doc', media: 'text', urn: 'media:enc=utf8', strand: 0 },
    ]);
    assert.deepEqual(finished, { type: 'finished', outcome: 'completed', exit: 0 });
  });

  test('it and the verdict point out a fold that runs for each file', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.txt': 'a', 'in/b.txt': 'b' });
    const perFile = 'doc -> words -> w\nw -> count -> n';
    const advice = /runs once for each file\n.*w -> collect -> all/;
    assert.match((await stage.run(perFile, ['in'])).stderr, advice);
    assert.match((await stage.run(perFile, ['in', '--explain'])).stdout, advice);
    const query = 'doc -> csv-rows -> r\n(r, query="from input") -> sql -> q\nq -> to-csv -> o';
    const { stdout } = await stage.run(query, ['in', '--explain']);
    assert.deepEqual(stdout.match(/\w+ -> collect/g), ['r -> collect']);
    for (const [machine, input] of [
      [perFile, 'in/a.txt'],
      [`${perFile}\nn -> join -> all`, 'in'],
    ] as const) {
      assert.doesNotMatch((await stage.run(machine, [input, '--explain'])).stdout, /collect/);
    }
  });
});
