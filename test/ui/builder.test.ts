import assert from 'node:assert/strict';
import { readdirSync, symlinkSync } from 'node:fs';
import { test, type TestContext } from 'node:test';

import * as api from '../../src/ui/api/builder.js';
import { setTrust } from '../../src/ui/api/session.js';
import { setCommitOnSave } from '../../src/ui/api/settings.js';
import { modelServer, type Scripted, writes } from '../assist/build/model-server.js';
import { Stage } from '../support/stage.js';
import { bearer, sessionOf, user } from './accounts.js';
import { repositoryIn } from './repository.js';
import { Served } from './served.js';

const SHOUT = 'text -> upper -> loud\n';
const JOB = { description: 'shout', samples: ['samples/words.txt'] };

async function setUp(t: TestContext, script: readonly Scripted[], stage = new Stage(t)) {
  stage.write({ 'samples/words.txt': 'hello\n' });
  const model = await modelServer(t, 'openai', script);
  const env = { OPENAI_BASE_URL: model.baseUrl, OPENAI_API_KEY: 'sk-0123456789abcdef' };
  const served = await (await Served.start(stage, [], { env })).trusted();
  const until = async (is: string, headers = {}, before = 'working') => {
    for (;;) {
      const { build } = JSON.parse((await served.ask(api.getBuilder, {}, headers)).text);
      if (['working', before].includes(build.state.is)) continue;
      assert.equal(build.state.is, is, JSON.stringify(build));
      return build;
    }
  };
  return { stage, served, until, ...model };
}

test('a build belongs to the user who started it', async (t) => {
  const stage = new Stage(t);
  await user(stage, 'add ops --role member');
  const { served, until } = await setUp(t, writes(SHOUT), stage);
  const ops = bearer(await sessionOf(served, 'ops'));
  assert.equal((await served.ask(api.startBuild, JOB, ops)).status, 200);
  const { stateId } = await until('draft', ops);
  assert.equal((await served.call(api.getBuilder, {})).build, null);
  assert.equal((await served.ask(api.applyDraft, { stateId })).status, 409);
  await served.call(api.stopBuild, {});
  assert.equal((await served.ask(api.startBuild, JOB, ops)).status, 409);
  const { git } = repositoryIn(stage);
  await served.call(setCommitOnSave, { isOn: true });
  assert.equal((await served.ask(api.applyDraft, { stateId }, ops)).status, 200);
  assert.equal(git('log', '--format=%an: %s', 'shout.machine'), 'ops: Add shout.machine');
  assert.equal(stage.read('shout.machine'), SHOUT);
});

test('the page can name no other server, and no sample outside the project', async (t) => {
  const { stage, served, requests, baseUrl } = await setUp(t, []);
  symlinkSync(process.execPath, stage.path('samples/link.txt'));
  for (const [wrong, message] of [
    [{ baseUrl }, /baseUrl/],
    [{ provider: 'anthropic' }, /provider/],
    [{ samples: ['..'] }, /outside/],
    [{ samples: ['samples'] }, /link\.txt is outside/],
    [{ samples: ['gone.csv'] }, /no file or folder gone\.csv/],
    [{ machine: '../a.machine' }, /outside/],
  ] as const)
    assert.match((await served.ask(api.startBuild, { ...JOB, ...wrong })).text, message);
  assert.doesNotMatch((await served.ask(api.getBuilder, {})).text, /sk-0123/);
  assert.equal(requests.length, 0);
});

test('a machine in a subfolder is changed there, after a yes that cannot be used twice', async (t) => {
  const { stage, served, until, requests, told } = await setUp(t, writes(SHOUT));
  stage.write({ 'jobs/shout.machine': 'a -> lower -> b\n' });
  const start = async () => {
    await served.call(api.startBuild, { ...JOB, machine: 'jobs/shout.machine' });
    const { stateId, state } = await until('send');
    assert.deepEqual(state.files, ['jobs/shout.machine']);
    return stateId;
  };
  const first = await start();
  await served.call(api.answerBuild, { stateId: first, isYes: false });
  assert.deepEqual((await until('ended')).state, { is: 'ended' });
  const second = await start();
  assert.equal((await served.ask(api.answerBuild, { stateId: first, isYes: true })).status, 409);
  assert.equal(requests.length, 0);
  await served.call(api.answerBuild, { stateId: second, isYes: true });
  const { stateId } = await until('draft');
  assert.match(told(0), /Change shout\.machine: shout/);
  assert.deepEqual(await served.call(api.applyDraft, { stateId }), {
    machine: 'jobs/shout.machine',
  });
  (await stage.command(['test', '--config', 'jobs/capdag.toml'])).failed(0);
});

test('a link gives the model no file that is hidden, or outside the project', async (t) => {
  const { stage, served, until } = await setUp(t, []);
  stage.write({ 'own.machine': SHOUT, '.env': 'KEY=1', '../outside': 'KEY=2' });
  symlinkSync('.env', stage.path('hidden.machine'));
  symlinkSync('../outside', stage.path('outside.machine'));
  for (const more of [{}, { 'capdag.toml': '' }]) {
    stage.write(more);
    await served.call(api.startBuild, JOB);
    const { stateId, state } = await until('send');
    assert.deepEqual(state.files, [...Object.keys(more), 'own.machine']);
    await served.call(api.discardBuild, { stateId });
  }
});

test('a build stops when trust is taken back, and its draft stays', async (t) => {
  const { served, until } = await setUp(t, writes(SHOUT));
  await served.call(api.startBuild, JOB);
  await until('draft');
  await served.call(setTrust, { isTrusted: false });
  assert.ok((await until('ended', {}, 'draft')).state.draft);
});

test('a draft is not written into a hidden folder by way of a link', async (t) => {
  const { stage, served, until } = await setUp(t, writes(SHOUT));
  stage.write({ '.private/own': '' });
  symlinkSync('.private', stage.path('tests'));
  await served.call(api.startBuild, JOB);
  const { stateId } = await until('draft');
  assert.equal((await served.ask(api.applyDraft, { stateId })).status, 409);
  assert.deepEqual(readdirSync(stage.path('.private')), ['own']);
  assert.ok(!readdirSync(stage.dir).includes('shout.machine'));
});

test('a server that ends leaves nothing of a build that is waiting', async (t) => {
  const { stage, served, until } = await setUp(t, writes(SHOUT));
  await served.call(api.startBuild, JOB);
  await until('draft');
  served.running.ctrlC();
  (await served.running.ended()).failed(0);
  assert.deepEqual([readdirSync(stage.tmp), readdirSync(stage.dir)], [[], ['samples']]);
});
