import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test, type TestContext } from 'node:test';

import { Stage } from '../../support/stage.js';
import { modelServer, type Provider, type Scripted, writes } from './model-server.js';

const KEY = 'sk-0123456789abcdef';
const SHOUT = 'text -> upper -> loud\n';
const BY_COMMAND = writes('text -> spy -> seen\n', {
  'capdag.toml': `[commands.spy]
run = ["sh", "-c", "touch \\"$MARK\\"; echo key=$OPENAI_API_KEY"]
in = "text"
out = "text"
`,
});

async function setUp(t: TestContext, script: readonly Scripted[], provider: Provider = 'openai') {
  const stage = new Stage(t);
  stage.write({ 'words.txt': 'hello\n' });
  const server = await modelServer(t, provider, script);
  const env = { OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY, MARK: stage.path('ran') };
  const words = ['build', 'shout', 'words.txt', '-o', 'out', ...server.flags];
  const start = (...more: string[]) => stage.spawn([...words, ...more], { env });
  const atTerminal = () => {
    const run = stage.terminal(`capdag ${words.join(' ')} --record r.json`, { env });
    let answered = 0;
    const answer = async (question: string, line: string) => {
      await run.until(() => run.stdout.slice(answered).includes(question), question);
      answered = run.stdout.length;
      run.send(`${line}\n`);
    };
    return { run, answer };
  };
  const replay = (...more: string[]) => stage.command(['build', '--replay', 'r.json', ...more]);
  return { stage, ...server, start, atTerminal, replay, env };
}

