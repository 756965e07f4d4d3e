import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { describe, it } from 'node:test';

import { ProgramStarter } from '../../src/process/program-starter.js';
import { Reaper } from '../../src/process/reaper.js';
import { launcherWords } from '../../src/project/commands/launcher-words.js';
import { needs } from '../support/needs.js';
import { doc, sh, stageWith } from './commands-rig.js';

const NEEDS_LAUNCHER = needs('/proc', '/usr/bin/python3');
/** What any child of this test has, and the one that `ls` opens. */
const usualDescriptors = () => execFileSync('ls', ['/proc/self/fd'], { encoding: 'utf8' });
const ALONE = 'concurrency = 1';

for (const launcher of ['on', 'off']) {
  const options = { env: { CAPDAG_LAUNCHER: launcher } };

  describe(`with the launcher ${launcher}, a program`, { concurrency: 3 }, () => {
    it('has the parent that is meant', NEEDS_LAUNCHER, async (t) => {
      const stage = stageWith(t, { parent: sh('cat /proc/$PPID/cmdline') });
      const { stdout } = await stage.run('doc -> parent -> p', doc('x'), options);
      assert.equal(stdout.includes('launcher.py'), launcher === 'on');
    });

    it('gets its words, variables and folder, in turn with another', async (t) => {
      const show = sh('printf "%s|" "$A" "${PWD##*/}" "$@"', 'sh', '', '{value}');
      const stage = stageWith(t, {
        one: [show, 'env = { A = "é\\n=" }\ncwd = "sub"'],
        two: show,
        all: [['env'], 'env = { "a.b-c" = "odd" }'],
      });
      stage.write({ 'sub/file': '' });
      const run = await stage.run('doc -> one -> a\na -> two -> b', doc('$(x) *', 'ü'), options);
      run.gave(['$(x) *', 'ü'].map((text) => `|it's a $dir||é\n=|sub||${text}||\n`).join(''));
      const { stdout } = await stage.run('doc -> all -> a', doc('x'), options);
      const names = stdout.match(/^[^=\n]+/gm)!.filter((name) => !(name in stage.env));
      assert.deepEqual(names.sort(), ['CAPDAG_LAUNCHER', 'PWD', 'a.b-c']);
    });

    it('inherits no descriptor, and no signal is blocked or ignored', needs('/proc'), async (t) => {
      const stage = stageWith(t, {
        fds: ['ls', '/proc/self/fd'],
        masks: ['grep', '-E', '^Sig(Blk|Ign)', '/proc/self/status'],
      });
      (await stage.run('doc -> fds -> f', doc('x', 'y'), options)).gave(
        usualDescriptors().repeat(2),
      );
      const { stdout } = await stage.run('doc -> masks -> m', doc('x'), options);
      // The C library keeps signals 32 and 33 for itself.
      const masks = stdout.match(/\w{16}/g)!.map((hex) => BigInt(`0x${hex}`) & ~(3n << 31n));
      assert.deepEqual(masks, [0n, 0n]);
    });

    it('ends by a status or by a signal, soon or late', async (t) => {
      const stage = stageWith(t, { end: sh('echo why >&2; eval "$0"', '{value}') });
      for (const wait of ['', 'sleep 0.1; ']) {
        const end = (how: string) => stage.run('doc -> end -> e', doc(wait + how), options);
        (await end('exit 137')).failed(1, 'exited with status 137', 'why');
        (await end('kill -KILL $$')).failed(1, 'was ended by SIGKILL', 'why');
      }
    });

    it('takes and gives bytes of any number', async (t) => {
      const stage = stageWith(t, {
        piped: [['cat'], 'in = "bytes"\nout = "bytes"'],
        named: [['cat', '{input}'], 'in = "bytes"\nout = "bytes"'],
      });
      const sizes = [0, 1, 4096, 65_535, 65_536, 65_537, 3, 1 << 21, 5];
      const files = sizes.map((size, at) => [`in/${at}.bin`, randomBytes(size)] as const);
      stage.write(Object.fromEntries(files));
      for (const name of ['piped', 'named']) {
        const args = ['in', '-o', name, '--name', 'in/{name}'];
        (await stage.run(`f -> ${name} -> o`, args, options)).failed(0);
        for (const [path, bytes] of files)
          assert.ok(bytes.equals(readFileSync(stage.path(`${name}/${path}`))), path);
      }
    });

    it('may be a script with no #! line, but not one with a bad one', async (t) => {
      const stage = stageWith(t, { plain: ['./plain', '{value}'], bad: ['./bad'] });
      stage.write({ plain: 'echo "<$1>"', bad: '#!/no/such/shell' });
      for (const name of ['plain', 'bad']) chmodSync(stage.path(name), 0o755);
      (await stage.run('doc -> plain -> p', doc('a', 'b', 'c'), options)).gave('<a>\n<b>\n<c>\n');
      (await stage.run('doc -> bad -> b', doc('a'), options)).failed(
        1,
        'cannot start ./bad',
        'CRLF',
      );
    });

    it('does not outlive a parent that is killed', async (t) => {
      const script = 'sleep 120 & sleep "$0"; kill -KILL $PPID; wait';
      const stage = stageWith(t, { orphan: sh(script, '{value}') });
      for (const wait of ['0.003', '0.1'])
        (await stage.run('doc -> orphan -> o', doc(wait), options)).failed(1, 'SIGKILL');
    });

    it('does not outlive a run that is killed among many starts', async (t) => {
      const stage = stageWith(t, { leave: sh('sleep 120 & echo "$0"', '{value}') });
      stage.write({ 'items.txt': 'x\n'.repeat(100_000) });
      const run = stage.start('l -> leave -> o', ['items.txt', '--lines'], options);
      for (let count = 0; count < 20; count++) await run.line();
      run.signal('SIGKILL');
      await run.ended();
    });
  });
}

