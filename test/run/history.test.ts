import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

const JOB = `[commands.job]
run = ["sh", "-c", "tee -a seen | grep fine || test -e fixed || { seq 100 >&2; seq 200 300; exit 1; }; echo chat >&2"]`;
const FILES = { 'capdag.toml': JOB, 'in/a.txt': 'fine\n', 'in/sub/b.txt': 'bad\n' };
const folderOf = (stage, ...names) => join(stage.env.CAPDAG_HOME, 'history', ...names);
const stored = (stage) => Object.values(stage.files('../home/history')).join('');
const piped = (text) => ({ stdin: { piped: text } });

async function runs(stage, ...flags) {
  const { stdout } = await stage.command(['runs', '--json', ...flags]);
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

async function story(stage, ...words) {
  const run = await stage.command(['log', ...words]);
  run.failed(0);
  return run.stdout;
}

describe('history', { concurrency: 3 }, () => {
  test('a run is listed, and its story has all that a failed item printed', async (t) => {
    const stage = new Stage(t);
    stage.write(FILES);
    const run = await stage.run('doc -> job -> j', ['in', '--keep-going']);
    await stage.run('doc -> upper -> u', ['in', '--no-history']);
    await stage.command(['check', 'm.machine']);
    const [only, ...others] = await runs(stage, '--since', '1h');
    assert.deepEqual(
      [only.machine, only.outcome, only.exit, others],
      ['m.machine', 'tolerated', 3, []],
    );
    assert.deepEqual(await runs(stage, '--since', '2999-01-01'), []);
    const chat = run.events('log').find(({ message }) => message === 'chat');
    assert.deepEqual([chat.item, chat.source, chat.run_id], [0, 'in/a.txt', only.id]);
    assert.ok(Date.parse(chat.time) >= Date.parse(only.started));
    assert.equal(fs.statSync(folderOf(stage)).mode & 0o077, 0);

    assert.match(
      await story(stage),
      /\| doc -> job -> j\n[^]*dropped: step j, item 1 \(in\/sub\/b.txt\)[^]*\ntolerated, exit 3/,
    );
    const failed = await story(stage, only.id.slice(0, -3), '--failed');
    assert.equal(failed.match(/^ +\d+$/gm).length, 100);
    assert.equal(failed.match(/^ +stdout: \d+$/gm).length, 101);
    assert.doesNotMatch(failed, /a\.txt/);
    assert.match(await story(stage, '--item', 'a.txt'), /\n.*\(in\/a.txt\): chat\ntolerated/);
    (await stage.shell('cd in; capdag log').ended()).failed(
      1,
      'no run has been recorded in this folder',
    );
  });

  test('each call of a fused batch logs under its own step and item', async (t) => {
    const stage = new Stage(t);
    const logs = (name) =>
      `export const ${name} = (x, _, call) => (call.log('info', '${name} ' + x), x);`;
    stage.write({
      'caps.mjs': logs('f') + logs('g'),
      n: Array.from({ length: 500 }, (_, n) => n).join('\n'),
    });
    const run = await stage.run('x -> f -> y  y -> g -> z', [
      'n',
      '--lines',
      '--module',
      'caps.mjs',
    ]);
    assert.equal(run.events('log').length, 1000);
    for (const { step, item, source, message } of run.events('log'))
      assert.deepEqual([message, source], [`${step === 'y' ? 'f' : 'g'} ${item}`, String(item)]);
  });

  test('a run that is going can be followed, and reads as lost once it is killed', async (t) => {
    const stage = new Stage(t);
    stage.write(FILES);
    const run = stage.start('line -> job -> j', ['--lines', '--keep-going'], { stdin: 'open' });
    run.send('fine\n');
    await run.event('log');
    const follower = stage.spawn(['log', '--follow']);
    run.send('worse\n');
    await follower.until(() => follower.stdout.includes('(worse)'), 'the failure');
    assert.equal((await runs(stage))[0].outcome, 'running');
    (await stage.command(['rerun'])).failed(2, 'still going');
    run.signal('SIGKILL');
    await run.ended();
    assert.match((await follower.ended()).stdout, /\nlost: .*\n$/);
    const [{ id, outcome }] = await runs(stage);
    fs.appendFileSync(folderOf(stage, id, 'failures-0.jsonl'), '{"type":"drop');
    assert.deepEqual(
      [outcome, (await story(stage, '--failed')).match(/dropped/g)],
      ['lost', ['dropped']],
    );
  });

  test('no secret is recorded, from the command, the items or what steps print', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'capdag.toml': 'secrets = ["PIN"]' });
    const env = { PIN: 'declared-1', MY_TOKEN: 'from-shell-2' };
    const script = ['sh', '-c', 'echo $PIN "$0"; echo $PIN $MY_TOKEN >&2; exit 1', '{}'];
    const lines =
      'http://me:login-3@localhost/\nhttp://localhost/?token=query-4\ndeclared-1\nfrom-shell-2\n';
    await stage.command(['each', '--keep-going', '--', ...script], { env, ...piped(lines) });
    (await stage.command(['rerun', '--failed'])).failed(2, 'a failed line may have held a secret');
    const words = [
      'declared-1',
      'X: from-shell-2',
      '--password',
      'typed-5',
      '-H',
      'Authorization: Bearer typed-6',
    ];
    await stage.command(['each', '--', 'true', ...words], { env, ...piped('x') });
    (await stage.command(['rerun'])).failed(2, 'its command may have held a secret');
    await stage.command(['run', 'missing.machine', '--arg', 'n=declared-1'], { env });
    assert.equal((await runs(stage)).length, 3);
    assert.doesNotMatch(stored(stage), /declared-1|from-shell-2|login-3|query-4|typed-\d/);
  });

  test('a home that cannot be written only turns it off', async (t) => {
    const stage = new Stage(t);
    stage.write({ file: 'a' });
    const env = { CAPDAG_HOME: stage.path('file/home') };
    const run = await stage.run('doc -> upper -> u', ['file', '-q'], { env });
    assert.deepEqual([run.code, run.stdout, run.stderr], [0, 'A', '']);
  });

  test('a frequent schedule pushes out its own completed runs, and no others', async (t) => {
    const stage = new Stage(t);
    const often = { started_by: 'schedule often', folder: '/a', outcome: 'completed' };
    const rare = [
      { started_by: 'ops' },
      { started_by: 'schedule nightly' },
      { folder: '/b' },
      { outcome: 'failed' },
    ];
    const ids = Array.from({ length: 2001 }, (_, n) => `0-${String(n).padStart(4, '0')}`);
    for (const [n, id] of ids.entries()) {
      const facts = JSON.stringify({ format: 1, ...often, ...rare[n] });
      fs.mkdirSync(folderOf(stage, id), { recursive: true });
      fs.writeFileSync(folderOf(stage, id, 'run.jsonl'), `${facts}\n`);
    }
    await stage.run('x -> upper -> u', ['--input', 'x=a']);
    const left = fs.readdirSync(folderOf(stage)).slice(0, -1);
    assert.deepEqual(left, [...ids.slice(0, rare.length), ...ids.slice(-200)]);
  });

  test('a run keeps its latest failures, and the oldest runs make room', async (t) => {
    const stage = new Stage(t);
    const old = Array.from({ length: 2005 }, (_, n) => `0-${String(n).padStart(4, '0')}`);
    for (const id of old) fs.mkdirSync(folderOf(stage, id), { recursive: true });
    stage.write({
      'caps.mjs': `export function f(x, _, call) { for (let n = 0; n < 50; n++) call.log('info', 'x'.repeat(1000)); throw new Error('no'); }`,
      n: Array.from({ length: 450 }, (_, n) => `line${n}`).join('\n'),
    });
    await stage.run('x -> upper -> u', ['n']);
    assert.equal(fs.readdirSync(folderOf(stage)).length, 1900);
    execFileSync('truncate', ['-s', '250M', folderOf(stage, old[1000], 'events-0.jsonl')]);
    await stage.command([
      'run',
      '[x -> f{on_error=absent} -> y]',
      '-j1',
      'n',
      '--lines',
      '--module',
      'caps.mjs',
    ]);
    const left = fs.readdirSync(folderOf(stage));
    assert.equal(left[0], old[1001]);
    const parts = fs.readdirSync(folderOf(stage, left.at(-1))).map((name) => name.split(/[-.]/)[0]);
    assert.deepEqual(parts, [
      'events',
      'events',
      'failures',
      'failures',
      'failures',
      'failures',
      'plan',
      'progress',
      'run',
    ]);
    assert.equal((await story(stage, '--item', 'line449')).match(/x{1000}/g).length, 50);
    (await stage.command(['rerun', '--failed'])).failed(2, 'more failures than are recorded');
  });
});

