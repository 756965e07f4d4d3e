import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { describe, it } from 'node:test';

import { needs, NEEDS_TERMINAL } from '../support/needs.js';
import { doc, sh, stageWith } from './commands-rig.js';

const VOID = 'in = "void"';
const isExecutable = (path) => (statSync(path).mode & 0o100) !== 0;

describe('a command without `lines` is a job', { concurrency: 2 }, () => {
  // Its output is larger than any buffer, so an eager reader would have started before it fails.
  const tests = sh('head -c 3000000 /dev/zero | tr "\\0" x; printf "\\n3 tests failed\\n"; exit 7');

  it('whose reader never starts if it fails: alone, in a map, and with no extensions', async (t) => {
    const stage = stageWith(t, { source: [tests, VOID], tests, deploy: ['touch', 'DEPLOYED'] });
    stage.write({ 'big.txt': 'x'.repeat(1 << 20), 'b.txt': '' });
    const gate = 'doc -> tests -> t\nt -> deploy -> d';
    for (const [machine, args, env] of [
      ['() -> source -> t\nt -> deploy -> d', []],
      [gate, doc('x')],
      [gate, ['big.txt', 'b.txt']],
      [gate, doc('x', 'y'), { CAPDAG_EXTENSIONS: 'off' }],
    ]) {
      (await stage.run(machine, args, { env })).failed(1, 'status 7', 'stdout: 3 tests failed');
      assert.ok(!existsSync(stage.path('DEPLOYED')), machine);
    }
  });

  it('that waits for a function which does not stream', async (t) => {
    const stage = stageWith(t, { deploy: ['touch', 'DEPLOYED'] });
    stage.write({
      'caps.mjs': `export const build = { async run(_, __, { emit }) {
        for (let n = 0; n < 200; n++) await emit('x'.repeat(1 << 18));
        throw new Error('broken');
      } };`,
    });
    const args = [...doc('x'), '--module', 'caps.mjs'];
    (await stage.run('doc -> build -> b\nb -> deploy -> d', args)).failed(1, 'broken');
    assert.ok(!existsSync(stage.path('DEPLOYED')));
  });

  it('that waits for a feed above it to succeed, through pure steps too', async (t) => {
    const list = [sh('seq 200000; exit 7'), `${VOID}\nlines = true`];
    const stage = stageWith(t, { list, deploy: ['touch', 'DEPLOYED'] });
    (await stage.run('() -> list -> l\nl -> join -> j\nj -> deploy -> d')).failed(1, 'status 7');
    assert.ok(!existsSync(stage.path('DEPLOYED')));
  });

  it('that a signal aborts', async (t) => {
    const stage = stageWith(t, { tests: [sh('echo a; echo began >&2; sleep 120'), VOID] });
    const run = stage.start('() -> tests -> t', ['-v']);
    await run.stderrShows('began');
    run.signal('SIGTERM');
    (await run.ended()).gave('', 143);
    assert.equal(run.outcome, 'aborted');
  });

  for (const extensions of ['on', 'off']) {
    it(`that is finished though \`take\` has enough, and may still fail the run, with extensions ${extensions}`, async (t) => {
      const script = `touch "began $0"
        if [ "$0" = 0 ]; then until [ -e "began 1" ]; do sleep 0.01; done; else cat gate; fi
        touch "ended $0"; printf "$0"; [ "$0" = 0 ] || exit $STATUS`;
      const stage = stageWith(t, { job: [sh(script, '{value}'), 'concurrency = 2'] });
      stage.fifo('gate');
      stage.write({ 'n.txt': '0\n1\n' });
      for (const STATUS of ['0', '7']) {
        for (const name of ['began 1', 'ended 1']) rmSync(stage.path(name), { force: true });
        const env = { CAPDAG_EXTENSIONS: extensions, STATUS };
        const run = stage.start('each -> job -> j\n(j, n=1) -> take -> t', ['n.txt', '--lines'], {
          env,
        });
        assert.equal(await run.line(), '0');
        await run.until(
          () => run.events('step').some(({ step, state }) => step === 't' && state === 'done'),
          'take',
        );
        await stage.shell('timeout 20 sh -c ": > gate"').ended();
        (await run.ended()).gave('0\n', STATUS === '0' ? 0 : 1);
        assert.ok(existsSync(stage.path('ended 1')));
      }
    });
  }

  it('and so is one with `lines` and `live = false`', async (t) => {
    const list = [sh('seq 100000; exit 1'), `${VOID}\nlines = true\nlive = false`];
    (await stageWith(t, { list }).run('() -> list -> l')).gave('', 1);
  });

  it('shows no stdout that is not text', async (t) => {
    const run = await stageWith(t, { bad: sh('printf "PNG\\0\\1"; exit 1') }).run(
      'doc -> bad -> b',
      doc('x'),
    );
    assert.doesNotMatch(run.stderr, /stdout:/);
  });
});