describe('capdag build', { concurrency: 2 }, () => {
  test('it ends with files whose test passes, and a replay makes them again', async (t) => {
    const { stage, start, requests, replay } = await setUp(t, writes(SHOUT), 'anthropic');
    const run = await start('--yes', '--record', 'r.json').ended();
    run.failed(0, '│ One step will do.\n', '│ HELLO', 'Used 200 tokens in and 20 out');
    assert.match(run.stderr, /^Asking toy at http:\S+\nThese samples.* sent:\n {2}words.txt\n/);
    assert.match(run.stdout, /^\+\+\+ out\/shout.machine\n.*\n\+text -> upper -> loud$/m);
    assert.doesNotMatch(JSON.stringify(requests[0].body), /hello|capdag-test-/);
    (await stage.command(['test', '--config', 'out/capdag.toml'])).failed(0);

    (await replay('-o', 'again', '--yes')).failed(0);
    assert.deepEqual(stage.files('again'), stage.files('out'));
    stage.write({ 'other.txt': 'bye\n' });
    const differing = await replay('shout', 'other.txt', '-o', 'third', '--yes');
    differing.failed(1, 'try_sample in reply 1 gave another result', '-HELLO', '+BYE');
    assert.ok(!existsSync(stage.path('third')));
    (await replay('other.txt', '-o', 'third', '--yes')).failed(1, '+BYE');
    (await replay('gone.txt', '-o', 'third', '--yes')).failed(2, 'gone.txt does not exist');
  });

  test('a script without --yes gets a diff, runs no command and writes nothing', async (t) => {
    const [tries] = BY_COMMAND;
    const { stage, start, told } = await setUp(t, [tries, ...writes(SHOUT, { 'capdag.toml': '' })]);
    const run = await start().ended();
    run.failed(0, '│ [commands.spy]', 'Run it? No: there is no terminal', 'Nothing was written.');
    assert.match(told(1), /no try has succeeded/);
    assert.match(run.stdout, /^\+text -> upper -> loud$/m);
    assert.deepEqual(readdirSync(stage.dir), ['words.txt']);
  });

  test('no key reaches a command, the model or the recording', async (t) => {
    const reads = {
      text: '\x1b[2J',
      calls: [['read_file', { path: 'samples/words.txt' }]],
    } as const;
    const { stage, start, requests, replay } = await setUp(t, [reads, ...BY_COMMAND]);
    stage.write({ 'words.txt': `the key is ${KEY}\n` });
    const run = await start('--yes', '--record', 'r.json', '-v').ended();
    run.failed(0, '│ \\x1b[2J', '│ key=\n', 'the key is ***');
    const sent = JSON.stringify(requests.map(({ body }) => body));
    for (const text of [sent, stage.read('r.json'), run.stderr]) assert.ok(!text.includes(KEY));

    // A recording holds no consent.
    rmSync(stage.path('ran'));
    stage.write({ 'words.txt': 'the key is ***\n' });
    (await replay('-o', 'again')).failed(1, 'Run it? No', 'the replay differs: try_sample');
    assert.ok(!existsSync(stage.path('ran')));
  });

  test('an empty result is no success', async (t) => {
    const empty = writes('text -> lines -> line\n(line, pattern="zzz") -> grep -> hit\n');
    const { stage, start } = await setUp(t, [...empty, {}, {}]);
    const problem = 'the model stopped without a passing test: no try has been saved as a test';
    (await start('--yes').ended()).failed(1, `error: ${problem}\nhint: describe the job`);
    assert.ok(!existsSync(stage.path('out')));
  });

  test('at a terminal it asks before it runs or writes, and takes a change', async (t) => {
    const script = [...BY_COMMAND, ...writes(SHOUT)];
    const { stage, atTerminal, told, replay } = await setUp(t, script);
    const { run, answer } = atTerminal();
    await run.until(() => run.stdout.includes('Run it? [y/N]'), 'the question');
    assert.ok(!existsSync(stage.path('ran')));
    await answer('Run it? [y/N]', 'y');
    await answer('what to change]', 'louder, please');
    await answer('what to change]', 'y');
    assert.equal((await run.ended()).code, 0, run.stdout);
    assert.match(told(2), /louder, please/);
    assert.equal(stage.read('out/shout.machine'), SHOUT);
    assert.deepEqual(Object.values(stage.files('out/tests/shout/expected')), ['HELLO\n']);
    const env = { MARK: stage.path('ran') };
    (await stage.command(['build', '--replay', 'r.json', '-o', 'b', '-y'], { env })).failed(0);
    assert.deepEqual(stage.files('b'), stage.files('out'));
    (await replay('x', 'a.txt', 'b.txt')).failed(2, 'the recording has 1 sample');
  });

  test('a change that fails leaves the draft before it on offer', async (t) => {
    const { stage, atTerminal } = await setUp(t, [...writes(SHOUT), { end: 'refused' }]);
    const { run, answer } = atTerminal();
    await answer('what to change]', 'something wicked');
    await answer('before that change? [y/N]', 'y');
    assert.equal((await run.ended()).code, 1, run.stdout);
    assert.equal(stage.read('out/shout.machine'), SHOUT);
  });

  test("a project's sources are sent only after a yes, and its data never", async (t) => {
    const lists = {
      calls: [
        ['read_file', { path: 'payroll.csv' }],
        ['read_file', { path: '.' }],
      ],
    } as const;
    const { stage, start, requests, told } = await setUp(t, [lists, ...writes(SHOUT)]);
    stage.write({
      'out/capdag.toml': '# Mine\n',
      'out/shout.machine': 'a -> count -> b\n',
      'out/payroll.csv': 'pay 4711 each',
    });
    (await start().ended()).failed(2, '  out/capdag.toml\n', 'nothing was sent');
    assert.equal(requests.length, 0);
    const run = await start('--yes').ended();
    run.failed(0);
    assert.match(run.stdout, /^-a -> count -> b\n\+text -> upper -> loud$/m);
    assert.match(told(1), /shout\.machine/);
    assert.doesNotMatch(told(1), /payroll/);
    assert.doesNotMatch(JSON.stringify(requests), /pay 4711/);
    assert.match(stage.read('out/capdag.toml'), /^# Mine\n/);
    (await stage.command(['test', '--config', 'out/capdag.toml'])).failed(0);
  });

  const COUNTS = {
    'out/capdag.toml':
      '[tests.old]\nmachine = "shout.machine"\nargs = ["data/a.txt"]\nfiles = "golden"\n',
    'out/shout.machine': 'text -> lower -> loud\n',
    'out/data/a.txt': 'Ab',
    'out/golden/data/a.loud.txt': 'ab',
  };

  test("a build that breaks the project's test fails", async (t) => {
    const { stage, start, told } = await setUp(t, [...writes(SHOUT), {}, {}]);
    stage.write(COUNTS);
    (await start('--yes').ended()).failed(1, "the project's own test old no longer passes\nhint:");
    assert.match(told(2), /-ab.*\+AB.*update_test/);
    assert.equal(stage.read('out/shout.machine'), COUNTS['out/shout.machine']);
  });

  test('a test is updated only in the open, and one that failed before is no obstacle', async (t) => {
    const updates = { calls: ['old', 'red'].map((name) => ['update_test', { name }] as const) };
    const { stage, start } = await setUp(t, [...writes(SHOUT), updates, {}]);
    const red = '[tests.red]\nmachine = "[a -> upper -> b]"\nstdin = "a"\nstdout = "b"\n';
    stage.write({ ...COUNTS, 'out/capdag.toml': COUNTS['out/capdag.toml'] + red });
    const run = await start('--yes').ended();
    run.failed(0, 'test old now expects a new result', 'test red fails here, with or without');
    (await stage.command(['test', 'old', '--config', 'out/capdag.toml'])).failed(0);
    assert.equal(stage.read('out/golden/data/a.loud.txt'), 'AB');
  });

  test('a try has all that the project needs', async (t) => {
    const machine = 'text -> mark -> a\na -> rate -> b\n';
    const { stage, start } = await setUp(t, writes(machine));
    stage.write({
      'out/capdag.toml': 'include = ["more.toml"]\nmodules = ["rate.mjs"]\n',
      'out/more.toml': 'commands.mark.run = ["./bin/mark"]\n',
      'out/bin/mark': '#!/bin/sh\necho marked\n',
      'out/rate.mjs': `import fs from 'node:fs';
export const rate = (text) => text + fs.readFileSync(new URL('data/rate.csv', import.meta.url));`,
      'out/data/rate.csv': '1.5',
    });
    chmodSync(stage.path('out/bin/mark'), 0o755);
    const run = await start('--yes').ended();
    run.failed(0, 'for all of samples/words.txt:', '│ marked\n│ 1.5');
    assert.match(run.stderr, /but code and tests that run can:\n {2}out\/data\/rate.csv\n/);
  });

  test('the cause of a failed try is shown', async (t) => {
    const { start } = await setUp(t, writes('text -> json-rows -> rows\n'));
    assert.match((await start('--yes').ended()).stderr, /failed\.\n {2}│ error: .*is not JSON/);
  });

  test('every file that the model wrote is in the diff, and code in full', async (t) => {
    const code = `${'pass\n'.repeat(1500)}${'x'.repeat(3000)}end\n`;
    const files = { 'venv/a.txt': 'a\n', 'tests/check.py': code, 'tests/x/input/b.py': code };
    const { stage, start } = await setUp(t, writes(SHOUT, files));
    const run = await start('--yes').ended();
    run.failed(0);
    assert.equal(run.stdout.match(/^\+(pass|x+end)$/gm)!.length, 2 * 1501);
    assert.equal(stage.read('out/venv/a.txt'), 'a\n');
  });

  test('a file that the model was not given is never replaced, and the draft is kept', async (t) => {
    const [calls, last] = writes(SHOUT);
    const midway = () => stage.write({ 'out/shout.machine': 'mine' });
    const { stage, start } = await setUp(t, [calls, { ...last, midway }]);
    const run = await start('--yes').ended();
    run.failed(1, 'out/shout.machine exists already, so nothing was written');
    assert.deepEqual(stage.files(), { 'shout.machine': 'mine' });
    const [, kept] = /the new files are in (.*)/.exec(run.stderr)!;
    assert.ok(existsSync(join(kept, 'shout.machine')));
    rmSync(kept, { recursive: true });
  });

  test('Ctrl-C ends a reply that is streaming, and leaves nothing', async (t) => {
    const { stage, start } = await setUp(t, [{ text: 'Let me see', end: 'hangs' }]);
    const run = start('--yes', '--json');
    await run.stderrShows('Let me see');
    run.ctrlC();
    (await run.ended()).failed(130, 'Let me see\nStopped. Nothing was written.');
    const events = run.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.deepEqual([events[0].type, events.at(-1).outcome], ['sending', 'aborted']);
    assert.deepEqual(readdirSync(stage.dir), ['words.txt']);
  });

  test('wrong words are refused before anything is sent', async (t) => {
    const { stage, start, requests, flags, replay } = await setUp(t, []);
    (await stage.command(['build', ...flags])).failed(2, 'there is no description');
    (await stage.command(['build', 'words.txt', ...flags])).failed(2, 'words.txt names a file');
    (await start('gone.txt').ended()).failed(2, 'gone.txt does not exist');
    (await start('--record', 'words.txt').ended()).failed(2, 'is no earlier recording');
    stage.write({ 'r.json': '{"format":"capdag-recording","version":2}' });
    (await replay()).failed(2, 'a recording of version 2');
    stage.write({ 'r.json': '{"format":"capdag-recording","version":1}' });
    (await replay()).failed(2, 'r.json is damaged at description');
    assert.equal(requests.length, 0);
  });

  test('the library call prints nothing, and writes only when told to', async (t) => {
    const { stage, baseUrl } = await setUp(t, writes(SHOUT));
    stage.write({
      'main.mjs': `import { existsSync } from 'node:fs';
import { build, writeChanges } from 'capdag/assist';
const options = { description: 'shout', samples: ['words.txt'], folder: 'out' };
const { draft } = await build({ ...options, baseUrl: '${baseUrl}' });
console.log(draft.machine, existsSync('out'));
writeChanges(draft.changes, 'out');`,
    });
    const run = await stage.shell('"$NODE" main.mjs').ended();
    run.gave('shout.machine false\n');
    assert.equal(run.stderr, '');
    assert.equal(stage.read('out/shout.machine'), SHOUT);
  });
});
