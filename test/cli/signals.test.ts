import assert from 'node:assert/strict';
import { closeSync, openSync, readdirSync } from 'node:fs';
import { describe, test } from 'node:test';

import { PUPPET, Stage } from '../support/stage.js';

const LOUD_LINES = 'log -> lines -> each\neach -> upper -> loud';
const HELD = 'doc -> hold -> held';

async function holding(stage: Stage, machine = HELD) {
  const run = stage.start(machine, ['--input', 'doc=x', '-o', 'out', ...PUPPET]);
  await run.stderrShows('holding x');
  return run;
}

describe('signals', { concurrency: 3 }, () => {
  test('the first Ctrl-C closes a pipe that stays open, and the machine drains', async (t) => {
    const stage = new Stage(t);
    const machine = 'each -> hold -> held\nheld -> count -> n';
    const run = stage.start(machine, ['--lines', '-o', 'out', ...PUPPET], { stdin: 'open' });
    run.send('a\n');
    await run.stderrShows('holding a');
    run.ctrlC();
    await run.stderrShows(
      'Input stopped: 1 host tap(s) closed, 0 feed request(s) stopped, 0 ended',
    );
    stage.release('a');
    await run.ended();
    assert.deepEqual([run.code, run.outcome, stage.files()], [130, 'stopped', { 'm.n.txt': '1' }]);
    assert.equal(run.events('stopped_input')[0].taps_closed, 1);
  });

  for (const flags of [[], ['--json']]) {
    test(`a drain to files outlives the reader of stdout ${flags.join('')}`, async (t) => {
      const stage = new Stage(t);
      const machine = 'each -> count -> n\neach -> hold -> held\nheld -> join -> all';
      const args = ['--lines', '-o', 'out', ...flags, ...PUPPET];
      const run = stage.start(machine, args, { stdin: 'open' });
      run.send('a\n');
      await run.stderrShows('holding a');
      run.ctrlC();
      await run.event('stopped_input');
      run.child.stdout.destroy();
      stage.release('a');
      await run.ended();
      const whole = { 'm.all.txt': 'a', 'm.n.txt': '1' };
      assert.deepEqual([run.code, run.outcome, stage.files()], [130, 'stopped', whole]);
    });
  }

  test('a stop leaves out the half of a line that a pipe has given', async (t) => {
    const cut = Buffer.from(`"é"\n"${'é'.repeat(2100)}"`).subarray(0, -2);
    const ways = {
      'a -> json-rows -> r': [],
      'a -> lines -> r': [],
      'a -> lower -> r': ['--lines'],
    };
    for (const [machine, flags] of Object.entries(ways)) {
      const run = new Stage(t).start(machine, flags, { stdin: 'open' });
      // Under --lines not even a short write goes on unfinished.
      run.send(flags.length > 0 ? cut.subarray(0, 7) : cut);
      assert.equal(await run.line(), '"é"');
      run.ctrlC();
      (await run.ended()).gave('"é"\n', 130);
      assert.match(run.stderr, /cut a line of stdin short/);
    }
  });

  test('and a record of several lines, which is an error if the writer ends there', async (t) => {
    const first = '{"a":"1"}';
    const cases = [
      ['d -> csv-rows -> r', 'a\n1\n"x\ny\n', 'never closed'],
      ['d -> csv-rows -> r\n(r, fields="a") -> pick -> o', 'a,b\n1,2\n"x\ny', 'never closed'],
      ['d -> json-rows -> r', `${first}\n{\n "a": [\n`, 'cut short'],
      ['d -> json-rows -> r', `[\n${first},\n{\n`, 'cut short'],
      ['d -> json-rows -> r', `[${first},12`, 'array is closed'],
    ] as const;
    for (const [machine, text, error] of cases) {
      // Enough rows for csv-rows to settle on a delimiter before the input ends.
      const input = text.replace(/(?<=^a.*\n)1.*\n/, (row) => row.repeat(500));
      const run = new Stage(t).start(machine, [], { stdin: 'open' });
      run.send(input);
      assert.equal(await run.line(), first);
      run.ctrlC();
      (await run.ended()).gave(`${first}\n`.repeat(input === text ? 1 : 500), 130);
      assert.match(run.stderr, /cut a record short/);
      const ended = new Stage(t).start(machine, [], { stdin: 'open' });
      ended.closeStdin(input);
      assert.equal((await ended.ended()).code, 1);
      assert.match(ended.stderr, new RegExp(error));
    }
  });

  test('and one of a source command', async (t) => {
    const stage = new Stage(t);
    stage.write({
      rows: '{"a":1}\n{\n',
      'capdag.toml': '[commands.src]\nrun = ["tail", "-f", "rows"]\nin = "void"\nlive = true\n',
    });
    const run = stage.start('() -> src -> d\nd -> json-rows -> r', []);
    assert.equal(await run.line(), '{"a":1}');
    run.ctrlC();
    (await run.ended()).gave('{"a":1}\n', 130);
    assert.match(run.stderr, /cut a record short/);
  });

  test("and a source command's, unless that ends in good order", async (t) => {
    for (const [trap, last] of [
      ['', ''],
      ['trap "exit 0" TERM;', 'half\n'],
    ]) {
      const stage = new Stage(t);
      const script = `${trap} printf "whole\\nhalf"; sleep 600 & wait`;
      stage.write({
        'capdag.toml': `[commands.feed]\nrun = ["sh", "-c", '${script}']\nin = "void"\nlines = true`,
      });
      const run = stage.start('() -> feed -> f');
      assert.equal(await run.line(), 'whole');
      run.ctrlC();
      (await run.ended()).gave(`whole\n${last}`, 130);
      assert.equal(run.stderr.includes('left out'), last === '');
    }
  });

  test('the first Ctrl-C stops a live source', async (t) => {
    const stage = new Stage(t);
    stage.release('0');
    const run = stage.start('() -> ticks -> t', PUPPET);
    assert.equal(await run.line(), '0');
    run.ctrlC();
    (await run.ended()).gave('0\n', 130);
    assert.match(run.stderr, /0 host tap\(s\) closed, 1 feed request\(s\) stopped, 1 ended/);
  });

  test('a run is stopped even if the Ctrl-C ended its pipe first', async (t) => {
    const stage = new Stage(t);
    const run = stage.start(HELD, PUPPET, { stdin: { piped: 'x' } });
    await run.stderrShows('holding x');
    run.ctrlC();
    await run.event('stopped_input');
    stage.release('x');
    (await run.ended()).gave('x', 130);
    assert.equal(run.outcome, 'stopped');
  });

  test('with no feed the first Ctrl-C changes nothing', async (t) => {
    const stage = new Stage(t);
    const run = await holding(stage);
    run.ctrlC();
    await run.stderrShows('Nothing to stop');
    assert.match(run.stderr, /Ctrl-C again to abort/);
    stage.release('x');
    await run.ended();
    assert.deepEqual([run.code, stage.files()], [0, { 'm.held.txt': 'x' }]);
  });

  test('the second Ctrl-C aborts, and leaves nothing unfinished', async (t) => {
    const stage = new Stage(t);
    const run = await holding(stage);
    run.ctrlC();
    await run.event('stop_failed');
    run.ctrlC();
    await run.ended();
    const types = run
      .events()
      .map(({ type }) => type)
      .filter((type) => type !== 'step');
    assert.deepEqual(types, ['stop_failed', 'aborting', 'aborted', 'run_finished', 'finished']);
    assert.deepEqual([run.code, run.outcome, readdirSync(stage.path('out'))], [130, 'aborted', []]);
  });

  test('the third Ctrl-C kills a cartridge that does not listen', async (t) => {
    const stage = new Stage(t);
    const run = stage.start('doc -> spin -> s', [
      '--input',
      'doc=x',
      '--trace-frames',
      'frames',
      ...PUPPET,
    ]);
    await run.stderrShows('spinning');
    for (const answer of ['stop_failed', 'aborting', 'finished']) {
      run.ctrlC();
      await run.event(answer);
    }
    await run.ended();
    assert.deepEqual([run.code, run.outcome, stage.survivors()], [130, 'aborted', []]);
    assert.deepEqual(stage.read('frames').match(/(?<="forceKill":)\w+/g), ['false', 'true']);
    assert.equal(run.events('step').at(-1).state, 'cancelled');
  });

  /** A cartridge that gives its manifest only once the FIFO `gate` has been opened and closed. */
  function slowStart(stage: Stage, machine: string, options = {}) {
    stage.fifo('gate');
    stage.write({
      'slow.mjs': `import { readFileSync } from 'node:fs';
        import { serve } from 'capdag/sdk';
        if (process.argv[2] === 'manifest') readFileSync('gate');
        serve({ name: 'slow', caps: { same: (text) => text } });`,
    });
    const run = stage.start(machine, ['--dev-bin', 'slow.mjs'], options);
    return { run, gate: openSync(stage.path('gate'), 'w') };
  }

  test('a Ctrl-C during start-up stops the feed as it opens', async (t) => {
    const { run, gate } = slowStart(new Stage(t), 'doc -> lines -> each', { stdin: 'open' });
    run.ctrlC();
    await run.stderrShows('Nothing to stop yet');
    closeSync(gate);
    (await run.ended()).gave('', 130);
    assert.equal(run.outcome, 'stopped');
  });

  test('two abort a start-up that hangs', async (t) => {
    const { run, gate } = slowStart(new Stage(t), 'doc -> same -> s');
    t.after(() => closeSync(gate));
    run.ctrlC();
    await run.event('stopping');
    run.ctrlC();
    await run.ended();
    assert.deepEqual([run.code, run.outcome], [130, 'aborted']);
  });

  for (const [signal, code] of [
    ['SIGTERM', 143],
    ['SIGHUP', 129],
  ] as const) {
    test(`${signal} stops a run with a feed`, async (t) => {
      const run = new Stage(t).start(LOUD_LINES, [], { stdin: 'open' });
      run.send('one\n');
      await run.line();
      run.signal(signal);
      (await run.ended()).gave('ONE\n', code);
      assert.equal(run.outcome, 'stopped');
    });

    test(`${signal} aborts a run with none`, async (t) => {
      const run = await holding(new Stage(t));
      run.signal(signal);
      await run.ended();
      assert.deepEqual([run.code, run.outcome], [code, 'aborted']);
    });
  }

  test('SIGKILL leaves no process and no half-written result', async (t) => {
    const stage = new Stage(t);
    (await holding(stage)).signal('SIGKILL');
    assert.ok(await stage.eventually(() => readdirSync(stage.path('out')).length === 0));
    assert.ok(await stage.eventually(() => stage.survivors().length === 0));
  });

  test('a closed stdout ends the run quietly', async (t) => {
    const stage = new Stage(t);
    const line = `capdag run '[l -> upper -> u]' --lines --events "$EVENTS" < <(yes) | head -1`;
    const run = await stage.shell(line).ended();
    run.gave('Y\n', 141);
    assert.deepEqual([run.stderr, run.events().at(-1).exit], ['', 141]);
  });

  test('an abort does not wait for a stdout that nobody reads', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'big.txt': 'x'.repeat(1 << 23) });
    const run = stage.start('doc -> identity -> same', ['big.txt']);
    await run.until(() => run.bytes.length > 0 && run.child.stdout!.pause(), 'some output');
    run.ctrlC();
    await run.event('stop_failed');
    run.ctrlC();
    assert.equal((await run.event('finished')).outcome, 'aborted');
    assert.ok(await stage.eventually(() => run.child.exitCode === 130));
  });
});