describe("a command's files", { concurrency: 2 }, () => {
  it('lie in one folder under their own names, unless those clash', async (t) => {
    const args = 'args = { a = { type = "bytes" }, b = { type = "bytes" } }';
    const look = [sh('cat "$0" "$0.idx" "$2"', '{input}', '{a}', '{b}'), args];
    const all = sh('for f; do ls "${f%/*}" | tr "\\n" " "; echo; done', 'sh', '{inputs}');
    const stage = stageWith(t, { look, all });
    stage.write({ 's.dat': 'data ', 's.dat.idx': 'index ', 'x/s.dat': 'other', 'x/s.dat.idx': '' });
    const flags = ['s.dat', '--arg', 'a=@s.dat.idx', '--arg', 'b=@x/s.dat'];
    (await stage.run('doc -> look -> l', flags)).gave('data index other');
    const files = ['s.dat', 's.dat.idx', 'x/s.dat', 'x/s.dat.idx'];
    (await stage.run('doc -> all -> a', files)).gave('s.dat s.dat.idx \n'.repeat(4));
  });

  it('include one copy of a large argument for run after run, unless a program changes it', async (t) => {
    const script =
      'tail -c 1 "$0"; ls -i "$0" | cut -d/ -f1; [ "$1" != 2 ] || printf B | dd of="$0" bs=1 seek=999999 conv=notrunc 2>/dev/null';
    const stage = stageWith(t, {
      use: [sh(script, '{ref}', '{value}'), 'args = { ref = { type = "bytes" } }\nconcurrency = 1'],
    });
    stage.write({ ref: 'A'.repeat(1e6), 'n.txt': '0\n1\n2\n3\n' });
    const { stdout } = await stage.run('l -> use -> u', ['n.txt', '--lines', '--arg', 'ref=@ref']);
    const seen = stdout.trim().split('\n');
    assert.deepEqual(
      seen.map((line) => line[0]),
      [...'AAAA'],
    );
    assert.equal(new Set(seen.slice(0, 3)).size, 1);
  });

  it('stay executable: to the next step, to results, in maps and from the store', async (t) => {
    const make = 'printf "#!/bin/sh\\necho ran" > "$0"; chmod +x "$0"';
    const stage = stageWith(t, {
      build: sh(make, '{output}'),
      many: [sh(`touch "$0/a"; sh -c '${make}' "$0/b"`, '{outdir}'), 'out = "bin"'],
      call: sh('"$0"', '{input}'),
    });
    stage.write({ 'a.txt': '', 'b.txt': '', tool: '#!/bin/sh\necho own' });
    chmodSync(stage.path('tool'), 0o755);
    (await stage.run('doc -> call -> c', ['tool'])).gave('own\n');
    (await stage.run('doc -> build -> b\nb -> call -> c', doc('x', 'y'))).gave('ran\nran\n');
    const runs = [['a.txt'], ['a.txt', 'b.txt', '--resume'], ['a.txt', 'b.txt', '--resume']];
    for (const [at, args] of runs.entries()) {
      await stage.run('doc -> build -> b\ndoc -> many -> m', [...args, '-o', `out${at}`]);
      const names = ['a.b.txt', 'a.m.0.bin', 'a.m.1.bin'];
      assert.deepEqual(
        names.map((name) => isExecutable(stage.path(`out${at}/${name}`))),
        [true, false, true],
      );
    }
  });
});

