import assert from 'node:assert/strict';
import { chmodSync, linkSync, statSync } from 'node:fs';
import { describe, it } from 'node:test';

import { InputFiles } from '../../src/io/results/input-files.js';
import { ResultPublisher } from '../../src/io/results/publisher.js';
import { Staging } from '../../src/io/results/staging.js';
import { Stage } from '../support/stage.js';

function splitting(t) {
  const stage = new Stage(t);
  stage.write({
    'caps.mjs': `export const parts = { out: 'txt', *run(text) { yield* text.split(' ').filter(Boolean); } };`,
  });
  const split = (text, ...flags) => {
    stage.write({ 'd.txt': text });
    return stage.run('doc -> parts -> p', ['d.txt', '--module', 'caps.mjs', '-o', 'out', ...flags]);
  };
  return { stage, split };
}

describe('replacing results', { concurrency: 2 }, () => {
  it('leaves no numbered file of the older sequence', async (t) => {
    const { stage, split } = splitting(t);
    const others = { 'd.p.x.txt': '', 'd.q.1.txt': '', 'e.p.1.txt': '' };
    stage.write(
      Object.fromEntries(
        Object.keys({ ...others, 'd.p.7.txt': '' }).map((name) => [`out/${name}`, '']),
      ),
    );
    (await split('a')).failed(1, 'd.p.7.txt already exists');
    await split('a b', '--force');
    assert.deepEqual(stage.files(), { 'd.p.0.txt': 'a', 'd.p.1.txt': 'b', ...others });
    await split('', '--force');
    assert.deepEqual(stage.files(), others);
  });

  it('under --resume takes what an earlier run wrote, but nothing edited', async (t) => {
    const { stage, split } = splitting(t);
    await split('a b c', '--resume');
    const { ino } = statSync(stage.path('out/d.p.1.txt'));
    assert.equal((await split('x b', '--resume')).code, 0);
    assert.deepEqual(stage.files(), { 'd.p.0.txt': 'x', 'd.p.1.txt': 'b' });
    assert.equal(statSync(stage.path('out/d.p.1.txt')).ino, ino);
    stage.write({ 'out/d.p.1.txt': 'edited' });
    for (const text of ['y z', 'y']) {
      (await split(text, '--resume')).failed(1, 'd.p.1.txt', '--force');
      assert.deepEqual(stage.files(), { 'd.p.0.txt': 'x', 'd.p.1.txt': 'edited' });
    }
    assert.equal((await split('y edited z', '--resume')).code, 0);
    assert.deepEqual(stage.files(), { 'd.p.0.txt': 'y', 'd.p.1.txt': 'edited', 'd.p.2.txt': 'z' });
  });

  it('removes the older result of an absent output, but not of a dropped item', async (t) => {
    const stage = new Stage(t);
    const extract = (...args) =>
      stage.run('(doc, pattern="(?<n>1)") -> extract -> e', [...args, '-o', 'out', '--keep-going']);
    stage.write({ 'in/a.txt': '1', 'in/b.txt': '1', 'in/c.txt': '1', 'in/d.txt': '1' });
    await extract('in', '--resume');
    stage.write({ 'in/a.txt': 'none', 'in/b.txt': Buffer.of(0xff) });
    assert.equal((await extract('in', '--resume')).code, 3);
    assert.deepEqual(Object.keys(stage.files()), ['b.e.json', 'c.e.json', 'd.e.json']);
    stage.write({ 'c.txt': 'none', 'out/c.e.json': 'edited' });
    (await extract('c.txt', '--resume')).failed(1, 'c.e.json is left from an earlier result');
    await extract('c.txt', '--force');
    assert.deepEqual(Object.keys(stage.files()), ['b.e.json', 'd.e.json']);
  });

  it('under --resume makes an equal file executable', (t) => {
    const stage = new Stage(t);
    stage.write({ draft: 'x', result: 'x' });
    chmodSync(stage.path('draft'), 0o755);
    chmodSync(stage.path('result'), 0o640);
    const staging = new Staging({ removeIfKilled: () => () => {} });
    const written = { add() {}, has: () => true };
    const publisher = new ResultPublisher(staging, new InputFiles([]), { written });
    publisher.publish(stage.path('draft'), stage.path('result'), false);
    assert.equal(statSync(stage.path('result')).mode & 0o777, 0o750);
  });

  it('under --resume leaves an equal file alone, and still knows it for its own', async (t) => {
    const stage = new Stage(t);
    const run = (text: string) => {
      stage.write({ 'd.txt': text });
      return stage.run('doc -> upper -> u', ['d.txt', '-o', 'out', '--name', 'u', '--resume']);
    };
    for (const size of [2, 1 << 20]) {
      const [a, b] = ['a'.repeat(size), 'b'.repeat(size)];
      stage.write({ 'out/u': a.toUpperCase() });
      const { ino } = statSync(stage.path('out/u'));
      (await run(b)).failed(1, 'already exists, with other contents');
      (await run(a)).failed(0);
      assert.equal(statSync(stage.path('out/u')).ino, ino);
      (await run(`${a.slice(1)}b`)).failed(0);
      assert.deepEqual(stage.files(), { u: `${a.slice(1)}b`.toUpperCase() });
    }
  });

  it('is refused at the start of a live run: by a second run, and under --resume', async (t) => {
    const stage = new Stage(t);
    const start = (flag) =>
      stage.start('l -> upper -> u', ['--lines', '-o', 'out', flag], { stdin: 'open' });
    const first = start('--resume');
    first.send('a\n');
    await stage.eventually(() => stage.files()['m.u.txt.partial']);
    (await start('--force').ended()).failed(1, 'another run is recording to out/m.u.txt');
    first.closeStdin('b\n');
    await first.ended();
    (await start('--resume').ended()).failed(1, 'out/m.u.txt already exists');
    assert.deepEqual(stage.files(), { 'm.u.txt': 'A\nB\n' });
  });

  it('is refused for a name that the volume takes for that of another result', (t) => {
    const stage = new Stage(t);
    stage.write({ one: '1', two: '2', three: '3' });
    const staging = new Staging({ removeIfKilled: () => () => {} });
    const publisher = new ResultPublisher(staging, new InputFiles([]), { force: true });
    publisher.publish(stage.path('one'), stage.path('Café.txt'), false);
    // Two names for one file are what such a volume shows.
    linkSync(stage.path('Café.txt'), stage.path('cafe\u0301.txt'));
    const publish = (draft, name) => publisher.publish(stage.path(draft), stage.path(name), false);
    assert.throws(() => publish('two', 'cafe\u0301.txt'), /ignores letter case/);
    stage.write({ 'CAFÉ.txt': 'older' });
    publish('three', 'CAFÉ.txt');
    assert.deepEqual([stage.read('Café.txt'), stage.read('CAFÉ.txt')], ['1', '3']);
  });
});
