import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';

import { analyse } from '../../src/ui/api/analysis.js';
import { findUses } from '../../src/ui/api/files.js';
import * as api from '../../src/ui/api/schedules.js';
import { listen } from '../support/http.js';
import { Stage } from '../support/stage.js';
import { Served } from './served.js';

const VALUES = { machine: '[a -> upper -> b]', cron: '0 6 * * *' };

test('the page runs schedules only once the project is trusted, and links to its own address', async (t) => {
  const bodies: string[] = [];
  const { host } = await listen(t, async (request, response) => {
    bodies.push(await text(request));
    response.end();
  });
  const stage = new Stage(t);
  stage.write({
    'capdag.toml': `[schedules.often]\nmachine = "[a -> upper -> b]"\nargs = ["--input", "a=x"]
      cron = "* * * * * *"\nnotify = { on = ["completed"], webhook = "http://${host}/" }`,
  });
  const untrusted = await Served.start(stage);
  await untrusted.running.stderrShows('no schedule runs until the project is trusted');
  untrusted.running.ctrlC();
  await untrusted.running.ended();
  (await stage.command(['runs', '--json'])).gave('');

  const served = await Served.start(stage, ['--trust']);
  await served.running.stderrShows('webhook sent');
  const { url, run_id } = JSON.parse(bodies[0]);
  assert.equal(url, `${served.origin}/runs/${run_id}`);
});

test('an edit keeps what others have changed, and writes nothing that is wrong', async (t) => {
  const stage = new Stage(t);
  const served = await Served.start(stage);
  const save = (name: string, values: object, version?: string) =>
    served.ask(api.saveSchedule, { name, version, values: { ...VALUES, ...values } });
  assert.match((await save('a', { cron: '0 25 * * *' })).text, /hour: 25/);
  assert.match((await save('a.b', {})).text, /no name of a schedule/);
  assert.ok(!existsSync(stage.path('capdag.toml')));
  const typed = { path: 'capdag.toml', text: '[schedules.a]\nmachine = "[]"\ncron = "0 25 * * *"' };
  assert.equal((await served.call(analyse, typed)).problems[0].at?.line, 3);

  const toml =
    '\ufeff[schedules]\r\na = { machine = "[a -> upper -> b]", cron = "0 6 * * *" } # mine\r\n';
  stage.write({ 'capdag.toml': toml });
  const [{ version }] = (await served.call(api.getSchedules, {})).schedules;
  assert.equal((await save('a', {})).status, 409);
  stage.write({ 'capdag.toml': `${toml}# theirs\n` });
  assert.equal((await save('a', { cron: '0 7 * * *' }, version)).status, 200);
  const saved = `${toml.replace('0 6', '0 7')}# theirs\n`;
  assert.equal(stage.read('capdag.toml'), saved);
  assert.equal((await save('a', { retries: 1 }, version)).status, 409);
  assert.equal((await served.ask(api.deleteSchedule, { name: 'a', version })).status, 409);
  assert.equal(stage.read('capdag.toml'), saved);
});

test("an included file's schedules are named, and neither run nor edited", async (t) => {
  const stage = new Stage(t);
  const files = {
    'capdag.toml': 'include = ["ops/capdag.toml"]\n',
    'ops/capdag.toml': '[schedules.a]\n',
  };
  stage.write(files);
  const served = await Served.start(stage);
  const { schedules, warnings } = await served.call(api.getSchedules, {});
  assert.deepEqual(schedules, []);
  assert.match(warnings.join(), /ops\/capdag.toml are not included/);
  assert.equal((await served.ask(api.deleteSchedule, { name: 'a', version: '' })).status, 409);
  assert.deepEqual(stage.files('.'), files);
});

test('the preview has the times in words, and the inputs that are missing', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'here.csv': '' });
  const served = await Served.start(stage);
  for (const [cron, words] of [
    ['*/30 * * * * *', 'Every 30 seconds'],
    ['*/5 * * * *', 'Every 5 minutes'],
    ['0 * * * *', 'Every hour'],
    ['@daily', 'At 00:00, every day'],
    ['30 2,8,14 * * *', 'At 02:30, 08:30 and 14:30, every day'],
    ['0 9 * * 1-5', 'At 09:00, Monday through Friday'],
  ])
    assert.equal(((await served.call(api.previewTimes, { cron })) as api.Times).words, words);
  const args = 'here.csv a.csv *.csv {date}.log -q -o out --input b=@b.csv -- -c'.split(' ');
  assert.deepEqual(await served.call(api.previewArgs, { machine: 'm.machine', args }), {
    missing: ['a.csv', '-c', 'b.csv'],
  });
  const flow = { machine: 'flow.js', args: ['word'] };
  assert.deepEqual(await served.call(api.previewArgs, flow), { missing: [] });
});

test('the keys that name a file or its folder are found', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'capdag.toml': `include = ["ops/capdag.toml"]
      commands.c = { run = ["cat"], description = "jobs" }
      schedules.a = { machine = "./jobs/m.machine", args = ["jobs2"] }`,
    'ops/capdag.toml': 'tests.b = { args = ["--input", "x=@../jobs/in.txt"] }',
    'jobs/capdag.toml': 'tests.own = { machine = "m.machine" }',
  });
  const served = await Served.start(stage);
  const uses = async (path: string) =>
    (await served.call(findUses, { path })).map(({ file, key }) => `${file} ${key}`);
  const schedule = 'capdag.toml schedules.a.machine';
  assert.deepEqual(await uses('jobs'), [schedule, 'ops/capdag.toml tests.b.args']);
  assert.deepEqual(await uses('jobs/m.machine'), ['jobs/capdag.toml tests.own.machine', schedule]);
  assert.deepEqual(await uses('other.txt'), []);
});
