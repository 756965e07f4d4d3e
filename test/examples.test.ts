import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, it } from 'node:test';
import { fileURLToPath } from 'node:url';

import { needs } from './support/needs.js';
import { Stage } from './support/stage.js';

const example = (path: string) => fileURLToPath(new URL(`../examples/${path}`, import.meta.url));
const machine = (name: string) => example(`${name}/${name}.machine`);

/** A PDF with a line of text on each page. */
function pdfOf(...pages: string[]) {
  const font = '<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>';
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, at) => `${3 + 2 * at} 0 R`).join(' ')}] >>`,
    ...pages.flatMap((text, at) => {
      const content = `BT /F 12 Tf 10 50 Td (${text}) Tj ET`;
      return [
        `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 100] /Resources ${font} /Contents ${4 + 2 * at} 0 R >>`,
        `<< /Length ${content.length} >>\nstream\n${content}\nendstream`,
      ];
    }),
  ];
  let pdf = '%PDF-1.4\n';
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [at, object] of objects.entries()) {
    table += `${String(pdf.length).padStart(10, '0')} 00000 n \n`;
    pdf += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  return `${pdf}${table}trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>\nstartxref\n${pdf.length}\n%%EOF\n`;
}

// examples/capdag.toml has the tests of those that need no server and give fixed text.
describe('the examples', { concurrency: 2 }, () => {
  it('embeddings', needs('pdftotext', 'python3'), async (t) => {
    const stage = new Stage(t);
    stage.write({
      'in/a.pdf': pdfOf('Red fish', 'blue fish'),
      'in/b.pdf': pdfOf('one'),
      'stand-in/sentence_transformers.py': `class SentenceTransformer(str):
        def encode(self, texts): return [[len(text), 0.5] for text in texts]`,
    });
    const env = { PYTHONPATH: stage.path('stand-in') };
    const run = await stage.command(['run', machine('embeddings'), 'in'], { env });
    run.gave(
      [
        '{"file":"in/a.pdf","page":1,"text":"Red fish","vector":[8,0.5]}\n',
        '{"file":"in/a.pdf","page":2,"text":"blue fish","vector":[9,0.5]}\n',
        '{"file":"in/b.pdf","page":1,"text":"one","vector":[3,0.5]}\n',
      ].join(''),
    );
  });

  it('pdfs', needs('pdftoppm', 'pdftotext'), async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.pdf': pdfOf('Red fish', 'blue fish'), 'in/b.PDF': pdfOf('one red Fish') });
    (await stage.command(['run', machine('pdfs'), 'in', '-o', 'out'])).failed(0);
    const files = stage.files();
    assert.deepEqual(Object.keys(files), [
      'a.page.0.png',
      'a.page.1.png',
      'a.text.txt',
      'b.page.0.png',
      'b.text.txt',
      'pdfs.common.jsonl',
    ]);
    assert.match(files['a.page.1.png']!, /^.PNG/);
    assert.match(files['a.text.txt']!, /Red fish\s+blue fish/);
    assert.deepEqual(files['pdfs.common.jsonl']!.split('\n').slice(0, 2), [
      '{"value":"fish","count":3}',
      '{"value":"red","count":2}',
    ]);
  });

  it('videos', needs('ffmpeg'), async (t) => {
    const stage = new Stage(t);
    mkdirSync(stage.path('clips/trip'), { recursive: true });
    const source = ['-v', 'error', '-f', 'lavfi', '-i', 'color=s=16x16:r=1:d=1'];
    execFileSync('ffmpeg', [...source, 'clips/a.avi', 'clips/trip/b c.mkv'], { cwd: stage.dir });
    const names = ['--name', 'webm={dir}/{stem}.webm', '--name', 'manifest=manifest.csv'];
    (await stage.command(['run', machine('videos'), 'clips', '-o', 'out', ...names])).failed(0);
    assert.deepEqual(Object.keys(stage.files()), ['a.webm', 'manifest.csv', 'trip/b c.webm']);
    const size = (name) => statSync(stage.path(`out/${name}.webm`)).size;
    const rows = `clips/a.avi,${size('a')}\nclips/trip/b c.mkv,${size('trip/b c')}\n`;
    assert.equal(stage.read('out/manifest.csv'), `source,bytes\n${rows}`);
  });

  it('thumbnails', needs('convert', 'identify'), async (t) => {
    const stage = new Stage(t);
    const inStage = (program: string, ...args: string[]) =>
      execFileSync(program, args, { cwd: stage.dir, encoding: 'utf8' });
    stage.write({ 'in/trip/corrupt.png': 'not an image' });
    inStage('convert', '-size', '400x200', 'xc:red', 'in/wide one.png');
    inStage('convert', '-size', '200x800', 'xc:red', 'xc:blue', 'in/trip/moving.gif');
    const run = await stage.command([
      'run',
      machine('thumbnails'),
      'in',
      '-o',
      'out',
      '--keep-going',
    ]);
    run.failed(3, 'corrupt.png');
    const made = Object.keys(stage.files()).map((name) => [
      name,
      inStage('identify', '-format', '%m %wx%h', `out/${name}`),
    ]);
    assert.deepEqual(made, [
      ['trip/moving.thumb.jpg', 'JPEG 50x200'],
      ['wide one.thumb.jpg', 'JPEG 200x100'],
    ]);
  });

  it('titles', async (t) => {
    let isBusy = true;
    const server = createServer(({ url }, response) => {
      response.statusCode = url === '/gone' ? 404 : url === '/busy' && isBusy ? 503 : 200;
      if (url === '/busy') isBusy = false;
      response.end(`<html><TITLE>\n  The ${url?.slice(1)} page</TITLE>`);
    }).listen(0, '127.0.0.1');
    t.after(() => server.close());
    await once(server, 'listening');
    const site = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const stage = new Stage(t);
    stage.write({ 'urls.txt': `${site}/busy\n${site}/gone\n${site}/home\n` });
    const run = await stage.command([
      'run',
      machine('titles'),
      '--lines',
      'urls.txt',
      '--keep-going',
    ]);
    run.failed(3, '404');
    assert.deepEqual(run.stdout.trim().split(/\r?\n/), [
      'url,title',
      `${site}/busy,The busy page`,
      `${site}/home,The home page`,
    ]);
  });

  it('enrich', async (t) => {
    const stage = new Stage(t);
    const env = { API_TOKEN: 'sesame', API: example('enrich/api.mjs') };
    const api = stage.shell('exec "$NODE" "$API" 0', { env });
    const text = readFileSync(machine('enrich'), 'utf8').replace('8377', await api.line());
    const args = [
      example('enrich/orders.csv'),
      '-o',
      'out',
      '--config',
      example('enrich/capdag.toml'),
    ];
    (await stage.run(text, args, { env })).failed(3, '404');
    const [enriched, failed] = Object.values(stage.files()).map((csv) => csv.trim().split(/\r?\n/));
    assert.deepEqual(
      [enriched.length, ...enriched.slice(0, 2)],
      [24, 'order,customer,total,city', '101,Birch & Sons,47,Cork'],
    );
    assert.deepEqual(failed, [
      'order,customer,total,error',
      '107,Nobody,89,HTTP_404',
      '119,Nobody,83,HTTP_404',
    ]);
    api.signal('SIGTERM');
    assert.doesNotMatch((await api.ended()).stdout, /^429 /m);
  });

  it('log-watch', needs('tail'), async (t) => {
    const stage = new Stage(t);
    stage.write({ 'app.log': 'ERROR one\nfine\nERROR two\n' });
    const run = stage.spawn([
      'run',
      machine('log-watch'),
      '--arg',
      `log=${stage.path('app.log')}`,
      '--arg',
      'seconds=0.2',
    ]);
    assert.equal(await run.line(), '2 error(s), the last: ERROR two');
    appendFileSync(stage.path('app.log'), 'ERROR three\n');
    assert.equal(await run.line(), '1 error(s), the last: ERROR three');
    run.ctrlC();
    (await run.ended()).failed(130, 'Input stopped');
  });
});