describe('a launcher', { concurrency: 3 }, () => {
  it('keeps no descriptor of a program that has ended', NEEDS_LAUNCHER, async (t) => {
    const stage = stageWith(t, { nap: [sh('sleep "$0"; echo $PPID', '{value}'), ALONE] });
    const run = stage.start('l -> nap -> n', ['--lines'], { stdin: 'open' });
    run.send('0\n0.03\n'.repeat(8));
    let pid;
    for (let at = 0; at < 16; at++) pid = await run.line();
    // It has its link and its list of programs, and not the one that `ls` opens.
    const count = usualDescriptors().trim().split('\n').length + 1;
    assert.ok(await stage.eventually(() => readdirSync(`/proc/${pid}/fd`).length === count));
    run.closeStdin();
    await run.ended();
  });

  it('that is stopped holds up neither a result nor a timeout', NEEDS_LAUNCHER, async (t) => {
    const stop = sh('kill -STOP $PPID; sleep "$0"; echo slept', '{value}');
    const stage = stageWith(t, { stop, timed: [stop, 'timeout = 0.2'] });
    (await stage.run('doc -> stop -> s', doc('0'))).gave('slept\n');
    (await stage.run('doc -> timed -> s', doc('120'))).failed(1, 'timed out');
  });

  it('is not planned for, if Python is missing or cannot run it', () => {
    for (const python of ['/no/such/python', 'false'])
      assert.equal(launcherWords(python), undefined);
  });

  it('is not needed, if it cannot start', async (t) => {
    const reaper = new Reaper();
    t.after(() => reaper.close());
    for (const words of [['false'], ['/no/such/program']]) {
      const launch = {
        program: 'true',
        args: [],
        environment: ProgramStarter.environment('/', process.env),
      };
      const input = { stdin: Buffer.alloc(0), isAllInput: true, waitMs: 0 };
      const started = await new ProgramStarter(reaper, words).start(
        { ...launch, ...input },
        () => {},
      );
      assert.ok('group' in started);
      started.group.child.stdout.resume();
      assert.deepEqual(await started.group.closed, { how: 'exited', status: 0 });
    }
  });
});

describe("a call's scratch folder", () => {
  it('has a new name, and nothing of the call before', async (t) => {
    const script = 'cd "${0%/*}"; echo "$PWD" $(ls -A) $(ls -ld . | cut -c1-4); eval "$(cat "$0")"';
    const stage = stageWith(t, { look: [sh(script, '{input}'), ALONE] });
    stage.write({ 'mine/keep': 'kept' });
    const leavings = [
      'touch .index',
      'mkdir sub; touch sub/file',
      'chmod 500 .',
      `touch "$(printf '\\377')" || :`,
      'rm -r "$PWD"; ln -s "$MINE" "$PWD"',
      'rm -r "$PWD"',
      ':',
    ];
    const env = { MINE: stage.path('mine') };
    const run = await stage.run('doc -> look -> l', doc(...leavings), { env });
    const seen = run.stdout
      .trim()
      .split('\n')
      .map((line) => line.split(' '));
    assert.equal(new Set(seen.map(([folder]) => folder)).size, leavings.length, run.stderr);
    for (const [, ...rest] of seen) assert.deepEqual(rest, ['input.txt', 'drwx']);
    assert.deepEqual(stage.files('mine'), { keep: 'kept' });
  });

  it('cannot be written to by a process that an earlier call left', needs('setsid'), async (t) => {
    const stray = 'echo > "$0/left"; read _ < "$0/go"; echo stray > input.txt; echo > "$0/done"';
    const script = `cd "\${0%/*}"
      if grep -q first "$0"; then setsid sh -c "$1" "$PIPES" >/dev/null 2>&1 & read _ < "$PIPES/left"
      else echo > "$PIPES/go"; read _ < "$PIPES/done"; fi
      cat "$0"`;
    const stage = stageWith(t, { look: [sh(script, '{input}', stray), ALONE] });
    execFileSync('mkfifo', ['left', 'go', 'done'], { cwd: stage.path('.') });
    const env = { PIPES: stage.path('.') };
    (await stage.run('doc -> look -> l', doc('first', 'second'), { env })).gave('first\nsecond\n');
  });
});
