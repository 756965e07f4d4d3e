import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { layOut } from '../../src/report/progress/layout.js';
import { Speed } from '../../src/report/progress/speed.js';
import { symbols } from '../../src/report/symbols.js';
import { widthOf } from '../../src/report/width.js';
import { duration, rate, size } from '../../src/report/format.js';
import { NEEDS_TERMINAL } from '../support/needs.js';
import { screenAfter } from '../support/screen.js';
import { PUPPET, Stage } from '../support/stage.js';

const RUN = `capdag run m.machine ${PUPPET.join(' ')}`;

function watch(t, machine: string, line: string, files = {}) {
  const stage = new Stage(t);
  stage.write({ 'm.machine': machine, ...files });
  const run = stage.terminal(line);
  const screen = () => screenAfter(run.stdout);
  const shows = (pattern: RegExp) =>
    run
      .until(() => pattern.test(screen()), `${pattern}`)
      .catch(() => assert.match(screen(), pattern));
  return { stage, run, screen, shows };
}

describe('the live view', { ...NEEDS_TERMINAL, concurrency: 3 }, () => {
  test('it follows a batch, and leaves only results, notes and the verdict', async (t) => {
    const { stage, run, screen, shows } = watch(
      t,
      'l -> refuse -> r\nr -> hold{retry=1} -> h',
      `${RUN} items --lines --keep-going`,
      { items: 'a\nbad\nb\nc\n' },
    );
    await shows(/r +running +━+ +4\/4 .*1 dropped\n.*h +running +─+ +0\/4\n.*Ctrl-C twice aborts/);
    stage.release('a');
    await shows(/\na\n[^]*h +running +━+─+ +1\/4 .*\/(s|min) +\d+ s left/);
    for (const text of 'bc') stage.release(text);
    await run.ended();
    const left = screen()
      .split('\n')
      .filter((line) => !/^(holding|dropped)/.test(line));
    assert.match(left.join('\n'), /^a\nb\nc\n△ items .* tolerated\n {2}r: 3 done, 1 dropped\n$/);
  });

  test('it counts a feed, and says what Ctrl-C will do at each stage', async (t) => {
    const { stage, run, shows } = watch(
      t,
      'l -> hold -> h',
      `trap : INT; (printf 'a\\nb\\n'; exec sleep 600) | ${RUN} --lines`,
    );
    stage.release('a');
    await shows(/l +feed +2 items.*\n.*h +running +1 item.*\n.*Ctrl-C stops the input/);
    run.send('\x03');
    await shows(/finishing what has come in · Ctrl-C aborts/);
    run.send('\x03');
    await run.ended();
    await shows(/aborted\n {2}h: cancelled, 1 done\n/);
  });

  test('with hundreds of steps it fits the window, also after a resize', async (t) => {
    const machine = Array.from({ length: 200 }, (_, n) => `h -> identity -> s${n}`).join('\n');
    const line = `(read <resize; stty cols 30 rows 6 </dev/tty) & ${RUN} --input doc=x -o out`;
    const { stage, run, screen, shows } = watch(
      t,
      `doc -> hold -> h\n${machine}`,
      `mkfifo resize; ${line}`,
    );
    await shows(/▸ h +running.*\n(· s\d+ +waiting\n){18} +and 182 waiting\n.*Ctrl-C/);
    stage.write({ resize: '\n' });
    await shows(/▸ h .*\n(· s\d+ .*\n){2} +and 198 waiting\n.*Ctrl-C/);
    assert.ok(
      screen()
        .split('\n')
        .every((each) => each.length < 30),
      screen(),
    );
    stage.release('x');
    assert.equal((await run.ended()).code, 0);
  });

  test('it gives way to a program that prints the results', async (t) => {
    const { stage, run, screen, shows } = watch(t, 'l -> hold -> h', `${RUN} items --lines | cat`, {
      items: 'a\nb\n',
    });
    await shows(/Ctrl-C/);
    stage.release('a');
    await shows(/^a$/m);
    assert.doesNotMatch(screen(), /Ctrl-C/);
    stage.release('b');
    await run.ended();
    assert.doesNotMatch(run.stdout.slice(run.stdout.lastIndexOf('Ja\r\n')), /Ctrl-C/);
  });

  test('colour follows the terminal, NO_COLOR and --color', async (t) => {
    const failing = 'capdag run gone.machine';
    const stage = new Stage(t);
    const lines = [
      failing,
      `NO_COLOR=1 ${failing}`,
      `${failing} --color never`,
      `${failing} 2>&1 | cat`,
      `NO_COLOR=1 ${failing} --color always 2>&1 | cat`,
    ];
    const { stdout } = await stage.terminal(lines.join('; ')).ended();
    const errors = stdout.split('\n').filter((line) => line.includes('error:'));
    assert.deepEqual(
      errors.map((line) => line.includes('\x1b[31m')),
      [true, false, false, false, true],
    );
  });
});

describe('progress in a log', { concurrency: 3 }, () => {
  const MACHINE = 'doc -> words -> w\nw -> upper -> u';

  test('--progress plain says when each step ends, with no escape codes', async (t) => {
    const run = await new Stage(t).run(MACHINE, ['--input', 'doc=a b', '--progress', 'plain']);
    assert.match(run.stderr, /^\[1\/2\] w {2}done, 2 items\n\[2\/2\] u {2}done, 2\/2\n✓ .*\n$/);
  });

  test('a long run gets lines unasked, except under --progress none', async (t) => {
    const stage = new Stage(t);
    const args = ['--input', 'doc=x', ...PUPPET];
    const silent = stage.start('doc -> hold -> h', [...args, '--progress', 'none']);
    await silent.stderrShows('holding x');
    const run = stage.start('doc -> hold -> h', args);
    await run.stderrShows('[1/1] h  running');
    stage.release('x');
    assert.match((await run.ended()).stderr, /\[1\/1\] h {2}done/);
    assert.doesNotMatch((await silent.ended()).stderr, /\[1\/1\]/);
  });
});

test('rows fit any width, whatever the names', () => {
  const row = {
    state: 'running',
    fraction: 0.5,
    count: '1,000/2,000',
    rate: '1.2k/s',
    left: '4 min 05 s left',
    remarks: '3 dropped',
  } as const;
  const rows = ['a', '漢字'.repeat(40), '\x1b[2J\n'].map((name) => ({ ...row, name }));
  for (let width = 0; width < 200; width++) {
    const lines = layOut(rows, width, symbols(), (_, text) => text);
    assert.ok(
      lines.every((line) => widthOf(line) <= width && !line.includes('\x1b')),
      `${width}`,
    );
    if (width >= 20) assert.ok(lines[2].includes('1,000/2,000'), lines[2]);
  }
});

test('a rate forgets a quick start, and falls while nothing happens', () => {
  const speed = new Speed(0);
  assert.equal(speed.measure(1000, 100), undefined);
  const rates = Array.from({ length: 60 }, (_, n) => speed.measure(1000 + 2 * n, 1000 * (n + 1)));
  assert.equal(rates.at(-1), 2);
  assert.ok(speed.measure(1118, 600_000) < 0.1);
});

test('figures are short, and round up into the next unit', () => {
  assert.deepEqual(
    [3, 59.7, 245, 7800].map((seconds) => duration(seconds)),
    ['3 s', '1 min 00 s', '4 min 05 s', '2 h 10 min'],
  );
  assert.deepEqual([999, 1000, 999_999].map(size), ['999 B', '1.0 kB', '1.0 MB']);
  assert.deepEqual([1234, 0.05, 0.001].map(rate), ['1.2k/s', '3.0/min', '3.6/h']);
});
