import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { numbered } from '../deploy/hosts.js';
import { Stage } from '../support/stage.js';
import { lines, NEEDS_PYTHON, rowsOf } from './python-rig.js';

const JAVASCRIPT = `
export const sized = {
  batch: 8, out: 'json', args: { mark: '' },
  run(texts, { mark }, call) {
    console.log('given', texts.length);
    if (texts.includes('crash')) process.exit(9);
    if (texts.includes('bad')) throw new Error((texts.length = 0, 'one is bad'));
    return texts.map((text, at) => ({ text: text + mark, of: texts.length, file: call.sources[at]?.path ?? null }));
  },
};
export const paced = { batch: 8, run(texts) {
  console.log('at', performance.now());
  if (texts.includes('bad')) throw new Error('one is bad');
  return texts;
} };
export const short = { batch: 8, run: (texts) => texts.slice(0, 1) };
export const stuck = {
  batch: 8,
  run: (texts) => texts.includes('bad') ? new Promise(() => {}) : texts,
};
export const cut = { batch: 8, out: { sequence: true }, *run(texts) { for (const text of texts) yield [...text]; } };`;

const PYTHON = `
import os, time
from typing import Iterator
CAPS = {name: {"batch": 8} for name in ("sized", "paced", "short", "stuck", "cut")}
def sized(texts: list[str], call, mark="") -> list[dict]:
    print("given", len(texts))
    if "crash" in texts: os._exit(9)
    if "bad" in texts: raise ValueError("one is bad")
    files = [source and source.path for source in call.sources]
    return [{"text": text + mark, "of": len(texts), "file": file} for text, file in zip(texts, files)]
def paced(texts):
    print("at", time.monotonic() * 1000)
    if "bad" in texts: raise ValueError("one is bad")
    return texts
def short(texts): return texts[:1]
def stuck(texts):
    time.sleep(600 if "bad" in texts else 0)
    return texts
def cut(texts) -> list[Iterator[str]]:
    for text in texts: yield iter(text)`;

for (const [file, source, options] of [
  ['steps.mjs', JAVASCRIPT, {}],
  ['steps.py', PYTHON, NEEDS_PYTHON],
] as const) {
  const stageFor = (t) => {
    const stage = new Stage(t);
    stage.write({ [file]: source, 'capdag.toml': `modules = ["${file}"]` });
    return stage;
  };
  const textsOf = (stdout: string) =>
    [...stdout.matchAll(/"text":"(.*?)"/g)].map(([, text]) => text);

  describe(`batch in ${file}`, { concurrency: 2, ...options }, () => {
    it('gives full batches in order, and under --resume only the new items', async (t) => {
      const stage = stageFor(t);
      const run = () => stage.run('l -> sized -> s', ['in.txt', '--lines', '--resume']);
      stage.write({ 'in.txt': numbered(800) });
      const rows = rowsOf(await run());
      assert.equal(rows.map(({ text }) => `${text}\n`).join(''), numbered(800));
      assert.deepEqual(new Set(rows.map(({ of }) => of)), new Set([8]));
      stage.write({ 'in.txt': `new\n${numbered(800)}` });
      assert.deepEqual((await run()).stderr.match(/given \d+/g), ['given 1']);
    });

    it('gathers across files and keeps arguments apart', async (t) => {
      const stage = stageFor(t);
      const names = [...'abcdefgh'];
      stage.write(
        Object.fromEntries(names.map((name) => [`in/${name}.txt`, `${name}1\n${name}2\n`])),
      );
      const rows = rowsOf(await stage.run('f -> lines -> l\nl -> sized -> s', ['in']));
      assert.deepEqual(
        rows.map(({ text, file: path }) => [text, path]),
        names.flatMap((name) => [1, 2].map((n) => [name + n, `in/${name}.txt`])),
      );
      assert.ok(rows.some(({ of }) => of > 2));
      const own = await stage.run(
        'l -> upper -> u\n(l, mark=u) -> sized -> s',
        ['--lines'],
        lines('a\nb\na\n'),
      );
      assert.deepEqual(textsOf(own.stdout), ['aA', 'bB', 'aA']);
    });

    it('finds the item that throws, crashes or hangs, and keeps the rest', async (t) => {
      const stage = stageFor(t);
      const flags = ['--lines', '--keep-going'];
      const run = await stage.run(
        'l -> sized -> s',
        flags,
        lines('a\nbad\nb\nc\nd\ne\nf\ng\nh\ncrash\ni\n'),
      );
      assert.deepEqual(textsOf(run.stdout), [...'abcdefghi']);
      assert.match(run.stderr, /one is bad/);
      const timed = await stage.run('l -> stuck{timeout=0.5} -> s', flags, lines('a\nbad\nb\n'));
      assert.equal(timed.stdout, 'a\nb\n');
    });

    it('keeps to rate= while it halves a batch, and timeout= leaves out that wait', async (t) => {
      const run = await stageFor(t).run(
        'l -> paced{rate=1, timeout=0.8} -> s',
        ['--lines', '--keep-going'],
        lines('bad\nb\n'),
      );
      assert.equal(run.stdout, 'b\n');
      const starts = [...run.stderr.matchAll(/\bat (\d+)/g)].map(([, ms]) => Number(ms));
      assert.equal(starts.length, 3);
      // Load can only delay a start, and seldom by half of the interval.
      assert.ok(starts[2]! - starts[0]! > 1500, run.stderr);
    });

    it('refuses too few results, and may give a sequence for each item', async (t) => {
      const stage = stageFor(t);
      const short = await stage.run('l -> short -> s', ['--lines'], lines('a\nb\n'));
      short.failed(1, 'gave 1 result for a batch of 2 items');
      (await stage.run('l -> cut -> c\nc -> count -> n', ['--lines'], lines('ab\n\nc\n'))).gave(
        '2\n0\n1\n',
      );
    });

    it('does not keep the item of a feed waiting for more', async (t) => {
      const run = stageFor(t).start('l -> sized -> s', ['--lines'], { stdin: 'open' });
      run.send('a\n');
      assert.deepEqual(textsOf((await run.line())!), ['a']);
      run.closeStdin();
      (await run.ended()).failed(0);
    });
  });
}