describe('the `{output}` of a live source', { concurrency: 2 }, () => {
  const recorder = (script) => [sh(script, 'sh', '{output}'), `${VOID}\nout = "wav"\nlive = true`];
  const keptBy = (run) => readFileSync(/had recorded is kept as (.*)/.exec(run.stderr)[1], 'utf8');

  it('stays as a partial result when the program fails', async (t) => {
    const stage = stageWith(t, { record: recorder('echo sound > "$1"; exit 3') });
    const run = await stage.run('() -> record -> r', ['-o', 'out'], { env: { TMPDIR: stage.dir } });
    run.failed(1, 'status 3');
    assert.deepEqual(stage.files(), { 'm.r.wav.partial': 'sound\n' });
    assert.equal(keptBy(run), 'sound\n');
  });

  it('is finished by the program and kept when another step fails', async (t) => {
    const script = `trap 'echo end >> "$1"; exit' TERM; echo sound > "$1"; echo > gate; sleep 60 & wait`;
    const stage = stageWith(t, { record: recorder(script), fail: [sh('cat gate; exit 1'), VOID] });
    stage.fifo('gate');
    const run = await stage.run('() -> record -> r\n() -> fail -> f', ['-o', 'out'], {
      env: { TMPDIR: stage.dir },
    });
    run.failed(1, 'status 1');
    assert.equal(keptBy(run), 'sound\nend\n');
  });
});

describe('signals to more than the host', { concurrency: 3, ...needs('/proc') }, () => {
  const stateOf = (pid) => readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ').at(-1)[0];

  it('a SIGTERM to every process drains the run', async (t) => {
    const feed = [sh('printf "a\\nb\\nc\\n"; exec sleep 120'), `${VOID}\nlines = true`];
    const stage = stageWith(t, { feed });
    const run = stage.start('() -> feed -> l\n(l, n=2) -> batch -> b');
    await run.line();
    const others = stage.survivors().filter((pid) => pid !== run.child.pid);
    for (const pid of [...others, run.child.pid]) process.kill(pid, 'SIGTERM');
    (await run.ended()).gave('a\nb\nc\n', 143);
    assert.equal(run.outcome, 'stopped');
  });

  it('Ctrl-Z suspends commands, and that time is not held against them', async (t) => {
    const stage = stageWith(t, { wait: [sh('echo $$ >&2; cat gate'), 'timeout = 2'] });
    stage.fifo('gate');
    const run = stage.start('doc -> wait -> w', [...doc('x'), '-v']);
    const pidOf = () => run.events('log').find(({ message }) => /^\d+$/.test(message))?.message;
    await run.until(pidOf, 'the pid');
    run.signal('SIGTSTP');
    assert.ok(
      await stage.eventually(() => [pidOf(), run.child.pid].every((pid) => stateOf(pid) === 'T')),
    );
    // Here the passing of time is the event.
    await stage.shell('sleep 2.2').ended();
    run.signal('SIGCONT');
    await stage.shell('timeout 20 sh -c "echo done > gate"').ended();
    (await run.ended()).gave('done\n');
  });

  it('Ctrl-Z freezes no run that has no shell to continue it', NEEDS_TERMINAL, async (t) => {
    const stage = stageWith(t, { wait: sh('echo began >&2; cat gate') });
    stage.fifo('gate');
    const run = stage.terminal(`exec "$NODE" "$CAPDAG" run '[doc -> wait -> w]' --input doc=x -v`);
    await run.until(() => run.stdout.includes('began'), 'the command');
    run.send('\x1a');
    await run.until(() => run.stdout.includes('^Z'), 'the echo');
    await stage.shell('timeout 20 sh -c "echo done > gate"').ended();
    assert.equal((await run.ended()).code, 0);
  });

  it('a suspended run that is killed leaves nothing', async (t) => {
    const stage = stageWith(t, { wait: sh('echo began >&2; sleep 120') });
    const run = stage.start('doc -> wait -> w', [...doc('x'), '-v']);
    await run.stderrShows('began');
    run.signal('SIGTSTP');
    await stage.eventually(() => stateOf(run.child.pid) === 'T');
    run.signal('SIGKILL');
    assert.ok(await stage.eventually(() => stage.survivors().length === 0));
  });

  it('`timeout` holds even if the process that times the command is stopped', async (t) => {
    const stage = stageWith(t, { stop: [sh('kill -STOP $PPID'), 'timeout = 0.2'] });
    const options = { env: { CAPDAG_LAUNCHER: 'off' } };
    (await stage.run('doc -> stop -> s', doc('x'), options)).failed(1, 'stopped answering');
  });

  it('SIGHUP is ignored as under nohup', async (t) => {
    const stage = stageWith(t, { wait: ['cat', 'gate'] });
    stage.fifo('gate');
    const line = `"$NODE" "$CAPDAG" run '[doc -> wait -> w]' --input doc=x 2>log &
      { kill -HUP $!; sleep 0.2; echo done; } > gate; wait $!`;
    (await stage.shell(line).ended()).gave('done\n');
  });
});
