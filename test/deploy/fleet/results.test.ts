import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';

import { needs } from '../../support/needs.js';
import { Stage } from '../../support/stage.js';
import { Fleet } from './fleet.js';

describe('a fleet changes no result', { ...needs('nats-server'), concurrency: 2 }, () => {
  test('fused steps, commands and large values pass, encrypted, and nothing stays', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['upper', 'lower', 'rev', 'gzip', 'gunzip'] });
    const text = `Visible ${randomBytes(3e6).toString('hex')}\n`;
    fleet.write({ 'big.txt': text, 'small.txt': 'Visible\n', 'empty.txt': '' });
    fleet.write({ 'w.toml': '[commands.rev]\nrun = ["cat"]' });
    const listener = await fleet.nats.connect();
    t.after(() => listener.close());
    const overheard: Buffer[] = [];
    listener.subscribe('>', { callback: (_, { data }) => void overheard.push(Buffer.from(data)) });
    await fleet.worker({}, ['--config', 'w.toml']);

    const machine =
      'a -> upper -> b  b -> lower -> c  c -> gzip -> d  d -> gunzip -> e  e -> rev -> f';
    const run = await fleet
      .drive(machine, ['big.txt', 'small.txt', 'empty.txt', '-o', 'out'])
      .ended();
    assert.equal(run.code, 0, run.stderr);
    const wanted = {
      'big.f.txt': text.toLowerCase(),
      'small.f.txt': 'visible\n',
      'empty.f.txt': '',
    };
    assert.deepEqual(fleet.files(), wanted);
    assert.deepEqual(await fleet.nats.streams(), []);
    const traffic = Buffer.concat(overheard);
    assert.ok(traffic.length > text.length);
    assert.doesNotMatch(traffic.toString('latin1'), /visible|gunzip/i);
  });

  test('a step keeps its rate, timeout and error output', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['hold'] });
    await fleet.worker();
    const machine = 'l -> hold{rate=100, timeout=0.5} -> (r, error=bad)';
    (await fleet.map(machine, ['a', '*b', 'c'], ['-o', 'out']).ended()).failed(3, 'timed out');
    const [bad, results] = Object.values(fleet.files());
    const { input, code } = JSON.parse(bad);
    assert.deepEqual([results, input, code], ['a!\nc!\n', '*b', 'TIMEOUT']);
  });

  test('a failure or a crash costs only its own item', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['fragile'] });
    await fleet.worker();
    const lines = ['a', 'bad', 'b', 'crash', 'c', 'd'];
    const run = await fleet.map('l -> fragile{retry=1} -> r', lines, ['--keep-going']).ended();
    run.gave('a\nb\nc\nd\n', 3);
    run.failed(3, 'it is bad', 'exited with status 7');
    // A batch is never reported as queued, so it must not be reported as leaving the queue.
    assert.deepEqual(run.events('log'), []);
  });

  test('logs come back, peer calls are served, and --resume keeps results', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['chatty'] });
    await fleet.worker();
    fleet.write({ 'in.txt': 'eggs' });
    const run = () => fleet.drive('l -> chatty -> r', ['in.txt', '--resume']).ended();
    const [first, second] = [await run(), await run()];
    for (const each of [first, second]) each.gave('EGGS');
    assert.match(first.stderr, /careful with eggs/);
    assert.doesNotMatch(second.stderr, /careful/);
  });

  test("--resume keeps nothing under one worker's code that other code has made", async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['r'] });
    const sign = (mark: string) =>
      fleet.write({ 'caps.mjs': `export const sign = (text) => text + '${mark}';` });
    sign('-old');
    const old = await fleet.worker();
    const run = fleet.drive('l -> sign -> r', ['--lines', '--resume'], { stdin: 'open' });
    run.send('a\n');
    await run.line();
    old.signal('SIGTERM');
    await old.ended();
    sign('-new');
    await fleet.worker();
    run.closeStdin('b\n');
    (await run.ended()).gave('a-old\nb-new\n');
    assert.match(run.stderr, /some results of `sign` are not stored/);

    sign('-old');
    (await fleet.map('l -> sign -> r', ['a', 'b'], ['--resume']).ended()).gave('a-old\nb-old\n');
  });

  test('--resume keeps nothing that a script made after it had changed', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['r'] });
    fleet.write({
      'w.toml': `[commands.edit]\nrun = ["sh", "edit.sh"]
        [commands.named]\nrun = ["sh", "{script}"]\nargs = { script = { required = true } }`,
    });
    await fleet.worker({}, ['--config', 'w.toml']);
    const run = async (step: string) =>
      (await fleet.drive(`${step} -> r`, ['--input', 'l=hi', '--resume']).ended()).gave('hi');
    for (let count = 0; count < 2; count++) {
      fleet.write({ 'edit.sh': 'cat; echo >> edit.sh; printf x >> notes\n' });
      await run('l -> edit');
    }
    fleet.write({ 'still.sh': 'cat; printf y >> notes' });
    for (let count = 0; count < 2; count++) await run('(l, script="still.sh") -> named');
    assert.equal(fleet.read('notes'), 'xxy');
  });

  test('with --group a worker gets the verdict of a driver that fails before it joins', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['r'] });
    fleet.write({ 'd.toml': `[groups.A]\nendpoint = "127.0.0.1:1"\n${fleet.read('d.toml')}` });
    const worker = fleet.drive('l -> -> r', ['--group', 'F']);
    await worker.stderrShows('Serving');
    (await fleet.drive('l -> -> r', ['--group', 'A']).ended()).failed(1, 'expected');
    (await worker.ended()).failed(1, 'the driver failed', 'expected');
  });

  test('a key farm is refused before any item runs, as its state would be on no one worker', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['hold'] });
    fleet.write({ 'd.toml': `${fleet.read('d.toml')}\n[steps.hold]\nemit = "key"\nkey = "k"` });
    await fleet.worker();
    const run = await fleet.map('l -> hold{retry=1} -> h', ['{"k":1}'], ['--keep-going']).ended();
    run.failed(1, 'cannot run on the group F', 'emit = "key"');
    assert.equal(run.stdout, '');
  });

  test('a log that is too long for the broker is cut, and fails nothing', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['wordy'] });
    await fleet.worker();
    const run = await fleet.drive('l -> wordy -> r', ['--input', 'l=z']).ended();
    run.gave('z');
    assert.match(run.stderr, /z{16384}/);
  });

  test('a step is timed by its own silence, and not while it is queued', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['r'] });
    const first = await fleet.worker();
    const patient = fleet.drive('l -> quick -> r', ['--lines'], { stdin: 'open' });
    patient.send('early\n');
    await patient.line();
    first.signal('SIGTERM');
    await first.ended();
    patient.closeStdin('late\n');
    await patient.stderrShows('waiting for a worker');
    await fleet.worker();
    (await patient.ended()).gave('early?\nlate?\n');

    const silent = await fleet.map('l -> hasty -> r', ['a']).ended();
    silent.failed(1, 'silent for 1 s');
    assert.equal(silent.events('error')[0].kind, 'ActivityTimeout');
  });

  test('launch starts a worker, and --workers widens it', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['hold'] });
    fleet.write({ 'in.txt': '*a\n*b\n' });
    const flags = ['--lines', '--deploy', 'd.toml', '--module', 'caps.mjs', '--workers', '2'];
    const run = fleet.spawn(['launch', '[l -> hold -> h]', 'in.txt', ...flags]);
    for (const text of ['*a', '*b']) await run.stderrShows(`holding ${text}`);
    for (const text of ['*a', '*b']) fleet.release(text);
    (await run.ended()).gave('*a!\n*b!\n');
  });
});

