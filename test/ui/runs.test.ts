import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, test, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { commandLine } from '../../src/events/escape.js';
import { deleteEntry } from '../../src/ui/api/files.js';
import { type Launch, launchFlow, launchRun, launchWords, rerun } from '../../src/ui/api/launch.js';
import * as api from '../../src/ui/api/runs.js';
import { download, runResults } from '../../src/ui/api/viewer.js';
import { Stage } from '../support/stage.js';
import { repositoryIn } from './repository.js';
import { Served } from './served.js';

const CONFIG = `[commands.job]
run = ["sh", "-c", "grep fine || test -e fixed || { printf '\\\\033[31m<b>%s\\\\n' \\"$KEY\\" >&2; seq 100 >&2; exit 1; }"]
[commands.hold]
run = ["sh", "-c", "until test -e released; do sleep 0.05; done; cat"]
concurrency = 1`;
const FILES = {
  'capdag.toml': CONFIG,
  'up.machine': 'doc -> upper -> u',
  'job.machine': 'doc -> job -> j',
  'hold.machine': 'doc -> hold -> h',
  'in/a.txt': 'fine\n',
  'in/b.txt': 'bad\n',
};
const onFiles = (machine: string, value = 'in'): Launch => ({
  machine,
  inputs: [{ name: 'doc', kind: 'path', value }],
  output: 'out',
});

async function project(t: TestContext, files = {}) {
  const stage = new Stage(t);
  stage.write({ ...FILES, ...files });
  return { stage, served: await (await Served.start(stage)).trusted() };
}

async function until(served: Served, id: string, holds: (run: api.RunDetails) => unknown) {
  for (; ; await sleep(50)) {
    const run = await served.call(api.getRun, { id });
    if (holds(run)) return run;
    assert.equal(run.outcome, 'running', JSON.stringify(run));
  }
}

async function ended(served: Served, started: { id: string } | Promise<{ id: string }>) {
  return until(served, (await started).id, ({ outcome }) => outcome !== 'running');
}

async function refused(answer: ReturnType<Served['ask']>, status: number, words: RegExp) {
  const { status: given, text } = await answer;
  assert.match(text, words);
  assert.equal(given, status);
}

