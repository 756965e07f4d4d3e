import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, test } from 'node:test';

import { needs } from '../support/needs.js';
import { Stage } from '../support/stage.js';

const MICROPHONE = 'media:audio;live;microphone';
const WEBCAM = 'media:image;live;webcam';
const live = (urn: string, selector: object) => [
  ...['--live', `x=${urn}`],
  ...['--selector', JSON.stringify(selector)],
];

describe('through ffmpeg', needs('ffmpeg'), () => {
  test('a microphone gives every sample, in the format asked for', async (t) => {
    const params = { sample_rate: 8000, channels: 2 };
    const selector = { device: 'lavfi:aevalsrc=0.5|-0.5', params, stop: { duration_ms: 250 } };
    const run = await new Stage(t).run('x -> concat -> pcm', live(MICROPHONE, selector));
    assert.equal(run.bytes.length, 2000 * 4, run.stderr);
    assert.deepEqual([run.bytes.readInt16LE(4000), run.bytes.readInt16LE(4002)], [16384, -16384]);
  });

  test('a webcam gives whole PNGs of the size asked for', async (t) => {
    const stage = new Stage(t);
    const params = { width: 640, height: 400, framerate: 20 };
    const selector = { device: 'lavfi:testsrc2,noise=alls=50', params, stop: { max_items: 3 } };
    (await stage.run('x -> identity -> y', [...live(WEBCAM, selector), '-o', 'out'])).failed(0);
    assert.deepEqual(Object.keys(stage.files()), ['m.y.0.png', 'm.y.1.png', 'm.y.2.png']);
    for (const name of Object.keys(stage.files())) {
      const png = readFileSync(stage.path(`out/${name}`));
      assert.deepEqual(
        [png.toString('latin1', 1, 4), png.readUInt32BE(16), png.readUInt32BE(20), png[25]],
        ['PNG', 640, 400, 6],
      );
      assert.equal(png.subarray(-8, -4).toString(), 'IEND');
    }
  });

  test('Ctrl-C ends the capture, and no ffmpeg outlives a kill', async (t) => {
    const stage = new Stage(t);
    for (const signal of ['SIGINT', 'SIGKILL'] as const) {
      const run = stage.start('x -> sha256 -> y', live(MICROPHONE, { device: 'lavfi:sine' }));
      await run.line();
      run.signal(signal);
      await run.ended();
      if (signal === 'SIGINT') assert.deepEqual([run.code, run.outcome], [130, 'stopped']);
    }
  });

  test("a device that cannot be opened fails the run with ffmpeg's words", async (t) => {
    const run = await new Stage(t).run('x -> count -> n', live(WEBCAM, { device: 'absent' }));
    run.failed(1, 'cannot capture from the webcam absent', 'No such file');
  });
});

test('bad settings, an unknown source and a missing ffmpeg are named', async (t) => {
  const stage = new Stage(t);
  const count = (args: string[], env = {}) => stage.run('x -> count -> n', args, { env });
  (await count(live(MICROPHONE, { params: { rate: 1 } }))).failed(2, 'no key `rate`');
  (await count(live(WEBCAM, { params: { width: 4 } }))).failed(2, 'together');
  (await count(live('media:live;sensor', {}))).failed(2, 'no live source is called');
  (await count(live(MICROPHONE, {}), { PATH: stage.dir })).failed(1, 'needs ffmpeg');
});

test('a cap that names a source as its input is sent the selector', async (t) => {
  const stage = new Stage(t);
  for (const urn of ['media:live;sensor', MICROPHONE]) {
    stage.write({
      'caps.mjs': `export const sense = {
        in: { type: '${urn}', sequence: true, streaming: true },
        out: { sequence: true, streaming: true },
        async *run(selectors, _, call) {
          for await (const selector of selectors) yield JSON.parse(selector).device;
          await new Promise((resolve) => {
            const timer = setInterval(() => {}, 1000);
            call.stop.onabort = () => resolve(clearInterval(timer));
          });
          yield 'closed';
        },
      };`,
    });
    const args = [...live(urn, { device: 'roof' }), '--module', 'caps.mjs'];
    const run = stage.start('x -> sense -> y', args);
    await run.line();
    run.ctrlC();
    (await run.ended()).gave('roof\nclosed\n', 130);
  }
});
