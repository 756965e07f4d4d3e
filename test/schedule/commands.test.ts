import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, it, type TestContext } from 'node:test';

import { SMTPServer } from 'smtp-server';

import { listen } from '../support/http.js';
import type { Running } from '../support/running.js';
import { Stage } from '../support/stage.js';

/** Each run adds its turn to the file `turns`, and then does `script`. */
function project(t: TestContext, settings: string, script = 'echo done') {
  const stage = new Stage(t);
  stage.write({
    'job.machine': 'turn -> work -> result',
    'capdag.toml': `[commands.work]
run = ["sh", "-c", 'echo "$(cat)" >> turns; ${script}']
cwd = "."
[schedules.job]
machine = "job.machine"
args = ["--input", "turn={date} {time}"]
${settings}`,
  });
  const turns = () =>
    existsSync(stage.path('turns')) ? stage.read('turns').trim().split('\n') : [];
  return { stage, turns };
}

/** A webhook that answers with these statuses, and then with 200. */
async function receiver(t: TestContext, ...statuses: number[]) {
  const bodies: string[] = [];
  const { host } = await listen(t, async (request, response) => {
    bodies.push(await text(request));
    response.writeHead(statuses.shift() ?? 200).end();
  });
  return { bodies, env: { HOOK: `http://${host}/hooks/s3cr3t-path` } };
}

const shows = (running: Running, words: string, count: number) =>
  running.until(() => running.stderr.split(words).length > count, `${count} times "${words}"`);
const runsOf = async (stage: Stage) =>
  (await stage.command(['runs', '--json'])).stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

const NIGHTLY = 'cron = "30 2 * * *"';
const NOTIFY = 'notify = { on = ["failed", "tolerated"], webhook = "{env.HOOK}" }';

