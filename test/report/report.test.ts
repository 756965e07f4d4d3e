import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { excerpt } from '../../src/report/failure-text.js';
import { needs } from '../support/needs.js';
import { PUPPET, Stage } from '../support/stage.js';

const REFUSE = 'doc -> refuse -> r';
const given = (text: string) => ['--input', `doc=${text}`, ...PUPPET];

describe('stderr', { concurrency: 3 }, () => {
  test('a run ends with its verdict, in ASCII outside a UTF-8 locale', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'a b' });
    const machine = 'doc -> words -> w';
    assert.match(
      (await stage.run(machine, ['a.txt', '-o', 'out'])).stderr,
      /^✓ a\.txt {2}1 step · 2 items · [\d.]+ s\n {2}→ out\/a\.w\.txt\n$/,
    );
    assert.match(
      (await stage.run(machine, ['a.txt'], { env: { LANG: 'C' } })).stderr,
      /^\+ [ -~]+\n$/,
    );
  });

  test('an error names step, item and file, with control characters escaped', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.txt': 'fine', 'in/b\x1b[2J\n.txt': 'bad' });
    const run = await stage.run(REFUSE, ['in', ...PUPPET]);
    run.failed(1, 'error: told to refuse bad', 'step r, item 1 (in/b\\x1b[2J\\n.txt)', '· failed');
    const { kind, step, item, source, code, class: blame } = run.events().at(-2);
    assert.deepEqual(
      [kind, step, item, source, code, blame],
      ['CartridgeExecutionFailed', 'r', 1, 'in/b\x1b[2J\n.txt', 'REFUSED', 'input'],
    );
  });

  test('a stack trace appears only under -vv', async (t) => {
    const run = await new Stage(t).run('doc -> uper -> u', ['-vv']);
    assert.match(run.stderr, /\n\s+at .*:\d+:\d+/);
  });

  test('a cartridge’s stderr is passed on, escaped, except under -q', async (t) => {
    const stage = new Stage(t);
    stage.release('\x1b');
    assert.match((await stage.run('doc -> hold -> h', given('\x1b'))).stderr, /^holding \\x1b\n/);
    assert.equal((await stage.run('doc -> hold -> h', [...given('\x1b'), '-q'])).stderr, '');
  });

  test('-q leaves tolerated failures', async (t) => {
    const run = await new Stage(t).run('doc -> refuse{on_error=absent} -> r', [
      ...given('bad'),
      '-q',
    ]);
    assert.deepEqual(
      [run.code, run.stderr],
      [3, 'failed, and tolerated: step r: told to refuse bad\n'],
    );
  });

  test('each -v shows one more level of logs', async (t) => {
    const stage = new Stage(t);
    const levels = async (...flags: string[]) => {
      const { stderr } = await stage.run('doc -> chatter -> c', [...given('%d'), ...flags]);
      const logs = stderr.split('\n').filter((line) => line.includes('about %d'));
      return logs.map((line) => JSON.parse(line).level);
    };
    assert.deepEqual(await levels(), ['warn']);
    assert.deepEqual(await levels('-v'), ['info', 'warn']);
    assert.deepEqual(await levels('-vv'), ['debug', 'info', 'warn']);
  });
});

describe('events', { concurrency: 3 }, () => {
  test('--json is all that stdout carries, and says where the results are', async (t) => {
    const stage = new Stage(t);
    const run = await stage.run('doc -> words -> w\nw -> maybe -> kept\nkept -> upper -> u', [
      '--json',
      ...given('a no'),
    ]);
    assert.deepEqual(
      run.stdout
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
      run.events(),
    );
    assert.deepEqual(run.events('run_finished')[0].outputs, [stage.path('m.u.txt')]);
    assert.equal(stage.read('m.u.txt'), 'A\n');
    const { items, state, progress } = run.events('step').findLast(({ step }) => step === 'kept');
    assert.deepEqual(
      [state, progress, items],
      ['done', 1, { of: 'w', started: 2, done: 2, failed: 0, total: 2 }],
    );
    assert.deepEqual(
      run.events('skipped').map(({ step, item, source }) => [step, item, source]),
      [['u', 1, 'no']],
    );
  });

  test('a run that never began still ends in `finished`, after what the file held', async (t) => {
    const stage = new Stage(t);
    stage.write({ log: '{"type":"earlier"}\n' });
    await stage.command(['run', 'gone.machine', '--events', 'log']);
    const records = stage
      .read('log')
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.deepEqual(
      records.map(({ type, exit }) => [type, exit]),
      [
        ['earlier', undefined],
        ['error', 2],
        ['finished', 2],
      ],
    );
  });

  test('events that cannot be written fail the run', needs('/dev/full'), async (t) => {
    const stage = new Stage(t);
    for (const verb of ['run', 'check']) {
      for (const file of ['/dev/full', 'no/such/folder']) {
        const run = await stage.command([
          verb,
          '[doc -> identity -> s]',
          '--input',
          'doc=x',
          '--events',
          file,
        ]);
        run.failed(1, 'cannot write', file);
      }
    }
  });
});

test('an underline stays under its mistake, after tabs, wide characters and long lines', () => {
  const underlined = (text: string) => {
    const start = text.indexOf('oops');
    return excerpt({ source: { name: 'm', text }, start, end: start + 4 });
  };
  assert.deepEqual(underlined('a\r\n\t"漢\x1b" oops\r\nb'), [
    'm:2:7',
    '|  "漢\\x1b" oops',
    '|           ^^^^',
  ]);
  const [place, line = '', marks = ''] = underlined(`${'x'.repeat(5000)}oops${'y'.repeat(5000)}`);
  assert.deepEqual(
    [place, line.indexOf('oops'), line.length < 200],
    ['m:1:5001', marks.indexOf('^'), true],
  );
});

test("a step that another's failure ends is aborted, and events have the run's progress", async (t) => {
  const stage = new Stage(t);
  stage.fifo('turn');
  stage.write({
    'capdag.toml': `[commands.slow]\nrun = ["sh", "-c", "echo > turn; sleep 60"]
      [commands.bad]\nrun = ["sh", "-c", "cat turn; false"]`,
  });
  const machine = 'doc -> upper -> u  u -> slow -> s  u -> bad -> b';
  const run = await stage.run(machine, ['--input', 'doc=x', '-o', 'out']);
  run.failed(1, 's: aborted, since b failed');
  const { state, aborted_by, run_progress } = run
    .events('step')
    .findLast(({ step }) => step === 's');
  assert.deepEqual([state, aborted_by, run_progress.toFixed(2)], ['aborted', 'b', '0.33']);
});
