import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { describe, it } from 'node:test';

import { needs } from '../support/needs.js';
import { doc, sh, stageWith } from './commands-rig.js';

/* A stage fails its test if any process or temporary file is left at the end. */

const STUBBORN = sh("trap '' INT TERM HUP; sleep 120 & echo ready; wait", '{input}');

describe("a command's processes", { concurrency: 3 }, () => {
  const stubborn = async (t, settings = '') => {
    const stage = stageWith(t, { stubborn: [STUBBORN, `lines = true\n${settings}`] });
    const run = stage.start('doc -> stubborn -> s', doc('x'));
    assert.equal(await run.line(), 'ready');
    return run;
  };

  it('are gone after an abort', async (t) => {
    const run = await stubborn(t);
    run.ctrlC();
    await run.stderrShows('Nothing to stop');
    run.ctrlC();
    assert.equal((await run.ended()).outcome, 'aborted');
  });

  it("are gone after the host's SIGKILL, and so are its scratch files", async (t) => {
    const run = await stubborn(t);
    run.signal('SIGKILL');
    assert.equal((await run.ended()).code, 137);
  });

  it('are gone after a timeout', async (t) => {
    const run = await (await stubborn(t, 'timeout = 2')).ended();
    run.failed(1, 'timed out', '2 s');
    const { kind, class: blame } = run.events('error')[0];
    assert.deepEqual([kind, blame], ['ActivityTimeout', 'environment']);
  });

  it('are gone when it exits, and do not hold the result back', async (t) => {
    const stage = stageWith(t, { leave: sh('sleep 120 & printf done') });
    (await stage.run('doc -> leave -> l', doc('x'))).gave('done');
  });

  it('are gone when a neighbour fails, or nobody wants more', async (t) => {
    const stage = stageWith(t, {
      some: sh('[ "$0" = bad ] && exit 9; sleep 120', '{value}'),
      endless: [['yes', '{value}'], 'lines = true'],
    });
    (await stage.run('doc -> some -> s', doc('bad', 'slow'))).failed(1, 'status 9');
    (await stage.run('doc -> endless -> e\n(e, n=2) -> take -> t', doc('y'))).gave('y\ny\n');
  });

  it('time out even if they keep talking, and take only their own item', async (t) => {
    const chatty = sh('while [ "$0" = slow ]; do echo .; sleep 0.1; done; printf "$0"', '{value}');
    const stage = stageWith(t, { chatty: [chatty, 'timeout = 2'] });
    (await stage.run('doc -> chatty -> c', [...doc('a', 'slow', 'b'), '--keep-going'])).gave(
      'a\nb\n',
      3,
    );
  });

  it('do not time out while they wait for input', async (t) => {
    const stage = stageWith(t, {
      late: [sh('printf a; sleep 2.5; printf b'), 'in = "void"'],
      brief: [['cat'], 'timeout = 2'],
    });
    (await stage.run('() -> late -> l\nl -> brief -> b')).gave('ab');
  });

  it('run as many at once as `concurrency` or the cores allow, and no more', async (t) => {
    // Each waits until `$0` have started, and notes how many are under way.
    const meet =
      'mkdir -p in on; touch in/$$ on/$$; until [ $(ls in | wc -l) -ge $0 ]; do sleep 0.05; done; ls on | wc -l; rm on/$$';
    for (const [width, settings] of [
      [3, 'concurrency = 3'],
      [availableParallelism(), ''],
    ] as const) {
      const stage = stageWith(t, { meet: [sh(meet, String(width)), settings] });
      const run = await stage.run('doc -> meet -> m', doc(...Array(width + 3).fill('x')));
      assert.equal(Math.max(...run.stdout.trim().split('\n').map(Number)), width, run.stderr);
    }
  });

  it(
    'cannot be read from the arguments or environment of the cartridge',
    needs('/proc'),
    async (t) => {
      const stage = stageWith(t, {
        wait: [sh('echo $PPID; cat'), 'lines = true'],
        other: ['echo', 'hunter2'],
      });
      const run = stage.start('doc -> wait -> w', [], { stdin: 'open' });
      run.send('x');
      const parent = Number(await run.line());
      const pids = stage.survivors();
      assert.ok(pids.includes(parent));
      const seen = pids
        .flatMap((pid) =>
          ['cmdline', 'environ'].map((name) => readFileSync(`/proc/${pid}/${name}`, 'utf8')),
        )
        .join();
      assert.match(seen, /dist\/cartridge/);
      assert.doesNotMatch(seen, /hunter2/);
      run.closeStdin();
      await run.ended();
    },
  );
});