describe('starting a run', { concurrency: 2 }, () => {
  test('no value becomes a flag, and the command to paste does the same', async (t) => {
    const texts = ['--force', '-', '@in/a.txt', '=x', "it's $HOME `x`\nand more"];
    const { stage, served } = await project(t, {
      '-m.machine': 'doc -> replace -> r',
      '--help': 'a file',
    });
    const launch: Launch = {
      machine: '-m.machine',
      inputs: [
        ...texts.map((value) => ({ name: 'doc', kind: 'text', value }) as const),
        { name: 'doc', kind: 'path', value: '--help' },
      ],
      args: [
        { name: 'r.pattern', kind: 'text', value: 'a file' },
        { name: 'r.with', kind: 'text', value: '@-o' },
      ],
      output: '-out',
    };
    const run = await ended(served, served.call(launchRun, launch));
    assert.deepEqual([run.outcome, run.error, run.machine], ['completed', undefined, '-m.machine']);
    const written = Object.values(stage.files('-out')).join('\n');
    for (const text of [...texts, '@-o']) assert.ok(written.includes(text), text);
    const line = commandLine(['run', ...launchWords({ ...launch, output: 'pasted' })]);
    (await stage.shell(line).ended()).failed(0);
    assert.deepEqual(stage.files('pasted'), stage.files('-out'));
    assert.ok(
      (await stage.command(['log', run.id])).stdout.includes(` by ${userInfo().username} `),
    );
  });

  test('it needs trust, and its paths stay inside the project', async (t) => {
    const stage = new Stage(t);
    stage.write({ ...FILES, '../secret.txt': 'x', '.env': 'x' });
    fs.symlinkSync('..', stage.path('link'));
    const served = await Served.start(stage);
    await refused(served.ask(launchRun, onFiles('up.machine')), 403, /not trusted/);
    await served.trusted();
    for (const path of ['../secret.txt', 'link/secret.txt', '{in,..}/*.txt', '/dev/stdin', '.env'])
      await refused(served.ask(launchRun, onFiles('up.machine', path)), 400, /outside|hidden/);
    const args = [{ name: 'u.x', kind: 'path', value: '../secret.txt' }] as const;
    for (const change of [{ output: 'link/out' }, { machine: '../m.machine' }, { args: [...args] }])
      await refused(served.ask(launchRun, { ...onFiles('up.machine'), ...change }), 400, /outside/);
    assert.equal((await served.call(api.listRuns, {})).total, 0);
  });

  test('a run that cannot start tells why', async (t) => {
    const { stage, served } = await project(t);
    const whyNot = async (started: Promise<{ id: string }>) => {
      const { outcome, error } = await ended(served, started);
      assert.equal(outcome, 'failed');
      return error!.message;
    };
    const start = (launch: Launch) => whyNot(served.call(launchRun, launch));
    assert.match(await start(onFiles('up.machine', 'absent')), /there is no file absent/);
    assert.match(await start({ machine: 'up.machine', output: 'out' }), /`doc` has no value/);
    const variables = { NODE_OPTIONS: '--no-such-option' };
    const { id } = await served.call(launchRun, { ...onFiles('up.machine'), variables });
    // It reads as lost for the moment before the server hears of the exit.
    await stage.eventually(() => stage.read(`../home/history/${id}/run.jsonl`).includes('failed'));
    assert.match(await whyNot(Promise.resolve({ id })), /Node exited with status 9/);
    await stage.run('doc -> upper -> u', [], { stdin: { piped: 'x' } });
    const [piped] = (await served.call(api.listRuns, { outcome: 'completed' })).rows;
    assert.match(await whyNot(served.call(rerun, { id: piped!.id })), /it read stdin/);
    assert.deepEqual(fs.readdirSync(stage.path('capdag.out')), ['.gitignore']);
  });

  test('an argument can be empty, or begin with =@', async (t) => {
    const { stage, served } = await project(t, { 'r.machine': 'doc -> replace -> r' });
    for (const [at, text] of ['', '=@x', '==@x', '=x'].entries()) {
      const args = Object.entries({ 'r.pattern': 'in', 'r.with': text }).map(
        ([name, value]) => ({ name, kind: 'text', value }) as const,
      );
      const launch = { ...onFiles('r.machine', 'in/a.txt'), args, output: `o${at}` };
      await ended(served, served.call(launchRun, launch));
      assert.deepEqual(Object.values(stage.files(`o${at}`)), [`f${text}e\n`]);
    }
  });

  test('a flow gets its arguments, and all that it prints is kept', async (t) => {
    const { served } = await project(t, {
      'f.mjs': `import { pipeline, sink, source } from 'capdag/flow';
        const show = (word) => (console.log(word), process.stderr.write(\`\\n\${word} \${process.env.KEY}\`));
        export default pipeline(source(process.argv.slice(2)), sink(show));`,
    });
    const launch = { flow: 'f.mjs', args: ['-o', '--help'], variables: { KEY: 'its own' } };
    const { id, outcome, results } = await ended(served, served.call(launchFlow, launch));
    assert.deepEqual([outcome, results], ['completed', 1]);
    assert.equal((await served.ask(runResults.bytes, { id: `${id}/-1` })).text, '-o\n--help\n');
    const { rows } = await served.call(api.getRunLog, { id, text: 'stderr' });
    assert.deepEqual(
      rows.map(({ text }) => text),
      ['printed: -o ***', 'printed: --help ***'],
    );
    await refused(served.ask(launchFlow, { flow: '../f.mjs' }), 400, /outside/);
    await refused(served.ask(launchFlow, { flow: 'up.machine' }), 400, /a flow is/);
  });

  test('failed items are shown whole and run again, and variables are not recorded', async (t) => {
    const { stage, served } = await project(t);
    const variables = { KEY: 'for one "run" only' };
    const launch: Launch = { ...onFiles('job.machine'), switches: ['keep-going'], variables };
    const { id, outcome, failures } = await ended(served, served.call(launchRun, launch));
    assert.deepEqual([outcome, failures], ['tolerated', 1]);
    const [{ item, step, printed }] = (await served.call(api.listFailures, { id })).rows;
    assert.deepEqual([item, step], ['in/b.txt', 'j']);
    assert.ok(printed.includes('\\x1b[31m<b>***\n1\n2\n'), printed);
    const log = await served.call(api.getRunLog, { id, text: '<B>' });
    assert.match(log.rows[0]!.text, /\\x1b\[31m<b>\*\*\*/);
    (await stage.command(['rerun'])).failed(2, 'its own values of KEY');
    (await stage.command(['rerun', '--failed'], { env: variables })).failed(1, 'every item failed');

    stage.write({ fixed: '' });
    const again = await ended(served, served.call(rerun, { id, isFailedOnly: true, variables }));
    assert.deepEqual([again.outcome, again.failed_of, again.results], ['completed', id, 1]);
    assert.doesNotMatch(Object.values(stage.files('../home')).join(), /for one/);
  });
});

describe('a run that is going', { concurrency: 2 }, () => {
  test('it outlives the server, shows its queue, and can be aborted from the next', async (t) => {
    const { stage, served: first } = await project(t);
    const { id } = await first.call(launchRun, onFiles('hold.machine'));
    first.running.signal('SIGKILL');
    await first.running.ended();
    const served = await Served.start(stage);
    const { progress } = await until(served, id, (run) => run.progress?.steps[0]!.queue === 1);
    const { state, count } = progress!.steps[0]!;
    assert.deepEqual([state, count, progress!.has_feed], ['running', '0/2', false]);
    await served.call(api.endRun, { id, how: 'abort' });
    const run = await ended(served, { id });
    assert.deepEqual([run.outcome, run.progress!.steps[0]!.state], ['aborted', 'cancelled']);
    await refused(served.ask(api.endRun, { id, how: 'abort' }), 409, /has ended/);
  });

  for (const [flags, how, last] of [
    [[], 'stop', /\.txt$/],
    [[], 'abort', /\.partial$/],
    [['--append'], 'stop', /\.txt$/],
    [['--append'], 'abort', /\.txt$/],
  ] as const) {
    test(`a live result is served as it grows, and listed once after: ${[...flags, how].join(' ')}`, async (t) => {
      const { stage, served } = await project(t);
      const words = ['--lines', '-o', 'out', ...flags];
      const running = stage.start('line -> upper -> u', words, { stdin: 'open' });
      running.send('one\n');
      const id = (await running.event('step')).run_id;
      const shown = async () => {
        const { rows } = await served.call(api.listResults, { id });
        assert.equal(rows.length, 1);
        const { page } = await served.call(runResults.content, { id: rows[0]!.id });
        assert.deepEqual(page!.rows[0]!.cells, ['ONE']);
        return rows[0]!;
      };
      await until(served, id, ({ results }) => results === 1);
      assert.equal((await shown()).isGrowing, true);
      await served.call(api.endRun, { id, how });
      assert.equal((await ended(served, { id })).results, 1);
      const { path, isGrowing } = await shown();
      assert.match(path, last);
      assert.equal(isGrowing, undefined);
    });
  }

  test("a terminal's run is watched and stopped, with the stop's verdict", async (t) => {
    const { stage, served } = await project(t);
    const running = stage.start('line -> upper -> u', ['--lines'], { stdin: 'open' });
    running.send('one\ntwo\n');
    const id = (await running.event('step')).run_id;
    await until(served, id, ({ progress }) => progress?.steps[0]!.count === '2 items');
    await served.call(api.endRun, { id, how: 'stop' });
    (await running.ended()).gave('ONE\nTWO\n', 143);
    assert.match(running.stderr, /has asked the run to stop/);
    const { outcome, progress } = await ended(served, { id });
    assert.equal(outcome, 'stopped');
    assert.match(progress!.stop!, /^Input stopped: 1 host tap/);
  });

  test('after an error in writing its record, it can be stopped, and is not lost', async (t) => {
    const { stage, served } = await project(t);
    const running = stage.start('line -> upper -> u', ['--lines'], { stdin: 'open' });
    running.send('one\n');
    const id = (await running.event('step')).run_id;
    await until(served, id, ({ progress }) => progress?.steps[0]!.count === '1 item');
    fs.mkdirSync(stage.path(`../home/history/${id}/progress.json.new`));
    running.send('two\n');
    await running.until(() => running.stdout.includes('TWO'), 'the second line');
    await served.call(api.endRun, { id, how: 'stop' });
    (await running.ended()).gave('ONE\nTWO\n', 143);
    const { outcome, is_incomplete } = await served.call(api.getRun, { id });
    assert.deepEqual([outcome, is_incomplete], ['stopped', true]);
    (await stage.command(['rerun', '--failed'])).failed(2, 'could not be written');
  });

  test(
    'a flow that never returns is not lost, and an abort ends it',
    { skip: process.platform !== 'linux' },
    async (t) => {
      const { stage, served } = await project(t, {
        'f.mjs': `console.log('stuck'); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000);`,
      });
      const { id } = await served.call(launchFlow, { flow: 'f.mjs' });
      await until(served, id, ({ results }) => results === 1);
      fs.utimesSync(stage.path(`../home/history/${id}/run.jsonl`), 0, 0);
      await served.call(api.endRun, { id, how: 'abort' });
      assert.equal((await ended(served, { id })).outcome, 'lost');
    },
  );

  test('a process that has the id of a killed run is left alone', async (t) => {
    const { stage, served } = await project(t);
    const running = stage.start('line -> upper -> u', ['--lines'], { stdin: 'open' });
    running.send('one\n');
    const id = (await running.event('step')).run_id;
    running.signal('SIGKILL');
    await running.ended();
    const stranger = stage.shell('cat', { stdin: 'open' });
    const facts = stage.path(`../home/history/${id}/run.jsonl`);
    fs.appendFileSync(facts, `{"pid":${stranger.child.pid}}\n`);
    await served.call(api.endRun, { id, how: 'abort' });
    stranger.closeStdin('alive');
    (await stranger.ended()).gave('alive');
    assert.equal((await served.call(api.getRun, { id })).outcome, 'lost');
  });
});

describe('looking back', { concurrency: 2 }, () => {
  test('a result is served by its id, until it is replaced', async (t) => {
    const { stage, served } = await project(t, { 'in/b.txt': '<script>é', 'in/c.txt': '' });
    const { id } = await ended(served, served.call(launchRun, onFiles('up.machine')));
    const results = async () =>
      (await served.call(api.listResults, { id })).rows.toSorted((a, b) =>
        a.path.localeCompare(b.path),
      );
    const [a, b, c] = await results();
    const { page } = await served.call(runResults.content, { id: a.id });
    assert.deepEqual(page!.rows[0]!.cells, ['FINE']);

    const fetch = (ticket: string) =>
      served.ask(download, { ticket }, { authorization: undefined });
    const ticket = await served.call(runResults.ticket, { id: b.id });
    const { text, headers } = await fetch(ticket);
    assert.deepEqual(
      [text, headers['content-type'], headers['content-disposition']],
      ['<SCRIPT>É', 'application/octet-stream', "attachment; filename*=UTF-8''b.u.txt"],
    );
    await refused(fetch(ticket), 404, /has been used/);

    const early = await served.call(runResults.ticket, { id: a.id });
    await stage.command(['run', 'up.machine', 'in', '-o', 'out', '--force']);
    fs.rmSync(stage.path(c.path));
    assert.deepEqual(
      (await results()).map(({ state }) => state),
      ['replaced', 'replaced', 'removed'],
    );
    await refused(fetch(early), 409, /a later run/);
    await refused(served.ask(runResults.bytes, { id: b.id }), 409, /a later run/);
    for (const other of ['in/a.txt', `${id}/../../in/a.txt`, `${id}/9`, ''])
      await refused(served.ask(runResults.bytes, { id: other }), 404, /no run|no result/);
  });

  test('stdout of a run with no terminal is kept as a result', async (t) => {
    const { stage, served } = await project(t);
    await stage.command(['run', 'up.machine', 'in/a.txt']);
    const [{ id: first }] = (await served.call(api.listRuns, {})).rows;
    const { id } = await ended(served, served.call(rerun, { id: first }));
    const [result] = (await served.call(api.listResults, { id })).rows;
    assert.equal((await served.ask(runResults.bytes, { id: result.id })).text, 'FINE\n');
    assert.equal(stage.read(`capdag.out/${id}.out`), 'FINE\n');
    const all = await stage.command(['run', '[doc -> sha256 -> d]', '.', '--tag']);
    assert.match(all.stdout, /in\/a.txt/);
    assert.doesNotMatch(all.stdout, /capdag.out/);
    assert.doesNotMatch(repositoryIn(stage).git('status', '--porcelain'), /capdag.out/);
    await served.call(deleteEntry, { path: 'capdag.out' });
    assert.ok(!fs.existsSync(stage.path('capdag.out')));
  });

  test('nothing of another project, or outside this one, is served', async (t) => {
    const { stage, served } = await project(t);
    const beside = `${stage.dir}2`;
    fs.mkdirSync(beside);
    const line = `capdag run '[d -> upper -> u]' --input d=x -o`;
    await stage
      .shell(`(cd "$BESIDE"; ${line} out); ${line} ../away`, { env: { BESIDE: beside } })
      .ended();
    const [own, foreign] = fs.readdirSync(stage.path('../home/history')).sort().reverse();
    assert.deepEqual(
      (await served.call(api.listRuns, {})).rows.map(({ id }) => id),
      [own],
    );
    const { getRun, getRunLog, getRunMachine, listFailures, listResults } = api;
    for (const endpoint of [getRun, getRunLog, getRunMachine, listFailures, listResults, rerun])
      for (const id of [foreign, `${own}/../${foreign}`])
        await refused(served.ask(endpoint, { id }), 404, /has no run/);
    await refused(served.ask(api.endRun, { id: foreign, how: 'stop' }), 404, /has no run/);
    await refused(served.ask(runResults.bytes, { id: `${foreign}/0` }), 404, /has no run/);
    await refused(served.ask(runResults.bytes, { id: `${own}/0` }), 409, /outside the project/);
  });

  test("counts do not pass for whole when the history's lists are cut", async (t) => {
    const { stage, served } = await project(t);
    const facts = { format: 1, started: '2027-01-31', folder: stage.dir, outcome: 'tolerated' };
    stage.write({
      '../home/history/0-0/run.jsonl': `${JSON.stringify(facts)}\n`,
      '../home/history/0-0/results-1.jsonl': '{"number":199999,"path":"x","file":[0]}\n',
      '../home/history/0-0/failures-1.jsonl': '{"type":"dropped"}\n',
    });
    const { results, failures, hasMoreFailures } = await served.call(api.getRun, { id: '0-0' });
    assert.deepEqual([results, failures, hasMoreFailures], [200_000, 1, true]);
  });

  test('runs are filtered and paged, and a plan keeps no secret', async (t) => {
    const { stage, served } = await project(t);
    for (let n = 0; n < 120; n++) {
      const facts = {
        format: 1,
        started: new Date(n).toISOString(),
        folder: join(stage.dir, 'sub'),
      };
      const outcome = n % 2 ? 'failed' : 'completed';
      const line = JSON.stringify({ ...facts, machine: `m${n}.machine`, outcome });
      stage.write({ [`../home/history/0-${1000 + n}/run.jsonl`]: `${line}\n` });
    }
    const { rows, total } = await served.call(api.listRuns, { outcome: 'failed', offset: 50 });
    assert.deepEqual([total, rows.length, rows[0]!.machine], [60, 10, 'sub/m19.machine']);
    assert.equal((await served.call(api.listRuns, { text: 'M11' })).total, 11);

    const machine = '(doc, pattern="x", with="https://ops:hunter22@localhost/") -> replace -> r';
    await stage.run(machine, ['in/a.txt']);
    const [{ id }] = (await served.call(api.listRuns, { machine: 'm.machine' })).rows;
    const { plan, text } = await served.call(api.getRunMachine, { id });
    assert.equal(plan!.steps[0]!.alias, 'replace');
    assert.doesNotMatch(JSON.stringify([plan, text]), /hunter22/);
  });
});
