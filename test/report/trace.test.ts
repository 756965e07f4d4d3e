import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Timeline } from '../../src/report/trace/timeline.js';
import { needs } from '../support/needs.js';
import { PUPPET, Stage } from '../support/stage.js';

const MACHINE = 'doc -> words -> w\nw -> upper -> u\nu -> lower -> l';
const sum = (values) => values.reduce((a, b) => a + b, 0);

test('a million requests make a bounded timeline, with every run in it and no overlap', () => {
  const timeline = new Timeline();
  for (let at = 0; at < 1e6; at++) {
    timeline.add({ index: at % 2, startMs: at, endMs: at + (at < 1000 ? 1000 : 1008), runs: 1 });
  }
  const lanes = [...timeline.lanes.values()].flat();
  assert.ok(lanes.length <= 128 && lanes.flat().length <= 62_500);
  assert.equal(sum(lanes.flat().map(({ runs }) => runs)), 1e6);
  for (const lane of lanes)
    assert.ok(lane.every((span, at) => !at || lane[at - 1].endMs <= span.startMs));
});

describe('traces', { concurrency: 3 }, () => {
  test('--trace has spans in the name of each step, which account for its runs', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.txt': 'word '.repeat(3000) });
    for (let time = 0; time < 2; time++) {
      const run = await stage.run(MACHINE, ['in', '--trace', 'in/t.json']);
      assert.equal(run.code, 0, run.stderr);
    }
    const spans = JSON.parse(stage.read('in/t.json')).traceEvents.filter(({ ph }) => ph === 'X');
    const runsOf = (step) =>
      sum(spans.filter(({ name }) => name === step).map(({ args }) => args.runs ?? 0));
    assert.deepEqual(['w', 'u', 'l'].map(runsOf), [1, 3000, 3000]);
    assert.ok(spans.every(({ ts, dur }) => ts > 0 && dur >= 0));
  });

  test('an aborted run leaves a whole trace', async (t) => {
    const stage = new Stage(t);
    const run = stage.start('doc -> hold -> h', ['--input', 'doc=x', '--trace', 't', ...PUPPET]);
    await run.stderrShows('holding x');
    run.signal('SIGTERM');
    await run.ended();
    const names = JSON.parse(stage.read('t')).traceEvents.map(({ name }) => name);
    assert.ok(names.includes('h') && names.includes('aborting'));
  });

  test('--trace-frames has the frames both ways, without the data', async (t) => {
    const stage = new Stage(t);
    (await stage.run('doc -> upper -> u', ['--input', 'doc=secret', '--trace-frames', 'f'])).gave(
      'SECRET',
    );
    const frames = stage
      .read('f')
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    const seen = frames.map(
      ({ cartridge, direction, type }) => `${cartridge} ${direction} ${type}`,
    );
    for (const frame of ['out HELLO', 'out REQ', 'in CHUNK', 'in END'])
      assert.ok(seen.includes(`text ${frame}`));
    assert.doesNotMatch(stage.read('f'), /secret|"Buffer"/i);
  });

  test('a trace replaces no file of the user’s', async (t) => {
    const stage = new Stage(t);
    const files = { 'a.txt': 'a', 'b.txt': '{"traceEvents":[]}' };
    stage.write(files);
    (await stage.run(MACHINE, ['--trace', 'a.txt', 'b.txt'])).failed(2, 'no earlier trace');
    (await stage.run(MACHINE, ['--trace-frames', 'a.txt', 'b.txt'])).failed(2, 'no earlier trace');
    (await stage.run(MACHINE, ['--trace', 'b.txt', 'b.txt'])).failed(2, 'is an input');
    (await stage.run(MACHINE, ['b.txt', '--trace', 't', '--trace-frames', './t'])).failed(
      2,
      'their own',
    );
    assert.deepEqual(stage.files('.'), { ...files, 'm.machine': MACHINE });
  });

  test('a trace that cannot be written fails the run', needs('/dev/full'), async (t) => {
    const stage = new Stage(t);
    for (const path of ['/dev/full', 'no/such/folder']) {
      (await stage.run(MACHINE, ['--input', 'doc=a', '--trace', path])).failed(
        1,
        'cannot write',
        path,
      );
    }
  });
});