test('check refuses on a fleet what streams, and no more', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'in.txt': 'a b',
    'capdag.toml': '[commands.tick]\nrun = ["true"]\nin = "void"\nlines = true',
  });
  let count = 0;
  const check = (machine: string, node: string, args = ['in.txt'], more = '') => {
    const file = `${count++}.toml`;
    // With no secret, the broker is not asked.
    stage.write({
      [file]: `${more}\n[groups.F]\nbroker = "nats://127.0.0.1:1"\nnodes = ["${node}"]`,
    });
    return stage.command([
      'check',
      `[${machine.replaceAll('  ', '][')}]`,
      ...args,
      '--deploy',
      file,
    ]);
  };
  const counted = 'd -> lines -> l  l -> count -> n';
  const mapped = 'd -> words -> w  w -> upper -> u  u -> lower -> v';
  const [fed, source, keyed, ...fine] = await Promise.all([
    check(counted, 'n'),
    check('() -> tick -> t', 't', []),
    check(mapped, 'u', ['in.txt'], '[steps.u]\nemit = "key"\nkey = "k"'),
    check(counted, '*'),
    check(counted.replace('count', 'count{retry=1}'), 'n'),
    check(mapped, 'v'),
  ]);
  fed.failed(1, 'n cannot run on the group F', 'streaming step that reads l as it comes');
  source.failed(1, 'streaming source');
  keyed.failed(1, 'emit = "key"');
  for (const each of fine) assert.equal(each.code, 0, each.stderr);
});