describe('a source command', { concurrency: 3 }, () => {
  const SOURCE = 'in = "void"\nlines = true';

  it('ends by itself, or fails after what it gave', async (t) => {
    const stage = stageWith(t, {
      two: [['seq', '2'], SOURCE],
      bad: [sh('echo 1; exit 4'), SOURCE],
    });
    (await stage.run('() -> two -> n')).gave('1\n2\n');
    (await stage.run('() -> bad -> n')).gave('1\n', 1);
  });

  it('is stopped by SIGTERM, and what it then writes is kept', async (t) => {
    const stage = stageWith(t, {
      feed: [sh("trap 'printf last; exit 5' TERM; sleep 120 & echo first; wait"), SOURCE],
    });
    const run = stage.start('() -> feed -> f\nf -> upper -> u');
    assert.equal(await run.line(), 'FIRST');
    run.ctrlC();
    (await run.ended()).gave('FIRST\nLAST\n', 130);
    assert.equal(run.outcome, 'stopped');
  });

  it('is killed if it will not stop, which is no failure either', async (t) => {
    const stage = stageWith(t, { feed: [STUBBORN.slice(0, 3), SOURCE] });
    const run = stage.start('() -> feed -> f');
    await run.line();
    run.ctrlC();
    assert.equal((await run.ended()).outcome, 'stopped');
  });

  it('finishes its {output} when it is stopped', async (t) => {
    const record = sh(
      `trap 'printf end >> "$0"; exit' TERM; printf start- > "$0"; sleep 120 & echo rolling >&2; wait`,
      '{output}',
    );
    const stage = stageWith(t, { record: [record, 'in = "void"\nlive = true'] });
    const run = stage.start('() -> record -> r', ['-v']);
    await run.stderrShows('rolling');
    run.ctrlC();
    (await run.ended()).gave('start-end', 130);
  });

  it('is ended by `take`', async (t) => {
    const stage = stageWith(t, { feed: [['yes'], SOURCE] });
    (await stage.run('() -> feed -> f\n(f, n=2) -> take -> t')).gave('y\ny\n');
  });

  it('can feed more steps at once than there are cores', async (t) => {
    const stage = stageWith(t, {
      feed: [sh('echo "feed $0." >&2; exec sleep 120', '{n}'), `${SOURCE}\nargs = { n = 0 }`],
    });
    const numbers = Array.from({ length: availableParallelism() + 1 }, (_, n) => n);
    const run = stage.start(numbers.map((n) => `(n=${n}) -> feed -> f${n}`).join('\n'), ['-v']);
    for (const n of numbers) await run.stderrShows(`feed ${n}.`);
    run.ctrlC();
    assert.equal((await run.ended()).outcome, 'stopped');
  });
});

describe("a command's pipes", { concurrency: 3 }, () => {
  it('can be opened by name, again and again, and after the input has ended', async (t) => {
    const script = `cat /dev/stdin > /dev/stdout; cat /dev/stdin; printf . > /dev/stdout
      echo said > /dev/stderr`;
    const stage = stageWith(t, { named: [sh(script), 'concurrency = 1'] });
    const long = 'x'.repeat(1 << 20);
    stage.write({ 'long.txt': long });
    const run = await stage.run('doc -> named -> n', [...doc('a', '', '@long.txt', 'b'), '-v']);
    run.gave(`a.\n.\n${long}.\nb.\n`);
    assert.match(run.stderr, /said/);
  });

  it('hold nothing that an earlier run left unread', async (t) => {
    const stage = stageWith(t, { first: [sh('dd bs=1 count=1'), 'concurrency = 1'] });
    (await stage.run('doc -> first -> f', doc('abc', 'def', 'ghi'))).gave('a\nd\ng\n');
  });

  for (const [name, fd] of [
    ['stdin', 0],
    ['stdout', 1],
    ['stderr', 2],
  ] as const) {
    it(`serve the next run, unless a daemon has kept its ${name}`, needs('/proc'), async (t) => {
      const code = `const stdio = [0, 1, 2].map((fd) => (fd === ${fd} ? fd : 'ignore'));
        if (process.argv[1] === 'leave') {
          const daemon = child_process.spawn('sleep', ['120'], { detached: true, stdio });
          daemon.unref();
          fs.writeFileSync('daemon', String(daemon.pid));
        }
        console.log(fs.readlinkSync('/proc/self/fd/${fd}'))`;
      const stage = stageWith(t, {
        show: [[process.execPath, '-e', code, '{value}'], 'concurrency = 1'],
      });
      const run = await stage.run('doc -> show -> s', doc('first', 'leave', 'last'), {
        env: { CAPDAG_LAUNCHER: 'off' },
      });
      process.kill(Number(stage.read('daemon')), 'SIGKILL');
      const [first, kept, last] = run.stdout.split('\n');
      assert.equal(kept, first);
      assert.match(last!, /^pipe:/);
      assert.notEqual(last, kept);
    });
  }

  it('are not lost, when a program runs or when it cannot start', async (t) => {
    const stage = stageWith(t, { echo: [['printf', '%s', '{value}'], 'concurrency = 2'] });
    const pair = `ok\n${'x'.repeat(1 << 21)}\n`;
    stage.write({ 'items.txt': pair.repeat(12) + 'ok\n'.repeat(60) });
    const line = "ulimit -n 64; capdag run '[l -> echo -> e]' items.txt --lines --keep-going";
    (await stage.shell(line).ended()).gave('ok\n'.repeat(72), 3);
  });
});

describe('a system that runs out', () => {
  it('of descriptors fails the run, and drops no item', async (t) => {
    const stage = stageWith(t, { wait: [sh('sleep 120', '{value}'), 'concurrency = 64'] });
    stage.write({ 'items.txt': 'x\n'.repeat(64) });
    const line = "ulimit -n 64; capdag run '[l -> wait -> w]' items.txt --lines --keep-going";
    (await stage.shell(line).ended()).failed(1, 'too many open files', 'ulimit -n');
  });

  it('of room for {input} fails the run, and drops no item', async (t) => {
    const stage = stageWith(t, { size: [['wc', '-c', '{input}'], ''] });
    stage.write({ 'in/a.txt': 'x'.repeat(100_000), 'in/b.txt': 'x' });
    const line = "ulimit -f 20; capdag run '[doc -> size -> n]' in --keep-going";
    (await stage.shell(line).ended()).failed(1, 'cannot write a temporary file', 'TMPDIR');
  });
});