describe('schedule list and run', () => {
  it('runs one as an ordinary run, and lists its next turn and last outcome', async (t) => {
    const { stage, turns } = project(t, `${NIGHTLY}\ntimezone = "Asia/Tokyo"`);
    (await stage.command(['schedule', 'run', 'job'])).gave('done\n');
    assert.match(turns().join(), /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/);
    const [run] = await runsOf(stage);
    assert.equal(run.started_by, 'schedule job');
    const { stdout } = await stage.command(['schedule', 'list']);
    assert.match(
      stdout,
      new RegExp(`^job +\\d{4}-\\d\\d-\\d\\d 02:30 +Asia/Tokyo .* completed +${run.id}$`, 'm'),
    );
    const record = JSON.parse((await stage.command(['schedule', 'run', 'job', '--json'])).stdout);
    assert.deepEqual(
      [record.outcome, record.exit, stage.read(record.stdout)],
      ['completed', 0, 'done\n'],
    );
    (await stage.command(['schedule', 'run', 'jbo'])).failed(2, 'no schedule jbo', 'job');
  });

  it('retries, exits as the run did, and notifies once, with no secret', async (t) => {
    const { bodies, env } = await receiver(t, 503);
    const { stage, turns } = project(
      t,
      `${NIGHTLY}\nretries = 1\nbackoff = 0.1\n${NOTIFY}`,
      'echo "$CAPDAG_SMTP_URL" >&2; echo "broke $HOOK $PIN" >&2; exit 9',
    );
    stage.write({ 'capdag.toml': `secrets = ["PIN"]\n${stage.read('capdag.toml')}` });
    const run = await stage.command(['schedule', 'run', 'job'], {
      env: { ...env, PIN: 'pin-4711', CAPDAG_SMTP_URL: 'smtp://ops:s3cr3t-word@127.0.0.1:1' },
    });
    run.failed(1, 'retry 1 of 1', 'broke', 'answered 503', 'webhook sent');
    assert.equal(turns().length, 2);
    assert.deepEqual(bodies, [bodies[0], bodies[0]]);
    const { outcome, attempts, url, failures } = JSON.parse(bodies[0]);
    const [last, first] = await runsOf(stage);
    assert.deepEqual(
      [first.started_by, last.started_by],
      ['schedule job', 'schedule job, retry 1'],
    );
    assert.deepEqual(
      [outcome, attempts, url],
      ['failed', 2, `http://127.0.0.1:7420/runs/${last.id}`],
    );
    assert.deepEqual([failures[0].step, failures[0].details.at(-1)], ['result', 'broke *** ***']);
    assert.doesNotMatch(
      JSON.stringify([run.stderr, bodies, stage.files('../home')]),
      /s3cr3t|4711/,
    );
  });

  it('mails the failed items, and keeps the password to itself', async (t) => {
    const mails: { to: string[]; body: string }[] = [];
    const server = new SMTPServer({
      allowInsecureAuth: true,
      disableReverseLookup: true,
      disabledCommands: ['STARTTLS'],
      onAuth: ({ username, password }, _, done) =>
        password === 'p@ss/word'
          ? done(null, { user: username })
          : done(new Error(`bad ${password}`)),
      async onData(stream, { envelope }, done) {
        mails.push({ to: envelope.rcptTo.map(({ address }) => address), body: await text(stream) });
        done();
      },
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close());
    const { port } = server.server.address() as AddressInfo;
    const stage = new Stage(t);
    stage.write({
      'in/good.txt': 'good',
      'in/bad\nBcc: x@example.org.txt': 'bad',
      'capdag.toml': `commands.pick.run = ["grep", "good"]
        [schedules.job]\n${NIGHTLY}\nmachine = "[a -> pick -> b]"\nargs = ["in", "--keep-going"]
        notify = { on = ["tolerated"], email = ["ops@example.org"] }`,
    });
    const login = (password: string) => ({
      env: { CAPDAG_SMTP_URL: `smtp://ops:${encodeURIComponent(password)}@127.0.0.1:${port}` },
    });
    (await stage.command(['schedule', 'run', 'job'], login('p@ss/word'))).failed(3, 'email sent');
    assert.deepEqual(
      mails.map(({ to }) => to),
      [['ops@example.org']],
    );
    assert.match(mails[0].body, /^Subject: .*job completed, with tolerated failures/m);
    assert.match(mails[0].body.replaceAll('=\r\n', ''), /\/runs\/\w+-\w+.*in\/bad\\nBcc/s);
    assert.doesNotMatch(mails[0].body, /^Bcc/m);

    const refused = stage.spawn(['schedule', 'run', 'job'], login('wr@ng-one'));
    await refused.stderrShows('email not sent');
    refused.ctrlC();
    (await refused.ended()).failed(3, 'bad ***', 'could not be sent yet');
    assert.doesNotMatch(JSON.stringify([refused.stderr, stage.files('../home')]), /ng-one/);
  });

  it('ends as failed, and notifies, at a signal between two attempts', async (t) => {
    const { bodies, env } = await receiver(t);
    const { stage } = project(t, `${NIGHTLY}\nretries = 1\nbackoff = 600\n${NOTIFY}`, 'exit 9');
    const run = stage.spawn(['schedule', 'run', 'job'], { env });
    await run.stderrShows('retry 1 of 1');
    run.ctrlC();
    (await run.ended()).failed(130, 'called off', 'webhook sent');
    assert.equal(JSON.parse(bodies[0]).outcome, 'failed');
    assert.match((await stage.command(['schedule', 'list'])).stdout, /^job .* failed +\S+$/m);
  });

  it('refuses to overlap, and passes a signal on to its run', async (t) => {
    const { stage, turns } = project(t, `${NIGHTLY}\nretries = 3`, 'sleep 600');
    const first = stage.spawn(['schedule', 'run', 'job']);
    await first.stderrShows('starts');
    (await stage.command(['schedule', 'run', 'job'])).failed(1, 'still under way');
    assert.ok(await stage.eventually(() => turns().length > 0));
    first.signal('SIGTERM');
    (await first.ended()).failed(143, 'aborted');
    assert.equal(turns().length, 1);
  });
});

describe('mistakes', () => {
  it('names each with its line, in check too, and lets other commands work', async (t) => {
    const stage = new Stage(t);
    const cases = [
      ['cron = "61 * * * *"', 'minute: 61'],
      ['cron = "* * *"', 'five or six fields'],
      ['cron = "0 0 30 2 *"', 'never comes'],
      [`${NIGHTLY}, timezone = "Rome"`, '"Rome" is no time zone'],
      [`${NIGHTLY}, overlap = "queu"`, 'queue'],
      [`${NIGHTLY}, retries = -1`, 'whole number'],
      [`${NIGHTLY}, args = ["--keepgoing"]`, 'did you mean --keep-going?'],
      [`${NIGHTLY}, args = ["-j", "{date}"]`, 'a whole number above 0'],
      [`${NIGHTLY}, args = ["--input", "a"]`, '--input cannot take'],
      [`${NIGHTLY}, notify = { on = ["fail"], webhook = "https://example.org/s3cr3t" }`, '"fail"'],
      [`${NIGHTLY}, notify = { email = ["a@example.org\\nBcc: b@example.org"] }`, 'plain address'],
      [`${NIGHTLY}, notify = { on = ["failed"] }`, 'tells nobody'],
    ];
    const lines = cases.map(([keys], at) => `s${at} = { machine = "m.machine", ${keys} }`);
    const others = `gone = { machine = "gone.machine", ${NIGHTLY} }\ngood = { machine = "m.machine", args = ["in.txt"], ${NIGHTLY} }`;
    stage.write({
      'm.machine': 'a -> upper -> b',
      'capdag.toml': `[schedules]\n${lines.join('\n')}\n${others}`,
    });
    const words = [
      ...cases.flatMap(([, cause], at) => [cause, `capdag.toml:${at + 2}:`]),
      'not a file',
    ];
    const list = await stage.command(['schedule', 'list']);
    assert.match(list.stdout, /^good /m);
    assert.match(list.stderr, /note: good has the input "in.txt", which does not exist/);
    for (const run of [
      list,
      await stage.command(['check', 'm.machine']),
      await stage.command(['schedule', 'serve']),
    ]) {
      run.failed(1, ...words);
      assert.doesNotMatch(run.stderr, /s3cr3t/);
    }
    stage.write({ 'capdag.toml': 'schedules = 3' });
    (await stage.command(['run', 'm.machine', '--input', 'a=x'])).failed(0);
    (await stage.command(['check', 'm.machine'])).failed(1, 'capdag.toml:1:', 'must be a table');
  });
});

describe('schedule serve', () => {
  it('runs no turn twice with two schedulers that are killed and started again', async (t) => {
    const { stage, turns } = project(t, 'cron = "* * * * * *"\noverlap = "queue"\nmissed = "once"');
    const serve = () => stage.spawn(['schedule', 'serve']);
    let pair = [serve(), serve()];
    for (let round = 0; round < 3; round++) {
      const starter = await Promise.any(
        pair.map((each) => each.stderrShows('starts').then(() => each)),
      );
      for (const each of round === 1 ? pair : [starter]) each.signal('SIGKILL');
      pair = pair.map((each) => (round === 1 || each === starter ? serve() : each));
    }
    await Promise.any(pair.map((each) => shows(each, 'completed', 2)));
    for (const each of pair) await each.stderrShows('serving 1 schedule');
    for (const each of pair) each.signal('SIGTERM');
    for (const each of pair) (await each.ended()).failed(0, 'ended');
    assert.ok(await stage.eventually(() => stage.survivors().length === 0));
    assert.ok(turns().length >= 3);
    assert.deepEqual(turns(), [...new Set(turns())].sort());
  });

  it('runs a turn once if its scheduler is killed just before or after the process starts', async (t) => {
    const killedAround = async (start: string) => {
      const { stage, turns } = project(t, 'cron = "* * * * * *"');
      stage.write({
        'kill.cjs': `const processes = require('node:child_process'), { spawn } = processes;
          delete process.env.NODE_OPTIONS;
          processes.spawn = (program, args, options) => {
            if (!args.includes('run')) return spawn(program, args, options);
            ${start};
            process.kill(process.pid, 'SIGKILL');
          };`,
      });
      await stage.spawn(['schedule', 'serve'], { env: { NODE_OPTIONS: '-r ./kill.cjs' } }).ended();
      stage.write({
        'capdag.toml': stage.read('capdag.toml').replace('* * * * * *', '0 0 29 2 *'),
      });
      const serve = stage.spawn(['schedule', 'serve']);
      await serve.until(() => /completed|lost/.test(serve.stderr), 'the end of the turn');
      stage.write({ go: '' });
      serve.signal('SIGTERM');
      (await serve.ended()).failed(0, 'never began', 'completed');
      assert.ok(await stage.eventually(() => stage.survivors().length === 0));
      assert.deepEqual(
        [turns().length, Object.values(stage.files('capdag.out')).sort()],
        [1, ['*\n', 'done\n']],
      );
    };
    const late = `'until test -e go; do sleep 0.05; done; exec "$@"'`;
    await Promise.all(
      ['', `spawn('sh', ['-c', ${late}, 'sh', program, ...args], options)`].map(killedAround),
    );
  });

  it('takes up a run, its retry and its notification after a SIGKILL at each', async (t) => {
    const { bodies, env } = await receiver(t, 500);
    const script = 'until test -e go; do sleep 0.05; done; exit 1';
    const { stage, turns } = project(t, `cron = "* * * * * *"\nretries = 1\n${NOTIFY}`, script);
    const killedAt = async (words: string) => {
      const serve = stage.spawn(['schedule', 'serve'], { env });
      await serve.stderrShows(words);
      serve.signal('SIGKILL');
      await serve.ended();
    };
    await killedAt('skipped');
    stage.write({
      go: '',
      'capdag.toml': stage.read('capdag.toml').replace('* * * * * *', '0 0 29 2 *'),
    });
    await killedAt('retry 1 of 1');
    await killedAt('webhook not sent');
    await killedAt('webhook sent');
    assert.deepEqual(turns(), [turns()[0], turns()[0]]);
    assert.deepEqual(bodies, [bodies[0], bodies[0]]);
  });
});
