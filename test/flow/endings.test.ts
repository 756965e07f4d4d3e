// What a flow has begun is finished, though its process then exits.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { brotliDecompressSync, gunzipSync } from 'node:zlib';

import { Stage } from '../support/stage.js';

const HEAD = `import fs from 'node:fs';
import { createGzip } from 'node:zlib';
import { factory, farm, pipeline, sink, source } from 'capdag/flow';
`;
const LINES = Array.from({ length: 2000 }, (_, n) => `${n}\n`).join('');

for (const runtime of ['async', 'threads', 'processes']) {
  test(`writes that nobody awaits are not lost, though a timer stays (${runtime})`, async (t) => {
    const stage = new Stage(t);
    stage.write({
      'app.mjs': `${HEAD}
      function packed() {
        const gzip = createGzip();
        gzip.pipe(fs.createWriteStream('out.gz'));
        return gzip;
      }
      class Noted {
        onStart() { this.log = fs.createWriteStream('log'); setInterval(() => {}, 1000); }
        onItem(n) { this.log.write(n + '\\n'); return n + '\\n'; }
        onEnd() { this.log.end(); }
      }
      export default pipeline(source(Array(2000).keys()), farm(Noted, 1), sink(factory(packed)));`,
    });
    (await stage.command(['run', 'app.mjs', '--runtime', runtime])).gave('');
    assert.equal(stage.read('log'), LINES);
    assert.equal(String(gunzipSync(readFileSync(stage.path('out.gz')))), LINES);
  });
}

test('nor are many small writes, a timer or a request, beside a server', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'app.mjs': `${HEAD}import { createServer } from 'node:http';
    class Packer {
      onStart({ index }) {
        (this.gzip = createGzip()).pipe(fs.createWriteStream(index + '.gz'));
        this.server = createServer((_, reply) => setTimeout(() => reply.end('late'), 400).unref());
        this.server.listen(0, '127.0.0.1');
        this.index = index;
      }
      onItem(n) { this.gzip.write(n + '\\n'); }
      onEnd() {
        this.gzip.end();
        setTimeout(async () => {
          const reply = await fetch('http://127.0.0.1:' + this.server.address().port);
          fs.writeFileSync(this.index + '.txt', await reply.text());
        }, 400);
      }
    }
    export default pipeline(source(Array(20_000).keys()), farm(Packer, 2), sink(() => {}));`,
  });
  for (const runtime of ['async', 'threads', 'processes']) {
    const run = await stage.command(['run', 'app.mjs', '--runtime', runtime]);
    run.gave('');
    assert.doesNotMatch(run.stderr, /not waited for/);
    const text = [0, 1].map((n) => gunzipSync(readFileSync(stage.path(`${n}.gz`)))).join('');
    assert.equal(text.split('\n').length, 20_001, runtime);
    assert.equal(stage.read('0.txt') + stage.read('1.txt'), 'latelate');
    stage.write({ '0.txt': '', '1.txt': '' });
  }
});

test('nor is a stream that compresses for seconds, beside a timer', async (t) => {
  const stage = new Stage(t);
  const text = Array.from({ length: 150_000 }, (_, n) => `${(n * 7919) % 100_003}\n`).join('');
  stage.write({
    text,
    'app.mjs': `${HEAD}import { createBrotliCompress } from 'node:zlib';
    setInterval(() => {}, 1000);
    const packed = createBrotliCompress();
    packed.pipe(fs.createWriteStream('out.br'));
    export default pipeline(source([fs.readFileSync('text')]), sink((all) => void packed.end(all)));`,
  });
  (await stage.command(['run', 'app.mjs'])).gave('');
  assert.ok(String(brotliDecompressSync(readFileSync(stage.path('out.br')))) === text);
});

test('a timer that computes for ever does not keep the command', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'app.mjs': `${HEAD}
    setInterval(() => { for (const end = Date.now() + 5; Date.now() < end; ); });
    export default pipeline(source([1]), sink(console.log));`,
  });
  const run = await stage.command(['run', 'app.mjs']);
  run.gave('1\n');
  assert.doesNotMatch(run.stderr, /not waited for/);
});

test('a source that is stopped as it fetches gives that item, and clears up', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'app.mjs': `${HEAD}
    async function* rows(ctx) {
      try {
        yield 'first';
        console.error('fetching');
        await new Promise((stopped) => ctx.signal.addEventListener('abort', () => setTimeout(stopped, 50)));
        yield 'last';
        yield 'never';
      } finally {
        console.error('cleared up');
      }
    }
    export default pipeline(source(rows), sink(console.log));`,
  });
  const run = stage.spawn(['run', 'app.mjs']);
  await run.stderrShows('fetching');
  run.ctrlC();
  (await run.ended()).gave('first\nlast\n', 130);
  assert.match(run.stderr, /cleared up/);
});
