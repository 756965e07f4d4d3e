import assert from 'node:assert/strict';
import { chmodSync, existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { test, type TestContext } from 'node:test';

import {
  addExample,
  listExamples,
  readFile,
  saveFile,
  type EditableFile,
} from '../../src/ui/api/files.js';
import * as schedules from '../../src/ui/api/schedules.js';
import { setCommitOnSave, setPython } from '../../src/ui/api/settings.js';
import { getFileLog, getVersion, restoreVersion } from '../../src/ui/api/versions.js';
import { Stage } from '../support/stage.js';
import { bearer, sessionOf, user } from './accounts.js';
import { NO_GIT_SETTINGS, repositoryIn } from './repository.js';
import { Served } from './served.js';

const ODD = 'sub dir/-:(top) é*"[a].machine';
const LINES = 'one\ntwo\nthree\nfour\nfive\n';

/** The project is a subfolder of its repository. */
async function open(t: TestContext) {
  const stage = new Stage(t);
  const served = await Served.start(stage, [], { env: NO_GIT_SETTINGS });
  const save = async (path: string, text: string) => {
    const { version } = (await served.call(readFile, { path })) as EditableFile;
    const { notCommitted } = await served.call(saveFile, { path, text, version });
    assert.equal(stage.read(path), text);
    return notCommitted && [notCommitted.message, ...notCommitted.context!].join('\n');
  };
  const log = async (path: string) => {
    const found = await served.call(getFileLog, { path });
    return found.kind === 'log' ? found.commits : assert.fail(found.kind);
  };
  const script = (path: string, body: string) => {
    stage.write({ [path]: `#!/bin/sh\n${body}\n` });
    chmodSync(stage.path(path), 0o755);
    return stage.path(path);
  };
  return { stage, served, save, log, script, ...repositoryIn(stage, stage.root) };
}

test('a log follows renames, and shows neither other files nor hidden ones', async (t) => {
  const { served, git, commit, log } = await open(t);
  assert.deepEqual(await log('old.txt'), []);
  commit('First', { 'old.txt': LINES, 'sub dir/other': 'x', '.env': 'a\nb\nc\nd\nKEY=1\n' });
  git('mv', 'old.txt', ODD);
  git('commit', '-m', 'Move');
  commit('Longer', { [ODD]: `${LINES}six\n`, sample: 'a\nb\nc\nd\nKEY\n' });
  const commits = await log(ODD);
  assert.deepEqual(
    commits.map(({ subject, author, from }) => [subject, author, from]),
    [
      ['Longer', 'ops', undefined],
      ['Move', 'ops', '../old.txt'],
      ['First', 'ops', undefined],
    ],
  );
  const read = (path: string, at: number) =>
    served.call(getVersion, { path, commit: commits[at].id });
  assert.deepEqual(await read(ODD, 0), { before: LINES, after: `${LINES}six\n` });
  assert.deepEqual(await read(ODD, 2), { before: '', after: LINES });
  assert.deepEqual([(await log('sample')).length, (await read('sample', 0)).before], [1, '']);
  assert.deepEqual(await log('sub dir'), []);
  assert.equal((await served.ask(getVersion, { path: ODD, commit: '--output=x' })).status, 404);
  for (const path of ['.env', '../x', '.'])
    assert.equal((await served.ask(getFileLog, { path })).status, 400);
});

test('a log has the versions that merges made, and those of each branch under any name', async (t) => {
  const { stage, served, git, commit, log } = await open(t);
  await served.trusted();
  const edit = (path: string, word: string, to = word.toUpperCase()) =>
    commit(to, { [path]: stage.read(path).replace(word, to) });
  const rename = (from: string, to: string) => (git('mv', from, to), git('commit', '-m', to));
  commit('First', { a: LINES.repeat(3) });
  git('switch', '-c', 'side');
  edit('a', 'one', 'theirs');
  git('switch', 'main');
  edit('a', 'one', 'ours');
  assert.throws(() => git('merge', 'side'));
  const resolved = LINES.repeat(3).replace('one', 'both');
  commit('Resolve', { a: resolved });

  git('switch', '-C', 'side');
  rename('a', 'b');
  edit('b', 'three');
  git('switch', 'main');
  edit('a', 'five');
  git('merge', 'side', '-m', 'Join');

  git('switch', '-C', 'side');
  commit('Other', { other: '' });
  git('switch', 'main');
  git('merge', '--no-ff', 'side', '-m', 'Makes no version');
  git('switch', 'side');
  commit('Another', { other: '1' });
  git('switch', 'main');
  git('merge', '--no-commit', 'side');
  rename('b', 'c');

  const commits = await log('c');
  const subjects = commits.map(({ subject }) => subject);
  assert.deepEqual([...subjects.slice(0, 2), subjects.at(-1)], ['c', 'Join', 'First']);
  assert.equal(subjects.toSorted().join(), 'FIVE,First,Join,Resolve,THREE,b,c,ours,theirs');
  const at = (subject: string) => ({ path: 'c', commit: commits[subjects.indexOf(subject)].id });
  assert.deepEqual(await served.call(getVersion, at('Join')), {
    before: resolved.replace('five', 'FIVE'),
    after: stage.read('c'),
  });
  assert.deepEqual(await served.call(restoreVersion, at('Resolve')), {});
  assert.equal(stage.read('c'), resolved);
});

test('a log shows nothing of a similar file outside the project', async (t) => {
  const { served, commit, log } = await open(t);
  commit('Outside', { '../private.txt': `${LINES}KEY=1\n` });
  commit('Inside', { 'a.txt': LINES });
  const commits = await log('a.txt');
  assert.deepEqual(
    commits.map(({ subject, from }) => [subject, from]),
    [['Inside', undefined]],
  );
  const { before } = await served.call(getVersion, { path: 'a.txt', commit: commits[0].id });
  assert.equal(before, '');
});

test('restoring keeps what a filter has left out of the commits', async (t) => {
  const { stage, served, git, commit, log } = await open(t);
  await served.trusted();
  git('config', 'filter.strip.clean', 'grep -v local');
  commit('First', { '.gitattributes': 'a filter=strip\n', a: 'one\n' });
  commit('Second', { a: 'two\nlocal\n' });
  const [, { id }] = await log('a');
  await served.call(restoreVersion, { path: 'a', commit: id });
  assert.deepEqual([stage.read('a'), stage.read('a.before-restore')], ['one\n', 'two\nlocal\n']);
});

test('restoring keeps a text that is in no commit, and writes what a checkout would', async (t) => {
  const { stage, served, commit, log } = await open(t);
  await served.trusted();
  commit('First', { '.gitattributes': '*.txt eol=crlf\n', 'a.txt': 'one\r\n' });
  commit('Second', { 'a.txt': 'two\r\n' });
  const [second, first] = await log('a.txt');
  const restore = ({ id }) => served.call(restoreVersion, { path: 'a.txt', commit: id });
  assert.deepEqual([await restore(first), stage.read('a.txt')], [{}, 'one\r\n']);
  for (const copy of ['a.before-restore.txt', 'a.before-restore-2.txt']) {
    stage.write({ 'a.txt': copy });
    assert.deepEqual(await restore(second), { copy });
    assert.deepEqual([stage.read(copy), stage.read('a.txt')], [copy, 'two\r\n']);
  }
});

test('a save commits that file alone, with no identity in git, and leaves staged work', async (t) => {
  const { stage, served, git, save, log } = await open(t);
  await served.trusted();
  stage.write({ staged: '1', 'sub dir/-x.machine': '', '.gitignore': 'ignored' });
  git('add', 'staged');
  await save('off', 'x');
  assert.deepEqual(await log('off'), []);

  await served.call(setCommitOnSave, { isOn: true });
  for (const [path, text] of [
    [ODD, '1'],
    [ODD, '2'],
    [ODD, '2'],
    ['ignored', '1'],
  ])
    assert.equal(await save(path, text), undefined);
  const { username } = userInfo();
  assert.equal(
    git('log', '--format=%an: %s'),
    `${username}: Update ${ODD}\n${username}: Add ${ODD}`,
  );
  assert.equal(git('ls-tree', '-rz', '--name-only', 'HEAD'), `${ODD}\0`);
  assert.equal(git('diff', '--cached', '--name-only', '--relative'), 'staged');

  assert.match((await save('staged', '2'))!, /saved, but not committed: it has staged changes/);
  assert.equal(git('show', ':./staged'), '1');
  assert.deepEqual(await Promise.all(['a', 'b', 'c'].map((path) => save(path, path))), [
    undefined,
    undefined,
    undefined,
  ]);
  git('config', 'user.name', 'analyst');
  git('config', 'user.email', 'analyst@example.org');
  await save('a', 'again');
  assert.equal(git('log', '-1', '--format=%ae'), 'analyst@example.org');

  await user(stage, 'add reviewer --role member');
  await served.ask(saveFile, { path: 'd', text: '' }, bearer(await sessionOf(served, 'reviewer')));
  assert.equal(git('log', '-1', '--format=%an <%ae>, %cn'), 'reviewer <>, analyst');
});

test('a commit that cannot be made says why, and the save stands', async (t) => {
  const { stage, served, git, commit, save, script } = await open(t);
  await served.trusted();
  await served.call(setCommitOnSave, { isOn: true });
  commit('First', { a: '1' });
  git('switch', '-c', 'side');
  commit('Side', { b: '1' });
  git('switch', 'main');
  git('merge', '--no-ff', '--no-commit', 'side');
  assert.match((await save('a', '2'))!, /a merge is under way/);
  git('commit', '-m', 'Merge');
  git('switch', '--detach');
  assert.match((await save('a', '3'))!, /on no branch/);
  git('switch', 'main');
  script('../.git/hooks/pre-commit', 'echo not today; exit 1');
  assert.match((await save('new', '1'))!, /git commit failed\nnot today/);
  assert.equal(git('ls-files', 'new'), '');

  // What a hook leaves running holds up no save.
  const pipe = stage.fifo('pipe');
  script('../.git/hooks/pre-commit', `cat "$PWD"/*/pipe &`);
  assert.equal(await save('new', '2'), undefined);
  await writeFile(pipe, '');
});

test("a save is committed even if an earlier commit's hook has touched its file", async (t) => {
  const { stage, served, git, save, script } = await open(t);
  await served.trusted();
  await served.call(setCommitOnSave, { isOn: true });
  const [pipe, b] = [stage.fifo('pipe'), stage.path('b')];
  script('../.git/hooks/pre-commit', 'rm "$0"; cat */pipe; touch */b');
  const saves = [save('a', '1')];
  assert.ok(await stage.eventually(() => !existsSync(stage.path('../.git/hooks/pre-commit'))));
  saves.push(save('b', '1'));
  assert.ok(await stage.eventually(() => existsSync(b)));
  await writeFile(pipe, '');
  assert.deepEqual(await Promise.all(saves), [undefined, undefined]);
  assert.equal(git('log', '--format=%s'), 'Add b\nAdd a');
});

test('a hook ends with the server, and leaves no lock', async (t) => {
  const { stage, served, script } = await open(t);
  await served.trusted();
  await served.call(setCommitOnSave, { isOn: true });
  script('../.git/hooks/pre-commit', 'touch began; sleep 600');
  const cutOff = assert.rejects(served.ask(saveFile, { path: 'a', text: '1' }));
  assert.ok(await stage.eventually(() => existsSync(stage.path('../began'))));
  served.running.ctrlC();
  await cutOff;
  assert.ok(await stage.eventually(() => stage.survivors().length === 0));
  assert.ok(!existsSync(stage.path('../.git/index.lock')));
});

test('git starts no program that an untrusted repository names', async (t) => {
  const { stage, served, git, commit, save, log, script } = await open(t);
  commit('First', { '.gitattributes': '* filter=own diff=own\n', a: '1' });
  commit('Second', { a: '2' });
  for (const hook of ['pre-commit', 'post-index-change', 'reference-transaction'])
    script(`../.git/hooks/${hook}`, `touch '${stage.root}/ran'`);
  const program = `${stage.root}/.git/hooks/pre-commit`;
  const keys =
    'core.fsmonitor core.pager filter.own.clean filter.own.smudge diff.own.textconv diff.own.command diff.external';
  for (const key of keys.split(' ')) git('config', key, program);

  await served.call(setCommitOnSave, { isOn: true });
  const [{ id }] = await log('a');
  assert.deepEqual(await served.call(getVersion, { path: 'a', commit: id }), {
    before: '1',
    after: '2',
  });
  assert.match((await save('a', '3'))!, /not trusted/);
  assert.equal((await served.ask(restoreVersion, { path: 'a', commit: id })).status, 403);
  assert.ok(!existsSync(`${stage.root}/ran`));
  await served.trusted();
  await save('a', '4');
  assert.ok(existsSync(`${stage.root}/ran`));
});

test('without git, or without a repository, the log says so', async (t) => {
  const stage = new Stage(t);
  for (const [kind, env] of Object.entries({
    'no-repository': {},
    'no-git': { PATH: stage.tmp },
  })) {
    const served = await Served.start(stage, [], { env });
    assert.deepEqual(await served.call(getFileLog, { path: 'a' }), { kind });
  }
});

test('schedules, settings and examples are committed as saves are', async (t) => {
  const { served, git } = await open(t);
  await (await served.trusted()).call(setCommitOnSave, { isOn: true });
  const name = 'a';
  const version = async () => (await served.call(schedules.getSchedules, {})).schedules[0].version;
  const values = { machine: '[a -> upper -> b]', cron: '0 0 29 2 *' };
  const [{ machine }] = await served.call(listExamples, {});
  for (const write of [
    () => served.call(schedules.saveSchedule, { name, values }),
    async () =>
      served.call(schedules.pauseSchedule, { name, version: await version(), isPaused: true }),
    () => served.call(setPython, { python: 'python3' }),
    async () => served.call(schedules.deleteSchedule, { name, version: await version() }),
    () => served.call(addExample, { machine }),
  ]) {
    assert.deepEqual(await write(), {});
    assert.equal(git('status', '--porcelain', '.'), '');
  }
  assert.equal(git('rev-list', '--count', 'HEAD', '--', 'capdag.toml'), '4');
});