describe('rerun', { concurrency: 3 }, () => {
  test('under --append, a file that failed in part is not added twice', async (t) => {
    const stage = new Stage(t);
    stage.write({ ...FILES, 'in/a.txt': 'fine\nbad\n' });
    const args = ['in', '--keep-going', '--append', '-o', 'out'];
    (await stage.run('doc -> lines -> line  line -> job -> j', args)).failed(3);
    (await stage.command(['rerun', '--failed'])).failed(2, 'would add those again');
  });

  test('it runs again in the same folder, or only the failed files, under their names', async (t) => {
    const stage = new Stage(t);
    stage.write(FILES);
    (await stage.run('doc -> job -> j', ['in', '--keep-going', '-o', 'out'])).failed(3);
    const [{ id }] = await runs(stage);
    stage.write({ fixed: '', seen: '' });
    (await stage.shell(`cd in; capdag rerun ${id} --failed`).ended()).failed(0);
    assert.deepEqual(
      [stage.read('seen'), stage.files()],
      ['bad\n', { 'a.j.txt': 'fine\n', 'sub/b.j.txt': '' }],
    );
    (await stage.command(['rerun', '--failed'])).failed(0, 'No item failed');
    (await stage.command(['rerun', id])).failed(1, 'already exists');
    const again = await stage.command(['rerun', id, '--force', '-q']);
    assert.deepEqual([again.code, again.stderr, stage.read('seen').length], [0, '', 13]);
  });

  test('after a refusal, it still takes the items that failed in the run before', async (t) => {
    const stage = new Stage(t);
    stage.write({ ...FILES, 'in/sub/b.txt': 'fine\nbad\n' });
    const args = ['in', '--keep-going', '-o', 'out'];
    (await stage.run('doc -> lines -> line  line -> job -> j', args)).failed(3);
    stage.write({ fixed: '', seen: '' });
    (await stage.command(['rerun', '--failed'])).failed(1, '--force');
    (await stage.command(['rerun', '--failed'])).failed(1, '--force');
    (await stage.command(['rerun', '--failed', '--force'])).failed(0);
    assert.match(stage.read('seen'), /^(finebad|badfine)$/);
  });

  test('failed lines and listed paths come back whole, from a pipe or a file', async (t) => {
    const stage = new Stage(t);
    const long = `http://localhost/item?id=${'7'.repeat(100)}`;
    stage.write({ ...FILES, lines: `fine\n${long}\nfine too\n` });
    for (const [args, options, seen] of [
      [['--lines'], piped(stage.read('lines')), long],
      [['--lines', 'lines'], {}, long],
      [['--files-from', '-'], piped('in/a.txt\nin/sub/b.txt\n'), 'bad\n'],
    ]) {
      fs.rmSync(stage.path('fixed'), { force: true });
      (await stage.run('x -> job -> j', [...args, '--keep-going'], options)).failed(3);
      if (options.stdin) (await stage.command(['rerun'])).failed(2, 'it read stdin');
      stage.write({ fixed: '', seen: '' });
      (await stage.command(['rerun', '--failed'])).failed(0);
      assert.equal(stage.read('seen'), seen);
    }
  });

  test('equal lines are each done again, and items that a step made are refused', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'capdag.toml': `${JOB}\n[commands.list]\nrun = ["printf", 'fine\\nbad']\nin = "void"`,
    });
    (await stage.run('() -> list -> l  l -> lines -> x  x -> job -> j', ['--keep-going'])).failed(
      3,
    );
    (await stage.command(['rerun', '--failed'])).failed(2, 'leave out --failed');
    (
      await stage.run('x -> job -> j', ['--lines', '--keep-going'], piped('bad\nfine\nbad\n'))
    ).failed(3);
    stage.write({ fixed: '', seen: '' });
    (await stage.command(['rerun', '--failed'])).failed(0);
    assert.equal(stage.read('seen'), 'badbad');
  });

  test('a result of all items is not replaced by one of the failed alone', async (t) => {
    const stage = new Stage(t);
    stage.write(FILES);
    (
      await stage.run('doc -> job -> j  j -> count -> n', [
        'in',
        '--keep-going',
        '-o',
        'out',
        '--force',
      ])
    ).failed(3);
    const [{ id }] = await runs(stage);
    stage.write({ fixed: '' });
    (await stage.command(['rerun', '--failed'])).failed(2, 'would get the failed items alone');
    (await stage.command(['rerun', '--failed', '-o', 'out'])).failed(2, 'm.n.txt is from all');
    (await stage.command(['rerun', id, '--failed', '-o', 'rest'])).failed(0);
    assert.match(await story(stage), /by way of capdag rerun \S+ --failed -o rest\n/);
    assert.deepEqual(
      [stage.files(), stage.files('rest')],
      [{ 'm.n.txt': '1' }, { 'm.n.txt': '1' }],
    );
  });

  test('nor is one appended, nor are the failed items paired with the wrong partners', async (t) => {
    const stage = new Stage(t);
    stage.write({ ...FILES, 'n.txt': 'a\nb\n' });
    for (const [rest, args, again, why] of [
      ['j -> count -> n', ['-o', 'out', '--append'], ['-o', 'out'], 'm.n.txt is from all'],
      [
        'names -> lines -> l  (j, pattern="^", with=l) -> replace -> z',
        ['--input', 'names=@n.txt'],
        [],
        'pairs items by position',
      ],
    ]) {
      const flags = ['--lines', '--keep-going', ...args];
      (await stage.run(`x -> job -> j  ${rest}`, flags, piped('fine\nbad\n'))).failed(3);
      (await stage.command(['rerun', '--failed', ...again])).failed(2, why);
    }
  });

  test('nor is one printed, while items that are only passed on are', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'capdag.toml': `${JOB}\n[commands.post]\nrun = ["cat"]\nout = "void"` });
    const rerun = async (rest, ...flags) => {
      fs.rmSync(stage.path('fixed'), { force: true });
      const args = ['--lines', '--keep-going'];
      (await stage.run(`x -> job -> j  ${rest}`, args, piped('fine\nbad\n'))).failed(3);
      stage.write({ fixed: '' });
      return stage.command(['rerun', '--failed', ...flags]);
    };
    const total = await rerun('j -> tally -> n');
    total.gave('', 2);
    total.failed(2, '`tally` in step n', '--resume');
    (await rerun('(j, n=5) -> take -> t')).failed(2, '`take` in step t');
    (await rerun('j -> count -> n  n -> post -> ()', '-o', 'rest')).failed(2, '`post` in step');
    (await rerun('(j, pattern="fine", invert=true) -> grep -> g')).failed(0, '1 item');
  });
});
